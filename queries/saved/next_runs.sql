-- Which benchmark runs would improve the predictions most for their cost?
-- One row per run to make, the most useful first. Together they are expected to stay within the budget.
-- param budget_gpu_hours DOUBLE: the GPU-hours to spend
-- param model TEXT = NULL ANY: only this model, measured or not, or its config.json; else all that have runs
-- param method TEXT = NULL ANY: only this method; else those that have runs
-- param seq_len INTEGER = NULL ANY: only this sequence length; else those that have runs
-- param samples INTEGER = NULL ANY: samples in a benchmark run; else as in your runs, or 1,024
-- param top INTEGER = 20: at most this many runs
-- example: budget_gpu_hours=20
-- lead: model, method, gpu_model, num_gpus, seq_len, batch_size, gpu_hours, reason
-- left out: what was tried, and what is more likely to fail than to fit.
WITH measured AS (
    {{ relevant_jobs }}
),

own AS (
    SELECT model, job_method AS method, gpu_model, seq_len, measured_rate, run_samples
    FROM measured
    WHERE is_sampled AND NOT is_published
),

-- Cost grows steadily with the length, so in a large sweep the shortest and the longest stand for all.
lengths AS (
    SELECT seq_len
    FROM (
        SELECT
            seq_len, min(seq_len) OVER () AS shortest, max(seq_len) OVER () AS longest, count(*) OVER () AS n_workloads
        FROM (SELECT DISTINCT model, method, seq_len FROM own) AS swept
    ) AS counted
    WHERE n_workloads <= 40 OR seq_len = shortest OR seq_len = longest
    GROUP BY seq_len
),

-- A model that was tuned one way may be tuned the others too.
trainings AS (
    SELECT model, method
    FROM (SELECT DISTINCT model, method = 'pretrain' AS is_pretraining FROM own) AS trained
    INNER JOIN (SELECT DISTINCT method FROM own) AS methods ON is_pretraining = (method = 'pretrain')
),

workloads AS (
    SELECT DISTINCT
        coalesce($model, trainings.model) AS model,
        coalesce($method, trainings.method, 'full') AS method,
        coalesce($seq_len, lengths.seq_len, 2048) AS seq_len,
        {{ stated_settings }} AS stated,
        $max_gpus AS max_gpus
    FROM (SELECT 1 AS one) AS always
    LEFT JOIN trainings ON true
    LEFT JOIN lengths ON true
    WHERE coalesce($model, trainings.model) IS NOT NULL AND coalesce($seq_len, 1) > 0 AND coalesce($samples, 1) > 0
        AND {{ setting_mistake }} IS NULL
),

{{ job_grid(most_jobs=CASE WHEN $model IS NULL THEN 20 * greatest($top, 20) END) }},

{{ judged_jobs(measured=measured, keeps_failed=false) }},

-- A run takes two minutes to start, and at least ten steps. It is worth the doubt that it removes, for each GPU-hour.
candidates AS (
    SELECT *, round(ln(power(ln(speed_width), 2) / gpu_hours), 6) AS worth
    FROM (
        SELECT
            *,
            num_gpus * (120 + greatest(n_samples, 10 * batch_size * grad_accum) * seq_len / tokens_per_second) / 3600
                AS gpu_hours -- What the run is expected to take.
        FROM judged
        CROSS JOIN (
            SELECT coalesce($samples, usual, 1024) AS n_samples FROM (SELECT median(run_samples) AS usual FROM own) AS middle
        ) AS usually
        WHERE low_tokens_per_second IS NOT NULL AND strength IS DISTINCT FROM 1 AND is_usual AND tp_size * ep_size = 1
            AND (fit_verdict = 'fits' OR peak_gib < card_gib)
    ) AS timed
    WHERE gpu_hours <= $budget_gpu_hours
),

-- Each further run on the same GPUs, or of the same model, tells less than the one before.
discounted AS (
    SELECT
        *,
        once_worth - ln(row_number() OVER (PARTITION BY gpu_model, num_gpus ORDER BY once_worth DESC, job))
        - ln(row_number() OVER (PARTITION BY model, method ORDER BY once_worth DESC, job)) AS last_worth
    FROM (
        SELECT
            *,
            worth - 3 * ln(row_number() OVER (PARTITION BY model, method, gpu_model, num_gpus ORDER BY worth DESC, job)) AS once_worth
        FROM candidates
    ) AS within_cells
),

ordered AS (
    SELECT
        *,
        row_number() OVER (ORDER BY round(last_worth, 6) DESC, job) AS place, -- 1 teaches the most for each GPU-hour.
        sum(gpu_hours) OVER (ORDER BY round(last_worth, 6) DESC, job) AS total_gpu_hours -- Of this run and all before it.
    FROM discounted
)

SELECT
    place,
    model,
    method,
    ordered.gpu_model,
    num_gpus,
    num_nodes,
    seq_len,
    batch_size,
    CAST(micro_batch AS BIGINT) AS micro_batch_size, -- Samples in a pass on one replica.
    CAST(tp_size AS BIGINT) AS tp_size,
    CAST(pp_size AS BIGINT) AS pp_size,
    dtype,
    gpu_hours,
    total_gpu_hours,
    gpu_hours * usd_per_gpu_hour AS usd, -- At the lowest current price; NULL without one.
    fit_verdict, -- `fits` or `unsure`.
    concat(
        CASE
            WHEN timed.gpu_model IS NULL THEN 'nothing is known of ' || ordered.gpu_model
            WHEN remoteness = 1 THEN 'no run is near this size'
            ELSE concat('little is known of ', model, ' ', method, ' on ', num_gpus, ' × ', ordered.gpu_model)
        END,
        CASE WHEN fit_verdict = 'unsure' THEN '; it shows whether this fits' END
    ) AS reason, -- What the run would tell.
    setup -- All else to hold.
FROM ordered
LEFT JOIN (SELECT DISTINCT gpu_model FROM own WHERE measured_rate > 0) AS timed ON ordered.gpu_model = timed.gpu_model
WHERE total_gpu_hours <= $budget_gpu_hours AND place <= $top
ORDER BY place

-- notes
SELECT concat(
    'These are expected to take ', format('{:.1f}', max(total_gpu_hours)),
    ' GPU-hours. Ingest their results and ask again: each changes what is worth running next.'
)
FROM answer

-- when empty
SELECT
    coalesce(
        mistake,
        'No untried run that may fit is within the budget. Raise budget_gpu_hours or max_gpus, or give a model of known size.'
    ),
    mistake IS NOT NULL
FROM (
    SELECT CASE
        WHEN $budget_gpu_hours <= 0 THEN 'budget_gpu_hours must be above 0.'
        WHEN least($seq_len, $samples, $max_gpus, $top) < 1 THEN 'seq_len, samples, max_gpus and top must be at least 1.'
        ELSE coalesce({{ setting_mistake }}, (SELECT min(note) FROM ({{ unknown_name_note }}) AS unknown))
    END AS mistake
) AS checked
