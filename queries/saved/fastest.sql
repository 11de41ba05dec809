-- Which configuration trains each model fastest?
-- One row per model, method and GPU model, fastest first. Repeats count by their median.
-- Published results have rows of their own, after yours.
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
            PARTITION BY model, method, gpu_model, coalesce(is_published, false)
            ORDER BY
                CASE WHEN $per_gpu THEN tokens_per_second_per_gpu ELSE tokens_per_second END DESC NULLS LAST,
                tokens_per_second_per_gpu DESC NULLS LAST,
                config_id
        ) AS place,
        count(*) OVER (
            PARTITION BY model, method, gpu_model, coalesce(is_published, false)
        ) AS n_configs -- Configurations that it was chosen from.
    FROM configs
    WHERE coalesce(tokens_per_second, tokens_per_second_per_gpu) IS NOT NULL
        AND {{ filters }}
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
    n_measured AS n_runs, -- Runs of this configuration with a rate.
    n_configs,
    dtype,
    enable_roce,
    coalesce(is_published, false) AS is_published,
    run_id
FROM ranked
WHERE place = 1
ORDER BY is_published, rate DESC NULLS LAST, model, method, gpu_model

-- notes
SELECT concat(
    'Rests on ', {{ counted(n=sum(n_runs), noun='run') }}, ': the best of ',
    {{ counted(n=sum(n_configs), noun='configuration') }}, '.'
)
FROM answer
HAVING count(*) > 0
