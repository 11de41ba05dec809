-- What is the largest batch that ran?
-- One row per sweep: configurations that differ only in their batch size.
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param num_gpus INTEGER = NULL: only this number of GPUs
-- param seq_len INTEGER = NULL: only this sequence length
-- param dtype TEXT = NULL: only this dtype
-- example: model=granite-3.1-8b-instruct
-- fixed: the whole configuration but for the batch size.
-- left out: impossible runs, which say nothing of memory, and excluded ones.
-- empty: No run that matches has a batch size.
WITH tried AS (
    SELECT
        *,
        max(CASE WHEN outcome = 'ran' THEN batch_size END) OVER (
            PARTITION BY
                model, method, gpu_model, num_gpus, num_nodes, seq_len, grad_accum, dtype, framework,
                framework_version, enable_roce, fast_kernels, fast_moe, tp_size, pp_size, cp_size, ep_size,
                vp_size, etp_size, is_published, settings_json
        ) AS largest
    FROM configs
    WHERE outcome <> 'impossible'
        AND batch_size IS NOT NULL
        AND ($model IS NULL OR model = $model)
        AND ($method IS NULL OR method = $method)
        AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
        AND ($num_gpus IS NULL OR num_gpus = $num_gpus)
        AND ($seq_len IS NULL OR seq_len = $seq_len)
        AND ($dtype IS NULL OR dtype = $dtype)
)

SELECT
    model,
    method,
    gpu_model,
    num_gpus,
    seq_len,
    largest AS max_batch_size, -- The largest batch that ran; NULL if none did.
    min(batch_size) FILTER (
        WHERE outcome = 'failed' AND batch_size > coalesce(largest, 0)
    ) AS first_failed_batch_size, -- The next larger batch, which failed; NULL if the sweep ended first.
    count(*) FILTER (
        WHERE outcome = 'failed' AND batch_size < largest
    ) AS n_smaller_failed, -- Smaller batches that failed all the same.
    max(gpu_memory_peak_pct) FILTER (WHERE batch_size = largest) AS gpu_memory_peak_pct, -- At the largest batch.
    CAST(sum(n_runs) AS BIGINT) AS n_runs, -- Runs in the sweep.
    num_nodes,
    enable_roce,
    dtype,
    framework_version,
    any_value(settings) AS settings
FROM tried
GROUP BY
    model, method, gpu_model, num_gpus, num_nodes, seq_len, grad_accum, dtype, framework, framework_version,
    enable_roce, fast_kernels, fast_moe, tp_size, pp_size, cp_size, ep_size, vp_size, etp_size, is_published,
    settings_json, largest
ORDER BY model, method, gpu_model, num_gpus, seq_len, enable_roce, min(version_key), min(config_id)
