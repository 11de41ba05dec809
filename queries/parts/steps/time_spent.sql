-- Steps after `picked`, which has runs: `time_spent` parts each one's time into phases, and `step_noise` says how
-- well its steps fix its rate. What a step takes beyond the median goes to the evaluation or the saving that was
-- logged during it, or else, from twice the median on, to the stalls.
intervals AS (
    SELECT
        run_id,
        attempt,
        step,
        step_place,
        is_warmup,
        logged_at,
        source_id,
        source_line,
        steps_done,
        evaluation_seconds AS timed_evaluation,
        lag(source_line) OVER in_order AS line_before,
        coalesce(
            CASE WHEN clock_tick < 1 OR seconds_since IS NULL THEN clock_seconds - lag(clock_seconds) OVER in_order END
            - coalesce(evaluation_seconds, 0),
            seconds_since,
            logged_seconds * steps_done
        ) AS seconds
    FROM _log_steps
    WHERE run_id IN (SELECT run_id FROM picked)
    WINDOW in_order AS (PARTITION BY run_id, attempt ORDER BY step_place)
),

pauses AS (
    SELECT intervals.run_id, intervals.attempt, intervals.step_place, max(happened.event) AS pause
    FROM intervals
    INNER JOIN (SELECT * FROM events WHERE event IN ('checkpoint', 'evaluation')) AS happened
        ON intervals.run_id = happened.run_id
    WHERE CASE
        WHEN intervals.source_id = happened.source_id AND intervals.source_line > intervals.line_before
            THEN happened.source_line > intervals.line_before AND happened.source_line <= intervals.source_line
        ELSE happened.step >= intervals.step - intervals.steps_done AND happened.step < intervals.step
    END
    GROUP BY intervals.run_id, intervals.attempt, intervals.step_place
),

paced AS (
    SELECT intervals.*, pauses.pause
    FROM intervals
    LEFT JOIN pauses
        ON intervals.run_id = pauses.run_id AND intervals.attempt = pauses.attempt AND intervals.step_place = pauses.step_place
),

slowed AS (
    SELECT paced.*, usual_seconds, coalesce(seconds >= 2 * usual_seconds * steps_done, false) AS is_slow
    FROM paced
    LEFT JOIN (
        SELECT run_id, median(seconds / steps_done) AS usual_seconds FROM paced WHERE NOT is_warmup AND pause IS NULL GROUP BY run_id
    ) AS usual ON paced.run_id = usual.run_id
),

-- The warm-up lasts until the first step that is not slow.
parted AS (
    SELECT
        * REPLACE (is_early AS is_warmup),
        CASE
            WHEN NOT is_early AND (pause IS NOT NULL OR is_slow) THEN greatest(seconds - usual_seconds * steps_done, 0) ELSE 0
        END AS lost_seconds
    FROM (
        SELECT
            *,
            is_warmup OR bool_and(is_warmup OR (is_slow AND pause IS NULL)) OVER (
                PARTITION BY run_id, attempt ORDER BY step_place
            ) AS is_early
        FROM slowed
    ) AS marked
),

phases AS (
    SELECT
        run_id,
        sum(seconds) FILTER (WHERE is_warmup) AS warmup_seconds,
        sum(seconds - lost_seconds) FILTER (WHERE NOT is_warmup) AS steady_seconds,
        sum(CASE WHEN pause IS NULL THEN lost_seconds ELSE 0 END) AS stall_seconds,
        sum(CASE WHEN pause IS NULL AND lost_seconds > 0 THEN 1 ELSE 0 END) AS n_stalls,
        nullif(sum(coalesce(timed_evaluation, 0) + CASE WHEN pause = 'evaluation' THEN lost_seconds ELSE 0 END), 0) AS evaluation_seconds,
        sum(lost_seconds) FILTER (WHERE pause = 'checkpoint') AS saving_seconds,
        sum(steps_done) FILTER (WHERE NOT is_warmup) AS n_steady_steps,
        min(epoch(logged_at) - coalesce(seconds, 0)) AS first_step_at,
        max(epoch(logged_at)) AS last_step_at
    FROM parted
    GROUP BY run_id
    HAVING count(seconds) > 0
),

time_spent AS (
    SELECT
        phases.*,
        TRY_CAST(facts.extra['wall_seconds'] AS DOUBLE) AS wall_seconds,
        CASE WHEN wall_seconds IS NOT NULL AND is_utc THEN first_step_at - epoch(measured_at) END AS start_seconds,
        CASE WHEN is_utc THEN epoch(measured_at) + wall_seconds - last_step_at END AS end_seconds
    FROM phases
    INNER JOIN stored.log_facts AS facts ON phases.run_id = facts.run_id
),

-- Neighbouring steps are alike, so the error is taken from up to ten stretches of them. A stall is no noise.
step_noise AS (
    SELECT run_id, var_samp(pace) / count(*) / pow(sum(spent) / sum(n_steps), 2) AS variance, count(*) - 1 AS freedom
    FROM (
        SELECT run_id, sum(seconds - lost_seconds) AS spent, sum(steps_done) AS n_steps, spent / n_steps AS pace
        FROM (
            SELECT *, ntile(10) OVER (PARTITION BY run_id ORDER BY attempt, step_place) AS stretch
            FROM parted
            WHERE NOT is_warmup AND seconds IS NOT NULL
        ) AS numbered
        GROUP BY run_id, stretch
    ) AS stretches
    GROUP BY run_id
    HAVING count(*) >= 3 AND sum(spent) > 0
)
