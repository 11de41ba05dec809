-- What should I rent to train a model on a number of tokens?
-- One row per GPU model and count, at its best batch. The first is the answer: the cheapest that is safe to choose.
-- param model TEXT = NULL ANY: the model, measured or not, or its config.json; else a list for each that has runs
-- param method TEXT = NULL ANY: full, pretrain, lora, qlora or gptq-lora; for a given model, else full
-- param seq_len INTEGER = NULL ANY: the sequence length; required with a model
-- param tokens COUNT: how many tokens, such as 2e9 or 2B
-- param deadline_hours DOUBLE = NULL: only what is expected to finish within this time
-- param budget_usd COUNT = NULL: only what is expected to cost no more
-- param top INTEGER = 5: how many options
-- param other_models TEXT = NULL ANY: in place of the models that have runs, these, as a,b; by default full and lora at length 4096
-- example: model=mistral-7b method=lora seq_len=4096 tokens=2B deadline_hours=72
-- lead: gpu_model, num_gpus, batch_size, hours, usd, gpu_hours, peak_memory_gib, fit_verdict, warning, basis, setup
-- left out: queueing, start-up, checkpoints, evaluation and restarts; options that do not fit or have no speed.
WITH measured AS (
    {{ relevant_jobs }}
),

workloads AS (
    SELECT *, {{ stated_settings }} AS stated, $max_gpus AS max_gpus
    FROM (
        SELECT model, job_method AS method, coalesce($seq_len, seq_len) AS seq_len
        FROM measured
        WHERE coalesce($model, $other_models) IS NULL AND NOT is_published AND ($method IS NULL OR job_method = $method)
        UNION
        SELECT $model, coalesce($method, 'full'), $seq_len WHERE $model IS NOT NULL
        UNION
        SELECT name, coalesce($method, usual), coalesce($seq_len, 4096)
        FROM models
        CROSS JOIN (VALUES ('full'), ('lora')) AS methods (usual)
        WHERE $model IS NULL AND list_contains(string_split(lower(replace($other_models, ' ', '')), ','), name)
    ) AS named
    WHERE seq_len > 0 AND {{ setting_mistake }} IS NULL
),

{{ job_options }},

allowed AS (
    SELECT
        job, model, method, seq_len, gpu_model, num_gpus, batch_size, num_nodes, tp_size, pp_size, hours, low_hours, high_hours,
        usd_per_hour, tokens_per_second, step_tokens, peak_gib, card_gib, fit_verdict, basis, n_runs, setup, run_id, is_predicted,
        is_usual, tp_size * pp_size * cp_size * ep_size AS splits, CASE WHEN NOT is_predicted THEN {{ token_rank }} END AS token_rank,
        nullif(concat_ws(
            '; ',
            CASE WHEN fit_verdict <> 'fits' THEN 'may not fit' END,
            CASE WHEN strength = 6 THEN 'every run on these GPUs failed' END,
            CASE WHEN strength = 1 AND doubt LIKE '%newest run failed%' THEN 'its newest run failed' END,
            CASE WHEN high_hours > $deadline_hours THEN 'may miss the deadline' END,
            CASE
                WHEN high_hours * usd_per_hour > $budget_usd THEN 'may pass the budget'
                WHEN usd_per_hour IS NULL AND $budget_usd IS NOT NULL THEN 'no price, so may pass the budget'
            END
        ), '') AS warning -- What could go wrong within the ranges; NULL if nothing.
    FROM (
        SELECT *, bool_or(tp_size = 1 AND fit_verdict = 'fits') OVER (PARTITION BY model, method, seq_len, gpu_model) AS fits_unsplit
        FROM options
    ) AS all_options
    -- Layers are split among GPUs only if you have run them so, or nothing else fits.
    WHERE coalesce(hours <= $deadline_hours, true) AND coalesce(hours * usd_per_hour <= $budget_usd, true)
        AND (tp_size = 1 OR NOT is_predicted OR NOT fits_unsplit)
),

-- On the same GPUs, a measured job comes first and then the plainest layout, unless another is surely faster.
-- Of predicted batches within 2% of the best, the smallest leaves the most memory.
best_batches AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY model, method, seq_len, gpu_model, num_gpus
            ORDER BY
                fit_verdict, warning IS NOT NULL, low_hours > sure_hours, is_predicted, CASE WHEN is_predicted THEN splits ELSE hours END,
                hours > 1.02 * fewest_hours, batch_size, job
        ) AS choice,
        min(CASE WHEN warning IS NULL THEN num_gpus END) OVER (PARTITION BY model, method, seq_len, gpu_model) AS fewest_safe,
        min(num_gpus) OVER (PARTITION BY model, method, seq_len, gpu_model) AS fewest_gpus
    FROM (
        SELECT
            *,
            min(high_hours) OVER (PARTITION BY model, method, seq_len, gpu_model, num_gpus, fit_verdict) AS sure_hours,
            min(hours) OVER (PARTITION BY model, method, seq_len, gpu_model, num_gpus, fit_verdict, splits) AS fewest_hours
        FROM (
            SELECT *, min(token_rank) OVER (PARTITION BY model, method, seq_len, gpu_model, num_gpus, warning IS NULL) AS best_rank
            FROM allowed
        ) AS counted
        WHERE is_predicted OR token_rank = best_rank
    ) AS compared
),

-- More GPUs than you have used are offered only as far as the job needs them. A measured cost within the range of the
-- cheapest counts as equal to it. Two predictions share most of their error, so there the margin is at most 15%.
costed AS (
    SELECT
        *,
        hours * per_hour AS cost,
        hours * per_hour <= CASE
            WHEN is_predicted THEN min(least(high_hours, 1.15 * hours) * per_hour) OVER rivals
            ELSE min(high_hours * per_hour) OVER rivals
        END AS is_cheapest
    FROM (
        SELECT
            *,
            coalesce(usd_per_hour, num_gpus) AS per_hour,
            CASE
                WHEN basis LIKE '%nominal%' THEN 2
                WHEN token_rank > min(token_rank) OVER (PARTITION BY model, method, seq_len) THEN 1
                ELSE 0
            END AS standing
        FROM best_batches
    ) AS priced
    WHERE choice = 1 AND (is_usual OR num_gpus <= coalesce(fewest_safe, fewest_gpus))
    WINDOW rivals AS (PARTITION BY model, method, seq_len, fit_verdict, warning IS NOT NULL, usd_per_hour IS NULL, standing)
),

-- Of equal costs, a measured one comes first, and then the fewest GPUs.
ordered AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY model, method, seq_len
            ORDER BY
                fit_verdict, warning IS NOT NULL, usd_per_hour IS NULL, standing, NOT is_cheapest,
                CASE WHEN is_cheapest AND is_predicted THEN num_gpus ELSE 0 END, round(ln(cost), 9), job
        ) AS merit
    FROM costed
),

-- Without prices no GPU model is known to be cheaper, so each has its best option listed before any has a second.
ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY model, method, seq_len ORDER BY warning IS NOT NULL, usd_per_hour IS NULL AND merit > best_merit, merit
        ) AS place -- 1 is the answer. Options without a warning come first, and unpriced ones go by GPU-hours.
    FROM (SELECT *, min(merit) OVER (PARTITION BY model, method, seq_len, gpu_model) AS best_merit FROM ordered) AS by_gpu
)

SELECT
    place,
    model,
    method,
    seq_len,
    gpu_model,
    num_gpus,
    CASE WHEN setup NOT LIKE '%batch=per_step%' THEN batch_size END AS batch_size,
    hours, -- Training time.
    CASE WHEN is_predicted THEN low_hours END AS low_hours, -- Lower end of the 80% range; NULL if measured.
    CASE WHEN is_predicted THEN high_hours END AS high_hours, -- Upper end.
    hours * usd_per_hour AS usd, -- At the lowest current price; NULL without one.
    CASE WHEN is_predicted THEN low_hours * usd_per_hour END AS low_usd, -- Lower end of the 80% range.
    CASE WHEN is_predicted THEN high_hours * usd_per_hour END AS high_usd, -- Upper end.
    hours * num_gpus AS gpu_hours, -- The time times the GPUs.
    tokens_per_second, -- Whole job.
    peak_gib AS peak_memory_gib, -- Measured where the run states it, else predicted.
    card_gib - peak_gib AS headroom_gib, -- What is left of the card.
    fit_verdict, -- `fits` or `unsure`.
    warning,
    basis, -- Of the speed: `measured`, or `estimate:` or `prediction:` and from what.
    n_runs, -- Runs that the speed rests on.
    num_nodes,
    tp_size,
    pp_size,
    setup, -- All else that the answer takes to hold, whether you stated it or not.
    CASE WHEN NOT is_predicted THEN run_id END AS run_id, -- A run of this option, if it has one.
    is_predicted, -- Whether the speed was not measured.
    CAST(step_tokens AS BIGINT) AS step_tokens, -- Tokens in one optimizer step.
    usd_per_hour / num_gpus AS usd_per_gpu_hour -- The price that `usd` rests on.
FROM ranked
WHERE place <= $top
ORDER BY model, method, seq_len, place

-- notes
SELECT note
FROM (
    SELECT 1 AS place, concat(
        'A prediction is not a measurement. Predicted options have at most ',
        coalesce(CAST(CAST($step_tokens AS BIGINT) AS TEXT), CASE WHEN bool_and(method = 'pretrain') THEN '4M' ELSE '1M' END),
        ' tokens in a step; step_tokens changes that.'
    ) AS note
    FROM answer
    WHERE is_predicted
    HAVING count(*) > 0
    UNION ALL
    SELECT 2, * FROM ({{ price_note }}) AS unpriced
    UNION ALL
    SELECT 3, concat(
        'To narrow the range most, run 30 steps of ', string_agg({{ short_run }}, ', then of ' ORDER BY place),
        '. Ingest the result and ask again.'
    )
    FROM (
        SELECT *, row_number() OVER (ORDER BY place) AS turn
        FROM (SELECT *, min(place) OVER (PARTITION BY gpu_model) AS first_place FROM answer) AS on_each_gpu
        WHERE place = first_place
    ) AS leaders
    WHERE turn <= 2 AND basis LIKE 'prediction%' AND $model IS NOT NULL
    HAVING count(*) > 0
) AS notes
ORDER BY place

-- when empty
WITH measured AS (
    {{ relevant_jobs }}
),

changes AS (
    SELECT *
    FROM (
        VALUES (0, 'as asked', ''), (1, 'with gradient_checkpointing=true', 'gradient_checkpointing=true'),
        (2, 'with zero_stage=3', 'zero_stage=3'), (3, 'with optimizer_precision=8bit', 'optimizer_precision=8bit'),
        (4, 'with setting=offload=true', 'offload=true'), (5, 'with method=qlora', ''), (6, 'with a higher max_gpus', '')
    ) AS listed (turn, remedy, changed)
),

workloads AS (
    SELECT
        turn, remedy, $model AS model, CASE turn WHEN 5 THEN 'qlora' ELSE coalesce($method, 'full') END AS method, $seq_len AS seq_len,
        list_filter(
            {{ stated_settings(more=changed) }},
            lambda trait: trait = changed OR split_part(trait, '=', 1) <> split_part(changed, '=', 1)
        ) AS stated,
        CASE turn WHEN 6 THEN 1024 ELSE $max_gpus END AS max_gpus
    FROM changes
    WHERE $model IS NOT NULL AND $seq_len > 0 AND {{ setting_mistake }} IS NULL
),

{{ job_options }},

smallest AS (
    SELECT
        turn, remedy, min(hours) AS fewest_hours, min(hours * usd_per_hour) AS least_usd,
        first(concat(num_gpus, ' × ', gpu_model) ORDER BY fit_verdict, num_gpus, hours, job) AS gpus
    FROM options
    INNER JOIN workloads
        ON options.method = workloads.method AND options.stated = workloads.stated
        AND options.max_gpus IS NOT DISTINCT FROM workloads.max_gpus
    GROUP BY turn, remedy
)

SELECT note, is_mistake
FROM (
    SELECT
        1 AS place,
        CASE
            WHEN $tokens <= 0 THEN 'tokens must be above 0.'
            WHEN $model IS NOT NULL AND $seq_len IS NULL THEN 'seq_len is required with a model. Give seq_len=VALUE.'
            WHEN least($seq_len, $max_gpus, $top, $step_tokens) < 1 THEN 'seq_len, max_gpus, step_tokens and top must be at least 1.'
            ELSE {{ setting_mistake }}
        END AS note,
        true AS is_mistake
    UNION ALL
    SELECT 2, note, true FROM ({{ unknown_name_note }}) AS unknown
    UNION ALL
    SELECT
        3,
        coalesce(
            'Nothing is expected to meet the limits. The fastest option needs '
            || format('{:.1f}', min(CASE WHEN turn = 0 THEN fewest_hours END)) || ' hours'
            || coalesce(', and the cheapest costs $' || format('{:.0f}', min(CASE WHEN turn = 0 THEN least_usd END)), '') || '.',
            'It fits on none of these GPUs. It would fit ' || string_agg(concat(remedy, ' on ', gpus), ', or ' ORDER BY turn) || '.',
            'No option has a speed: '
            || (SELECT substr(min(basis), 11) FROM judged WHERE strength IS NULL AND NOT (is_modelled AND has_peak)) || '.',
            CASE
                WHEN $model IS NULL THEN 'No model has an option within the limits. For one model, give model and seq_len.'
                ELSE 'It fits on none of these GPUs. Try a shorter seq_len, or a higher step_tokens.'
            END
        ),
        false
    FROM smallest
) AS notes
ORDER BY place, note
