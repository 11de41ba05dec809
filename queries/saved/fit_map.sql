-- Which batch sizes and lengths ran, failed, are impossible or were never tried?
-- One row per cell of a workload's grid: each batch size by each length that was tried with it.
-- A workload is a model, method, GPU model and GPU count. First come those with runs that ran and runs that failed.
-- example: model=granite-3.1-8b-instruct
-- lead: outcome, model, method, gpu_model, num_gpus, seq_len, batch_size
-- fixed: the workload. Other settings may differ: a cell ran if any of its runs did, and nothing is inferred.
-- left out: excluded runs, those without a batch size or a length, and published results unless is_published=true.
-- empty: No run that matches has both a batch size and a length. For published results, give is_published=true.
WITH tried AS (
    SELECT
        to_json([model, method, gpu_model, CAST(num_gpus AS TEXT)]) AS workload,
        model,
        method,
        gpu_model,
        num_gpus,
        seq_len,
        batch_size,
        count(*) FILTER (WHERE outcome = 'ran') AS n_ran,
        count(*) FILTER (WHERE outcome = 'failed') AS n_failed,
        count(*) AS n_runs
    FROM ({{ present_runs }}) AS present
    WHERE seq_len IS NOT NULL AND batch_size IS NOT NULL AND {{ filters }}
        AND is_published = coalesce($is_published, false)
        AND NOT coalesce({{ is_fast_moe_fault }} AND $fast_moe IS NULL, false)
    GROUP BY model, method, gpu_model, num_gpus, seq_len, batch_size
),

workloads AS (
    SELECT
        workload,
        model,
        method,
        gpu_model,
        num_gpus,
        sum(n_ran) > 0 AS has_run,
        sum(n_failed) > 0 AS has_failed,
        count(*) AS n_cells
    FROM tried
    GROUP BY workload, model, method, gpu_model, num_gpus
),

lengths AS (
    SELECT DISTINCT workload, seq_len FROM tried
),

batches AS (
    SELECT DISTINCT workload, batch_size FROM tried
)

SELECT
    workloads.model,
    workloads.method,
    workloads.gpu_model,
    workloads.num_gpus,
    lengths.seq_len,
    batches.batch_size,
    CASE
        WHEN tried.n_ran > 0 THEN 'ran'
        WHEN tried.n_failed > 0 THEN 'failed'
        WHEN tried.n_runs > 0 THEN 'impossible'
        ELSE 'untested'
    END AS outcome, -- `ran` if any run did; else `failed`, `impossible` if all were, or `untested`.
    coalesce(tried.n_ran, 0) AS n_ran, -- Runs in the cell that ran.
    coalesce(tried.n_failed, 0) AS n_failed, -- Those that failed, without the impossible ones.
    coalesce(tried.n_runs, 0) AS n_runs -- All runs in the cell.
FROM workloads
INNER JOIN lengths ON workloads.workload = lengths.workload
INNER JOIN batches ON workloads.workload = batches.workload
LEFT JOIN tried
    ON workloads.workload = tried.workload AND lengths.seq_len = tried.seq_len AND batches.batch_size = tried.batch_size
ORDER BY
    workloads.has_run DESC,
    workloads.has_failed DESC,
    workloads.n_cells DESC,
    workloads.model,
    workloads.method,
    workloads.gpu_model,
    workloads.num_gpus,
    lengths.seq_len,
    batches.batch_size
