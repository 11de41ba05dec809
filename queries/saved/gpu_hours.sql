-- Where did the GPU-hours go, and how many were burnt on jobs that failed?
-- One row per account, or per whatever `by` names, most hours first. Each attempt of a job counts once.
-- param by TEXT = account IN (account, model, state, outcome, gpu_model, cluster, partition_name, job_name, job_id, month, all): what to
--   add up by
-- example: by=state
-- example: by=model
-- lead: name, gpu_hours, share_pct, failed_pct, n_jobs
-- fixed: nothing. A running job counts with its hours so far, and a job in the month of its start.
-- left out: job steps, MIG slices and shards, and the hours of jobs whose GPUs or runtime Slurm does not give.
-- empty: No job matches. Load the output of sacct or scontrol, or see what there is: tunehouse sql "FROM jobs"
WITH chosen AS (
    {{ chosen_jobs }}
),

named AS (
    SELECT
        CASE $by
            WHEN 'account' THEN account
            WHEN 'model' THEN model
            WHEN 'state' THEN state
            WHEN 'outcome' THEN outcome
            WHEN 'gpu_model' THEN gpu_model
            WHEN 'cluster' THEN cluster
            WHEN 'partition_name' THEN partition_name
            WHEN 'job_name' THEN job_name
            WHEN 'job_id'
                THEN concat(concat_ws(':', cluster, job_id), CASE WHEN job_number > 1 THEN concat(' (', job_number, ')') ELSE '' END)
            WHEN 'month' THEN substr(CAST(started_at AS TEXT), 1, 7)
            ELSE 'all'
        END AS name, -- The account, model, state...; NULL where it is unknown.
        state,
        outcome,
        gpu_hours
    FROM chosen
),

totals AS (
    SELECT
        name,
        count(*) AS n_jobs, -- Jobs; each attempt of a requeued one counts.
        count(*) FILTER (WHERE outcome = 'failed') AS n_failed, -- Those that failed.
        count(*) - count(gpu_hours) AS n_without_hours, -- Those whose GPUs or runtime are unknown.
        sum(gpu_hours) AS gpu_hours, -- GPUs × runtime, over all the jobs.
        -- A product, so that unknown hours and an unknown state add up to NULL and not to 0.
        sum(gpu_hours * CAST(outcome = 'failed' AS INTEGER)) AS failed_gpu_hours, -- Of jobs that failed, ran out of memory or time, or lost a node.
        sum(gpu_hours * CAST(state = 'TIMEOUT' AS INTEGER)) AS timeout_gpu_hours, -- The part of those that met the time limit, which a job may do by design.
        sum(gpu_hours * CAST(outcome = 'cancelled' AS INTEGER)) AS cancelled_gpu_hours, -- Of cancelled jobs.
        sum(gpu_hours * CAST(outcome = 'interrupted' AS INTEGER)) AS interrupted_gpu_hours -- Of attempts that were preempted or requeued.
    FROM named
    GROUP BY name
)

SELECT
    name,
    n_jobs,
    gpu_hours,
    100 * gpu_hours / nullif(sum(gpu_hours) OVER (), 0) AS share_pct, -- Of the hours of all rows.
    n_failed,
    failed_gpu_hours,
    100 * failed_gpu_hours / nullif(gpu_hours, 0) AS failed_pct, -- Of this row's hours.
    timeout_gpu_hours,
    cancelled_gpu_hours,
    interrupted_gpu_hours,
    n_without_hours
FROM totals
ORDER BY gpu_hours DESC NULLS LAST, name NULLS LAST

-- notes
SELECT concat(
    'Based on ', sum(n_jobs - n_without_hours), ' of ', sum(n_jobs), CASE WHEN sum(n_jobs) = 1 THEN ' job.' ELSE ' jobs.' END,
    CASE WHEN sum(n_without_hours) > 0 THEN ' Slurm gives no GPUs or no runtime for the rest.' ELSE '' END,
    CASE
        WHEN (SELECT count(*) FROM ({{ chosen_jobs }}) AS job WHERE coalesce(mig_slices, gpu_shards) > 0) > 0
            THEN ' MIG slices and shards are not counted; the view jobs has them as mig_slices and gpu_shards.'
        ELSE ''
    END,
    CASE
        WHEN $by = 'model' AND count(*) > count(name)
            THEN ' A job has a model only if a run or a launch with its job id names one.'
        ELSE ''
    END
)
FROM answer
HAVING count(*) > 0
