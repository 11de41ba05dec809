-- The rows of `_present_jobs`, with what each framework and method has in common. One row per configuration.
-- A sample of at most 4,000 corrects the predictions for other models. `usual_traits` are the settings that all runs of a
-- framework and method state. Most files do not state sharding, checkpointing or the optimizer's precision, so those
-- `usual_` columns hold what explains the measured memory and speed best, or NULL.
-- kept: Every judgement of a job reads it.
WITH jobs_now AS (
    SELECT * FROM _present_jobs
),

-- Each model, method and GPU count gives one before any gives a second. Ids are hashes, so the draw is fair.
drawn AS (
    SELECT config_id
    FROM (
        SELECT config_id, row_number() OVER (PARTITION BY harness, model, method, gpu_model, num_gpus, outcome ORDER BY config_id) AS turn
        FROM jobs_now
        WHERE is_current AND (outcome = 'ran' OR is_too_large) AND NOT is_fast_moe_fault
    ) AS numbered
    ORDER BY turn, config_id
    LIMIT 4000
),

sample AS (
    SELECT
        {{ job_columns }}, harness, traits, outcome, outcome_reason, measured_rate, measured_gib, has_pass, n_runs, config_id,
        gpu_memory_peak_pct
    FROM jobs_now
    INNER JOIN drawn USING (config_id)
),

totals AS (
    SELECT
        harness, method, count(*) AS n_jobs, CAST(sum(n_runs) AS BIGINT) AS usual_runs,
        -- Peaks that come near the card's size count the allocator's cache, which it gives back near the limit.
        CASE WHEN percentile_cont(0.95) WITHIN GROUP (ORDER BY gpu_memory_peak_pct) > 90 THEN 1.1e0 ELSE 1 END AS usual_slack
    FROM sample
    WHERE outcome = 'ran'
    GROUP BY harness, method
),

shared_traits AS (
    SELECT harness, method, list_sort(list(trait)) AS usual_traits
    FROM (
        SELECT harness, method, trait, count(*) AS n_jobs
        FROM (SELECT harness, method, unnest(traits) AS trait FROM sample WHERE outcome = 'ran') AS each_trait
        WHERE trait <> 'batch=per_step'
        GROUP BY harness, method, trait
    ) AS counted
    INNER JOIN totals USING (harness, method, n_jobs)
    GROUP BY harness, method
),

described AS (
    SELECT *
    FROM (
        SELECT *, row_number() OVER (PARTITION BY harness, method ORDER BY config_id) AS turn FROM sample WHERE has_pass
    ) AS dealt
    CROSS JOIN (VALUES (NULL), (0), (1), (2), (3)) AS stages (usual_stage)
    CROSS JOIN (VALUES (NULL), ('false'), ('true')) AS switches (usual_checkpointing)
    CROSS JOIN (VALUES (NULL), ('bf16')) AS precisions (usual_precision)
    WHERE turn <= 100
),

{{ job_arithmetic(model=NULL, parameters=NULL, active_parameters=NULL, hidden_size=NULL, num_layers=NULL, vocab_size=NULL) }},

-- A run with no peak counts against a variant only if the card is on the wrong side of it. An unexplained failure counts little.
misses AS (
    SELECT
        harness, method, usual_stage, usual_checkpointing, usual_precision,
        ln(measured_gib / calculated_gib) AS peak_error,
        CASE
            WHEN measured_gib > 0 THEN ln(measured_gib / calculated_gib)
            WHEN (outcome = 'ran') = (calculated_gib > card_gib) THEN ln(card_gib / calculated_gib)
            ELSE 0
        END AS miss,
        -- Only the shape of the speeds tells anything, not their level.
        coalesce(ln(measured_rate / calculated_rate) - median(ln(measured_rate / calculated_rate)) OVER (
            PARTITION BY harness, method, usual_stage, usual_checkpointing, usual_precision
        ), 0) AS speed_miss,
        CASE WHEN outcome = 'ran' OR outcome_reason IS NOT NULL THEN 1 ELSE 0.1e0 END AS weight
    FROM calculated
),

-- Each departure from the defaults has to explain something, and a rare one more. Runs of one sweep err together,
-- so they count as 30 at most.
likeliest AS (
    SELECT
        harness, method, usual_stage, usual_checkpointing, usual_precision,
        median(peak_error) AS usual_error,
        row_number() OVER (
            PARTITION BY harness, method
            ORDER BY
                round(
                    least(1, 30 / count(*)) * sum(weight * ln(1 + power(miss / 0.15, 2)) + ln(1 + power(speed_miss / 0.3, 2)))
                    + CASE WHEN usual_stage IS NULL THEN 0 WHEN usual_stage IN (0, 3) THEN 0.5 ELSE 4 END
                    + CASE WHEN usual_checkpointing IS NULL THEN 0 ELSE 2 END + CASE WHEN usual_precision IS NULL THEN 0 ELSE 1 END,
                    6
                ),
                usual_stage DESC NULLS FIRST, usual_checkpointing NULLS FIRST, usual_precision NULLS FIRST
        ) AS place
    FROM misses
    GROUP BY harness, method, usual_stage, usual_checkpointing, usual_precision
),

usual AS (
    SELECT harness, method, usual_runs, usual_traits, usual_stage, usual_checkpointing, usual_precision, usual_error, usual_slack
    FROM totals
    LEFT JOIN shared_traits USING (harness, method)
    LEFT JOIN (SELECT * FROM likeliest WHERE place = 1) AS chosen USING (harness, method)
)

SELECT
    jobs_now.*,
    usual.* EXCLUDE (harness, method),
    drawn.config_id IS NOT NULL AS is_sampled,
    -- In this order, a question on one model skips the rest of the file.
    CASE WHEN drawn.config_id IS NULL THEN model ELSE '' END AS shelf
FROM jobs_now
LEFT JOIN drawn ON jobs_now.config_id = drawn.config_id
LEFT JOIN usual ON jobs_now.harness = usual.harness AND jobs_now.job_method = usual.method
ORDER BY shelf
