-- Every run, completed where arithmetic allows, with its outcome and its metrics. One row per run.
-- Each meaning has one spelling: an absent degree is 1, and `enable_roce` is NULL on one node.
-- It keeps the figures that cannot be true. No answer uses them; see `is_credible`.
-- kept: Nearly every question reads it.
-- column settings_json: `settings` as text, which is equal for equal maps.
-- column fixed_settings_json: The settings that tell configurations apart: no harmless ones, and no results.
WITH lowest_prices AS (
    SELECT gpu_model, min(usd_per_gpu_hour) AS usd_per_gpu_hour
    FROM prices
    WHERE is_current
    GROUP BY gpu_model
),

with_settings AS (
    SELECT
        run.* REPLACE (kind.filled_dtype AS dtype),
        kind.fixed_settings_json
    FROM _runs AS run
    INNER JOIN _fixed_settings AS kind
        ON run.source_id IS NOT DISTINCT FROM kind.source_id
        AND run.model IS NOT DISTINCT FROM kind.model
        AND run.method IS NOT DISTINCT FROM kind.method
        AND run.dtype IS NOT DISTINCT FROM kind.dtype
        AND run.framework IS NOT DISTINCT FROM kind.framework
        AND run.framework_version IS NOT DISTINCT FROM kind.framework_version
        AND (coalesce(run.num_nodes, run.num_gpus) = 1) IS NOT DISTINCT FROM kind.is_on_one_node
        AND run.is_valid IS NOT DISTINCT FROM kind.is_valid
        AND run.settings_json IS NOT DISTINCT FROM kind.settings_json
),

normalised AS (
    SELECT
        * REPLACE ({{ normalised_columns }}),
        num_gpus / (coalesce(tp_size, 1) * coalesce(pp_size, 1) * coalesce(cp_size, 1)) AS replicas,
        coalesce(
            batch_size,
            CASE WHEN global_batch_size % grad_accum = 0 THEN CAST(global_batch_size / grad_accum AS BIGINT) END,
            CASE WHEN replicas = floor(replicas) THEN CAST(micro_batch_size * replicas AS BIGINT) END
        ) AS pass_samples,
        coalesce(global_batch_size, TRY_CAST(CAST(pass_samples AS DOUBLE) * grad_accum AS BIGINT)) AS step_samples,
        -- A trainer divides the samples that it planned by the time that it ran, which says nothing after an early stop.
        coalesce(samples_per_second, CASE WHEN settings_json NOT LIKE '%stop%' THEN trainer_samples_per_second END)
            AS own_samples,
        {{ sequences_per_sample(json=settings_json) }} AS sample_sequences
    FROM with_settings
),

completed AS (
    SELECT
        * EXCLUDE (
            batch_size, num_nodes, micro_batch_size, grad_accum, global_batch_size, tokens_per_second,
            tokens_per_second_per_gpu, pass_samples, step_samples, own_samples
        ) REPLACE (
            coalesce(samples_per_second, step_samples / nullif(step_seconds, 0)) AS samples_per_second,
            coalesce(step_seconds, step_samples / nullif(samples_per_second, 0)) AS step_seconds
        ),
        pass_samples AS batch_size,
        coalesce(num_nodes, CASE WHEN num_gpus = 1 THEN 1 END) AS num_nodes,
        coalesce(
            micro_batch_size,
            CASE WHEN pass_samples % replicas = 0 THEN CAST(pass_samples / replicas AS BIGINT) END
        ) AS micro_batch_size,
        coalesce(
            grad_accum,
            CASE WHEN global_batch_size % pass_samples = 0 THEN CAST(global_batch_size / pass_samples AS BIGINT) END
        ) AS grad_accum,
        step_samples AS global_batch_size,
        tokens_per_second_per_gpu AS stated_tokens_per_second_per_gpu, -- The per-GPU rate as the source gives it.
        coalesce(
            tokens_per_second,
            tokens_per_second_per_gpu * num_gpus,
            CAST(step_samples AS DOUBLE) * sample_sequences * seq_len / nullif(step_seconds, 0),
            samples_per_second * sample_sequences * seq_len
        ) AS tokens_per_second,
        gpu_power_avg_watts * num_gpus AS job_power_watts, -- Mean draw of all the job's GPU boards.
        CASE
            WHEN is_valid THEN NULL
            -- A source that gives another cause knows more than this arithmetic, which takes absent degrees for 1.
            WHEN NOT regexp_matches(lower(failure_reason), 'impossible|divi[ds]') THEN NULL
            WHEN replicas <> floor(replicas) THEN 'the GPUs do not divide by tp × pp × cp'
            WHEN pass_samples % replicas <> 0 THEN 'the batch does not divide by the replicas'
            WHEN num_gpus % num_nodes <> 0 THEN 'the GPUs do not divide by the nodes'
            WHEN num_gpus % nullif(fast_moe, 0) <> 0 THEN 'the GPUs do not divide by fast_moe'
        END AS impossibility,
        CASE
            WHEN dtype LIKE '%fp8%' THEN 'fp8'
            WHEN dtype LIKE '%fp4%' THEN 'fp4'
            ELSE dtype
        END AS dtype_family, -- The dtype without its flavour: `mxfp8` is `fp8`.
        coalesce(tokens_per_second, tokens_per_second_per_gpu) IS NOT NULL AS has_counted_tokens,
        -- Sources cut samples/s short. And a steady rate is above that of the whole run, which has the warm-up.
        (own_samples + CASE
            WHEN own_samples = floor(own_samples) THEN 1 WHEN own_samples * 10 = floor(own_samples * 10) THEN 0.1 ELSE 0.01
        END) * CASE WHEN rate_basis = 'steady state' THEN 2 ELSE 1.02 END * sample_sequences * seq_len AS most_tokens_per_second,
        -- `seq_len` is only a cap, where the run's own rates show shorter sequences.
        coalesce(tokens_per_second, tokens_per_second_per_gpu * num_gpus) / sample_sequences
        / nullif(coalesce(samples_per_second, step_samples / nullif(step_seconds, 0)), 0) AS mean_length,
        CASE WHEN seq_len IS NULL OR mean_length < 0.9 * seq_len THEN mean_length ELSE seq_len END AS attended_length
    FROM normalised
),

with_facts AS (
    SELECT
        run.* EXCLUDE (peak_memory_gib, gpu_memory_peak_pct),
        coalesce(run.peak_memory_gib, run.gpu_memory_peak_pct / 100 * card.memory_gib) AS peak_memory_gib,
        coalesce(run.gpu_memory_peak_pct, 100 * run.peak_memory_gib / card.memory_gib) AS gpu_memory_peak_pct,
        coalesce(
            run.tokens_per_second / run.num_gpus, run.stated_tokens_per_second_per_gpu
        ) AS tokens_per_second_per_gpu,
        CASE run.dtype_family
            WHEN 'bf16' THEN card.bf16_dense_tflops
            WHEN 'fp16' THEN card.fp16_dense_tflops
            WHEN 'fp8' THEN card.fp8_dense_tflops
            WHEN 'fp4' THEN card.fp4_dense_tflops
        END AS peak_tflops, -- The accelerator's dense peak for the dtype.
        CASE WHEN run.method LIKE '%lora' THEN 4.0 WHEN run.method IN ('full', 'pretrain') THEN 6.0 END
        * CAST(shape.active_matmul_parameters AS DOUBLE)
        + 6 * shape.num_heads * shape.head_size * (
            run.attended_length * coalesce(shape.num_attention_layers, shape.num_layers)
            -- A window leaves out the corner of the causal triangle that lies beyond it.
            - CASE
                WHEN run.attended_length > shape.sliding_window THEN coalesce(shape.num_sliding_layers, 0)
                    * power(run.attended_length - shape.sliding_window, 2) / run.attended_length
                ELSE 0
            END
        ) AS flops_per_token, -- 6 × active matmul parameters (4 × for LoRA) + causal attention.
        price.usd_per_gpu_hour, -- The lowest current price of the accelerator.
        excluded.run_id IS NOT NULL AS is_excluded, -- Whether a user told every answer to leave it out.
        4.0 * CAST(shape.active_matmul_parameters AS DOUBLE) AS fewest_flops_per_token,
        greatest(card.bf16_dense_tflops, card.fp16_dense_tflops, card.fp8_dense_tflops, card.fp4_dense_tflops)
            AS highest_tflops,
        -- Sources round, and cards of one name differ a little.
        coalesce(run.peak_memory_gib <= 1.02 * coalesce(card.memory_gib, card.memory_gb_marketed), true)
            AS has_credible_memory -- False if the peak memory is above the card's.
    FROM completed AS run
    LEFT JOIN accelerators AS card ON run.gpu_model = card.name
    LEFT JOIN models AS shape ON run.model = shape.name
    LEFT JOIN lowest_prices AS price ON run.gpu_model = price.gpu_model
    LEFT JOIN exclusions AS excluded ON run.run_id = excluded.run_id
),

with_metrics AS (
    SELECT
        *,
        1e9 / 3600 / nullif(tokens_per_second_per_gpu, 0) AS gpu_hours_per_billion_tokens, -- From the rate.
        coalesce(tflops_per_gpu, flops_per_token * tokens_per_second_per_gpu / 1e12)
            AS model_tflops_per_gpu, -- The source's figure, else `flops_per_token` × the rate.
        CASE
            WHEN greatest(tflops_per_gpu, coalesce(flops_per_token, fewest_flops_per_token) * tokens_per_second_per_gpu / 1e12)
                > coalesce(peak_tflops, highest_tflops) THEN 'the rate is above the card''s peak FLOP/s'
            WHEN has_counted_tokens AND tokens_per_second > most_tokens_per_second
                THEN 'the rate is above its samples/s × seq_len'
        END AS rate_fault,
        -- Two logged runs that do not give their batch or length may differ in it.
        CASE
            WHEN is_logged AND (seq_len IS NULL OR coalesce(global_batch_size, batch_size, micro_batch_size) IS NULL)
                THEN run_id
        END AS lone_run_id -- Its id, if it is from a log and an unknown batch or length keeps it from being a repeat.
    FROM with_facts
)

SELECT
    * EXCLUDE (
        replicas, impossibility, extra_json, row_key, is_logged, has_counted_tokens, most_tokens_per_second,
        sample_sequences, mean_length, attended_length,
        fewest_flops_per_token, highest_tflops, rate_fault, has_credible_memory, fixed_settings_json, lone_run_id
    ),
    {{ config_id }} AS config_id, -- The same for all repeats of one configuration.
    CASE
        WHEN is_valid THEN 'ran' WHEN impossibility IS NOT NULL THEN 'impossible' ELSE 'failed'
    END AS outcome, -- `ran`, `failed`, or `impossible` if its settings rule it out.
    CASE
        WHEN is_valid THEN NULL
        WHEN regexp_matches(lower(failure_reason), '(^|[^a-z])oom([^a-z]|$)|out.?of.?memory')
            AND NOT regexp_matches(lower(failure_reason), 'host|cpu|kill') THEN 'out of memory'
        ELSE coalesce(impossibility, failure_reason)
    END AS outcome_reason, -- Why it is impossible, or why it failed if the source says. A full GPU is `out of memory`.
    tokens_per_second / nullif(job_power_watts, 0) AS tokens_per_joule, -- GPU boards only.
    gpu_hours_per_billion_tokens / 1000 * usd_per_gpu_hour AS usd_per_million_tokens, -- NULL without a price.
    100 * model_tflops_per_gpu / nullif(peak_tflops, 0) AS mfu_pct, -- Model FLOP/s over the dense peak.
    CASE
        WHEN model_tflops_per_gpu IS NULL OR peak_tflops IS NULL THEN NULL
        WHEN tflops_per_gpu IS NOT NULL THEN 'source' ELSE 'formula'
    END AS mfu_basis, -- Whose FLOP/s `mfu_pct` rests on: `source` or `formula`.
    {{ version_key(version=framework_version) }} AS version_key, -- Sorts versions by their numbers: 2.4.0 before 2.10.0.
    rate_fault IS NULL AND has_credible_memory AS is_credible, -- False if its rate or its memory cannot be true.
    CASE
        WHEN has_counted_tokens AND extra_json LIKE '%"counts_padding"%' THEN 'padded'
        WHEN has_counted_tokens THEN 'stated'
        WHEN tokens_per_second IS NULL THEN NULL
        WHEN {{ has_full_samples }} THEN 'packed'
        ELSE 'nominal'
    END AS tokens_basis, -- `stated` by the source, or `padded` if its count includes padding; or samples × `seq_len`: `packed` if they are full, else `nominal`.
    nullif(concat_ws(
        '; ',
        rate_fault,
        CASE WHEN NOT has_credible_memory THEN 'the peak memory is above the card''s' END,
        problem,
        CASE
            WHEN num_gpus IS DISTINCT FROM 1 AND coalesce(gpu_compute_max_pct, gpu_compute_avg_pct) - gpu_compute_min_pct > 20
                THEN 'a straggler GPU'
        END
    ), '') AS doubt, -- Why it is not credible, and any milder doubt.
    rate_fault IS NULL AS has_credible_rate, -- False above the card's peak FLOP/s, or its own samples/s × `seq_len`.
    has_credible_memory,
    fixed_settings_json,
    lone_run_id
FROM with_metrics
