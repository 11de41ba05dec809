-- How long do jobs of each size wait in the queue?
-- One row per class of size, smallest first. Each attempt of a job waits anew.
-- param size TEXT = gpus IN (gpus, nodes): what a job's size is counted in
-- example: size=nodes
-- lead: job_size, median_queue_seconds, p90_queue_seconds, n_jobs
-- fixed: the class of size; partition, priority and time limit may differ.
-- left out: jobs that have not started or never did, so in a growing queue the waits are longer than shown.
-- empty: No job matches. Load the output of sacct or scontrol, or see what there is: tunehouse sql "FROM jobs"
WITH chosen AS (
    {{ chosen_jobs }}
),

sized AS (
    SELECT *, CASE WHEN $size = 'nodes' THEN num_nodes ELSE num_gpus END AS amount
    FROM chosen
),

classed AS (
    SELECT
        *,
        CASE
            WHEN amount <= 1 THEN CAST(amount AS TEXT)
            WHEN amount <= 4 THEN '2-4'
            WHEN amount <= 8 THEN '5-8'
            WHEN amount <= 16 THEN '9-16'
            WHEN amount <= 32 THEN '17-32'
            WHEN amount <= 64 THEN '33-64'
            WHEN amount <= 256 THEN '65-256'
            WHEN amount <= 1024 THEN '257-1024'
            WHEN amount > 1024 THEN 'over 1024'
        END AS job_size -- GPUs or nodes; NULL where Slurm gives none.
    FROM sized
)

SELECT
    job_size,
    count(queue_seconds) AS n_jobs, -- Jobs whose wait is known.
    median(queue_seconds) AS median_queue_seconds, -- From submission to start.
    percentile_cont(0.9) WITHIN GROUP (ORDER BY queue_seconds) AS p90_queue_seconds, -- One job in ten waited longer.
    max(queue_seconds) AS max_queue_seconds, -- The longest wait.
    median(eligible_queue_seconds) AS median_eligible_seconds, -- The wait without holds and dependencies.
    count(*) FILTER (WHERE state = 'PENDING') AS n_pending, -- Jobs that were still waiting when last seen.
    count(*) - count(queue_seconds) AS n_without_wait -- Those, and others without a submit or a start time.
FROM classed
GROUP BY job_size
ORDER BY min(amount) NULLS LAST

-- notes
SELECT concat(
    'Based on ', sum(n_jobs), ' of ', sum(n_jobs + n_without_wait),
    CASE WHEN sum(n_jobs + n_without_wait) = 1 THEN ' job' ELSE ' jobs' END, ', sized in ', $size, '.',
    CASE WHEN sum(n_without_wait - n_pending) > 0 THEN ' A wait needs Submit and Start in the output of sacct.' ELSE '' END
)
FROM answer
HAVING count(*) > 0
