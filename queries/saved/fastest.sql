-- Which configuration trains each model fastest?
-- One row per model, method and GPU model, fastest first. Repeats count by their median.
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param num_gpus INTEGER = NULL: only this number of GPUs
-- param seq_len INTEGER = NULL: only this sequence length
-- param batch_size INTEGER = NULL: only this batch size
-- param dtype TEXT = NULL: only this dtype
-- param per_gpu BOOLEAN = false: rank by the rate per GPU, not by the job's
-- example: method=full seq_len=4096
-- fixed: model, method and GPU model; all else may differ.
-- left out: runs that failed, are excluded, or give no real token rate.
-- empty: No run that matches has a real token rate. See what there is: tunehouse sql "FROM configs"
WITH ranked AS (
    SELECT
        *,
        CASE WHEN $per_gpu THEN tokens_per_second_per_gpu ELSE tokens_per_second END AS rate,
        row_number() OVER (
            PARTITION BY model, method, gpu_model
            ORDER BY
                CASE WHEN $per_gpu THEN tokens_per_second_per_gpu ELSE tokens_per_second END DESC NULLS LAST,
                tokens_per_second_per_gpu DESC NULLS LAST,
                config_id
        ) AS place,
        count(*) OVER (PARTITION BY model, method, gpu_model) AS n_configs -- Configurations that it was chosen from.
    FROM configs
    WHERE coalesce(tokens_per_second, tokens_per_second_per_gpu) IS NOT NULL
        AND ($model IS NULL OR model = $model)
        AND ($method IS NULL OR method = $method)
        AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
        AND ($num_gpus IS NULL OR num_gpus = $num_gpus)
        AND ($seq_len IS NULL OR seq_len = $seq_len)
        AND ($batch_size IS NULL OR batch_size = $batch_size)
        AND ($dtype IS NULL OR dtype = $dtype)
)

SELECT
    model,
    method,
    gpu_model,
    num_gpus,
    seq_len,
    batch_size,
    tokens_per_second,
    tokens_per_second_per_gpu,
    n_valid AS n_runs, -- Runs of this configuration that ran.
    n_configs,
    dtype,
    enable_roce,
    is_published,
    run_id
FROM ranked
WHERE place = 1
ORDER BY rate DESC NULLS LAST, model, method, gpu_model

-- notes
SELECT concat('Rests on ', sum(n_runs), ' runs: the best of ', sum(n_configs), ' configurations.')
FROM answer
HAVING count(*) > 0
