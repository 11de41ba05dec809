-- What are the fewest GPUs that ran a workload?
-- One row per model, method and GPU model: the hardest run on the fewest GPUs, and the nearest failure below.
-- example: model=llama3.1-70b
-- lead: min_num_gpus, tokens_per_second_per_gpu, model, method, gpu_model, seq_len, batch_size, doubt, setup
-- fixed: model, method and GPU model. Length, batch and setup may differ unless you name them.
-- left out: impossible and excluded runs, and those with no GPU count.
-- empty: No run that matches ran or failed on a known number of GPUs.
WITH tried AS (
    SELECT
        *,
        min(CASE WHEN outcome = 'ran' THEN num_gpus END) OVER workload AS fewest,
        count(*) OVER workload AS n_runs
    FROM ({{ chosen_runs(runs=({{ present_runs }})) }}) AS chosen
    WHERE outcome <> 'impossible' AND num_gpus IS NOT NULL
        AND NOT coalesce({{ is_fast_moe_fault }} AND $fast_moe IS NULL, false)
    WINDOW workload AS (PARTITION BY model, method, gpu_model, is_published)
),

ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY model, method, gpu_model, is_published, outcome
            ORDER BY
                num_gpus DESC,
                CASE WHEN outcome = 'ran' THEN -1 ELSE 1 END * seq_len * batch_size,
                CASE WHEN outcome = 'ran' THEN -1 ELSE 1 END * seq_len,
                tokens_per_second DESC NULLS LAST,
                run_id
        ) AS place
    FROM tried
    WHERE CASE WHEN outcome = 'ran' THEN num_gpus = fewest ELSE coalesce(num_gpus < fewest, true) END
)

SELECT
    model,
    method,
    gpu_model,
    min(fewest) AS min_num_gpus, -- The fewest GPUs that ran it; NULL if nothing ran.
    min(seq_len) FILTER (WHERE outcome = 'ran') AS seq_len, -- Of the run with the most tokens on that count.
    min(batch_size) FILTER (WHERE outcome = 'ran') AS batch_size, -- Of the same run.
    min(num_gpus) FILTER (
        WHERE outcome = 'failed'
    ) AS failed_num_gpus, -- The nearest smaller count, on which all failed; NULL if no smaller one was tried.
    min(seq_len) FILTER (WHERE outcome = 'failed') AS failed_seq_len, -- Of the failure with the fewest tokens there.
    min(batch_size) FILTER (WHERE outcome = 'failed') AS failed_batch_size, -- Of the same failure.
    min(n_runs) AS n_runs, -- Runs of the workload that ran or failed.
    min(run_id) FILTER (WHERE outcome = 'ran') AS run_id, -- The run that ran.
    min(run_id) FILTER (WHERE outcome = 'failed') AS failed_run_id, -- The failure.
    is_published,
    min(tokens_per_second) AS tokens_per_second, -- Of the run that ran, whole job.
    min(tokens_per_second_per_gpu) AS tokens_per_second_per_gpu,
    min(samples_per_second) AS samples_per_second,
    min(gpu_memory_peak_pct) AS gpu_memory_peak_pct,
    min(setup) FILTER (WHERE outcome = 'ran') AS setup, -- The rest of that run's configuration.
    min(tokens_basis) FILTER (WHERE outcome = 'ran') AS tokens_basis,
    min(doubt) FILTER (WHERE outcome = 'ran') AS doubt
FROM (SELECT *, {{ setup_text }} AS setup FROM ranked WHERE place = 1) AS nearest
GROUP BY model, method, gpu_model, is_published
ORDER BY is_published, model, method, gpu_model

-- notes
{{ token_notes }}
