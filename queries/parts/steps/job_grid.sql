-- Steps that make `asked` from `measured` and `workloads` (model, method, seq_len, stated, max_gpus): the ways to run each workload.
-- They are those that have run, and powers of two in a few plain layouts. $most_jobs keeps an even sample of them.
-- If $is_brief, GPUs that have run a workload stand with their fastest run alone, and others with a few batches.
-- param gpu_model TEXT = NULL ANY: only this GPU model; else all that have runs or a price, or the common ones
-- param max_gpus INTEGER = NULL ANY: at most this many GPUs; else as many as have run of each GPU model, or 8, or as the job needs
-- default is_urgent: false
-- default is_brief: false
-- default most_jobs: CAST(NULL AS BIGINT)
own_runs AS (
    SELECT
        {{ job_columns }}, has_pass,
        row_number() OVER (
            PARTITION BY model, job_method, seq_len, gpu_model, num_gpus
            ORDER BY {{ token_rank }}, measured_rate DESC NULLS LAST, config_id
        ) = 1 AND measured_rate IS NOT NULL AS is_fastest
    FROM measured
    WHERE ($model IS NULL OR model = $model) AND outcome = 'ran' AND NOT is_published AND (is_current OR $framework_version IS NOT NULL)
),

prices_now AS (
    SELECT gpu_model, min(usd_per_gpu_hour) AS usd_per_gpu_hour FROM prices WHERE is_current GROUP BY gpu_model
),

own_cards AS (
    SELECT gpu_model, num_gpus, job_method = 'pretrain' AS is_pretraining
    FROM measured
    WHERE is_sampled AND outcome = 'ran' AND NOT is_published AND gpu_model IS NOT NULL
    UNION
    SELECT gpu_model, 1, true FROM prices_now
),

cards AS (
    SELECT
        gpu_model,
        greatest(max(CASE WHEN is_pretraining THEN num_gpus END), 8) AS most_in_pretraining,
        greatest(max(CASE WHEN NOT is_pretraining THEN num_gpus END), 8) AS most_in_tuning
    FROM (
        SELECT * FROM own_cards
        UNION ALL
        SELECT $gpu_model, 1, true
        UNION ALL
        SELECT name, 1, true
        FROM (VALUES ('A100-SXM-80GB'), ('H100-SXM'), ('H200'), ('B200'), ('L40S'), ('MI300X')) AS common (name)
        WHERE (SELECT count(*) FROM own_cards) = 0
    ) AS known
    WHERE gpu_model = coalesce($gpu_model, gpu_model)
    GROUP BY gpu_model
),

doublings AS (
    SELECT CAST(power(2, step) AS BIGINT) AS amount FROM (SELECT unnest(range(15)) AS step) AS exponents
),

ways AS (
    SELECT
        workloads.model, method, seq_len, stated, max_gpus, gpu_model, counts.amount AS num_gpus,
        CAST(batches.amount AS DOUBLE) AS micro_batch, tp_size, 1 AS pp_size, cp_size, ep_size, true AS has_pass,
        counts.amount <= coalesce(max_gpus, CASE WHEN method = 'pretrain' THEN most_in_pretraining ELSE most_in_tuning END) AS is_usual
    FROM workloads
    CROSS JOIN cards
    LEFT JOIN models ON workloads.model = models.name
    INNER JOIN (VALUES (1, 1, 1), (8, 1, 1), (8, 4, 1), (1, 1, 8), (1, 1, 64)) AS layouts (tp_size, cp_size, ep_size)
        ON tp_size * ep_size = 1 OR (
            $model IS NOT NULL AND coalesce(num_heads, 8) % tp_size = 0 AND coalesce(num_experts, 1) % ep_size = 0
            AND (cp_size = 1 OR seq_len > 16384) AND (ep_size = 1 OR method = 'pretrain')
        )
    INNER JOIN doublings AS counts
        ON counts.amount <= coalesce(max_gpus, greatest(
            CASE WHEN method = 'pretrain' THEN most_in_pretraining ELSE most_in_tuning END,
            -- Two GPUs for each billion parameters are enough to hold any model.
            CASE WHEN $model IS NULL THEN NULL WHEN $is_urgent THEN 1024 ELSE coalesce($parameters, models.parameters) / 5e8 END
        ))
        AND counts.amount % (tp_size * cp_size * ep_size) = 0
    -- Past this many tokens in a pass, a larger batch gains nothing.
    INNER JOIN doublings AS batches
        ON batches.amount = 1 OR (
            batches.amount <= 128 AND batches.amount * seq_len <= CASE WHEN tp_size * ep_size = 1 THEN 65536 ELSE 16384 END
        )
    WHERE NOT $is_brief OR (
        (batches.amount = 1 OR batches.amount * seq_len BETWEEN 4096 AND 16384)
        AND concat_ws(' ', workloads.model, method, seq_len, gpu_model, counts.amount)
        NOT IN (SELECT concat_ws(' ', model, method, seq_len, gpu_model, num_gpus) FROM own_runs WHERE is_fastest)
    )
    UNION ALL
    SELECT model, method, seq_len, stated, max_gpus, gpu_model, num_gpus, micro_batch, tp_size, pp_size, cp_size, ep_size, has_pass, true
    FROM own_runs
    INNER JOIN workloads USING (model, method, seq_len)
    WHERE ($gpu_model IS NULL OR gpu_model = $gpu_model) AND (max_gpus IS NULL OR num_gpus <= max_gpus)
        AND (is_fastest OR NOT $is_brief)
),

asked AS (
    SELECT
        listed.* EXCLUDE (stated, has_pass, draw),
        CASE WHEN has_pass THEN stated ELSE list_concat(stated, ['batch=per_step']) END AS stated,
        row_number() OVER (
            ORDER BY
                model, method, seq_len, stated, max_gpus, listed.gpu_model, num_gpus, tp_size, pp_size, cp_size, ep_size,
                micro_batch, has_pass
        ) AS job,
        prices_now.usd_per_gpu_hour,
        CAST(NULL AS BIGINT) AS num_nodes,
        CAST(NULL AS BIGINT) AS grad_accum,
        false AS is_published
    FROM (
        SELECT
            *,
            row_number() OVER (ORDER BY md5(concat(model, method, gpu_model, num_gpus, ' ', seq_len, ' ', CAST(micro_batch AS BIGINT))))
                AS draw
        FROM (SELECT * EXCLUDE (is_usual), bool_or(is_usual) AS is_usual FROM ways GROUP BY ALL) AS distinct_ways
    ) AS listed
    LEFT JOIN prices_now ON listed.gpu_model = prices_now.gpu_model
    WHERE coalesce(draw <= $most_jobs, true)
)
