-- How much energy does a token cost?
-- One row per group: all joules over all tokens, at the GPU boards only.
-- param by TEXT = 'workload' IN (workload, model, method, gpu_model, all): a workload is a model, method and GPU
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param num_gpus INTEGER = NULL: only this number of GPUs
-- param seq_len INTEGER = NULL: only this sequence length
-- param batch_size INTEGER = NULL: only this batch size
-- example: by=all
-- fixed: only the group. Batch, length and GPU count may differ, so use compare for the effect of one of them.
-- left out: runs that failed, are excluded, or lack a power figure or a real token rate.
-- empty: No run that matches has both a power figure and a real token rate.
WITH measured AS (
    SELECT
        CASE WHEN $by IN ('workload', 'model') THEN model END AS model,
        CASE WHEN $by IN ('workload', 'method') THEN method END AS method,
        CASE WHEN $by IN ('workload', 'gpu_model') THEN gpu_model END AS gpu_model,
        job_power_watts,
        tokens_per_second,
        tokens_per_joule,
        runtime_seconds
    FROM run_metrics
    WHERE outcome = 'ran'
        AND NOT is_excluded
        AND tokens_per_joule IS NOT NULL
        AND ($model IS NULL OR model = $model)
        AND ($method IS NULL OR method = $method)
        AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
        AND ($num_gpus IS NULL OR num_gpus = $num_gpus)
        AND ($seq_len IS NULL OR seq_len = $seq_len)
        AND ($batch_size IS NULL OR batch_size = $batch_size)
),

totals AS (
    SELECT
        model,
        method,
        gpu_model,
        CASE
            WHEN count(runtime_seconds) = count(*)
                THEN sum(job_power_watts * runtime_seconds) / sum(tokens_per_second * runtime_seconds)
            ELSE sum(job_power_watts) / sum(tokens_per_second)
        END AS joules_per_token, -- All joules over all tokens.
        max(tokens_per_joule) AS best_tokens_per_joule, -- That of the most frugal run.
        CASE
            WHEN count(runtime_seconds) = count(*) THEN 'runtime' ELSE 'equal time'
        END AS weighting, -- `runtime`; or `equal time` for each run, where a runtime is unknown.
        count(*) AS n_runs -- Runs with power and rate.
    FROM measured
    GROUP BY model, method, gpu_model
)

SELECT
    model,
    method,
    gpu_model,
    joules_per_token,
    1 / joules_per_token AS tokens_per_joule, -- All tokens over all joules.
    joules_per_token * 1e9 / 3.6e6 AS kwh_per_billion_tokens, -- The same, in kilowatt-hours.
    best_tokens_per_joule,
    weighting,
    n_runs
FROM totals
ORDER BY joules_per_token, model, method, gpu_model
