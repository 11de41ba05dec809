-- Which steps took much longer than usual?
-- One row per logged step, most time lost first. A stall is often a checkpoint, an evaluation or a slow node.
-- param factor DOUBLE = 2: a stall takes at least this many times the median step
-- param run_id TEXT = NULL: only this run
-- param run_name TEXT = NULL: only the run of this name
-- param model TEXT = NULL: only this model
-- param top INTEGER = 100: at most this many rows
-- example: factor=1.5
-- lead: run_name, step, ratio, lost_seconds, step_seconds
-- fixed: the run, its live slices and its batch: the median is over the steps that share them.
-- left out: warm-up steps, excluded runs, and runs with fewer than 3 timed steps.
-- empty: No step is that much slower than its run's median, or no run that matches has timed steps.
WITH timed AS (
    SELECT
        logged.run_id,
        logged.run_name,
        run.model,
        logged.attempt,
        logged.step,
        logged.n_steps,
        logged.logged_at,
        logged.step_seconds,
        logged.source_line,
        coalesce(logged.num_slices, logged.global_batch_size, 0) AS step_size
    FROM steps AS logged
    INNER JOIN stored.log_runs AS run ON logged.run_id = run.run_id
    WHERE logged.step_seconds IS NOT NULL
        AND NOT logged.is_warmup
        AND logged.run_id NOT IN (SELECT run_id FROM exclusions)
        AND ($run_id IS NULL OR logged.run_id = $run_id)
        AND ($run_name IS NULL OR logged.run_name = $run_name)
        AND ($model IS NULL OR run.model = $model)
),

usual AS (
    SELECT run_id, step_size, median(step_seconds) AS median_step_seconds -- The usual step.
    FROM timed
    GROUP BY run_id, step_size
    HAVING count(*) >= 3
),

slow AS (
    SELECT
        timed.*,
        usual.median_step_seconds,
        timed.step_seconds / nullif(usual.median_step_seconds, 0) AS ratio, -- The step over the median.
        (timed.step_seconds - usual.median_step_seconds) * timed.n_steps AS lost_seconds -- Time beyond the median, over the row's steps.
    FROM timed
    INNER JOIN usual ON timed.run_id = usual.run_id AND timed.step_size = usual.step_size
    WHERE timed.step_seconds >= $factor * usual.median_step_seconds
),

ranked AS (
    SELECT
        *,
        count(*) OVER (PARTITION BY run_id) AS n_stalls, -- Stalls in the whole run.
        sum(lost_seconds) OVER (PARTITION BY run_id) AS run_lost_seconds, -- Time lost in all of them.
        row_number() OVER (ORDER BY lost_seconds DESC, run_id, attempt, step, source_line) AS place
    FROM slow
)

SELECT
    run_name,
    model,
    step,
    step_seconds,
    median_step_seconds,
    ratio,
    lost_seconds,
    n_stalls,
    run_lost_seconds,
    logged_at,
    run_id,
    source_line
FROM ranked
WHERE place <= $top
ORDER BY place

-- notes
SELECT concat(
    'Based on ', count(*), CASE WHEN count(*) = 1 THEN ' run' ELSE ' runs' END,
    ' with timed steps. Shown: ', (SELECT count(*) FROM answer), ' of the ',
    (SELECT sum(n_stalls) FROM (SELECT DISTINCT run_id, n_stalls FROM answer) AS stalled),
    ' stalls of the runs listed.'
)
FROM stored.log_runs
WHERE rate_basis = 'steady state'
    AND n_steps >= 3
    AND run_id NOT IN (SELECT run_id FROM exclusions)
    AND ($run_id IS NULL OR run_id = $run_id)
    AND ($run_name IS NULL OR run_name = $run_name)
    AND ($model IS NULL OR model = $model)
HAVING (SELECT count(*) FROM answer) > 0
