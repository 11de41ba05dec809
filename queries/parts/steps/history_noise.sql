-- Steps that give each row of `numbered` the `earlier` point that it is set against, in `paired`, and each measured
-- one its noise, in `noise`. `shared_variance` is what all runs of a night or version share; `own_variance`, the rest.
paired AS (
    SELECT
        *,
        CASE WHEN is_baseline THEN {
            'turn': turn, 'line': series_id, 'place': place, 'level': level, 'n': n_measured, 'variance': repeat_variance
        } END AS mark,
        CASE WHEN {{ is_at(name=$baseline) }} THEN mark END AS named,
        CASE
            WHEN $baseline IS NOT NULL THEN coalesce(max(named) OVER (PARTITION BY series_id), max(named) OVER (PARTITION BY series))
            -- The first point of a line is set against the main line; across dates, before its day.
            ELSE coalesce(
                max(mark) OVER (PARTITION BY series_id ORDER BY turn ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
                max(CASE WHEN NOT is_aside THEN mark END) OVER (
                    PARTITION BY series ORDER BY opening RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
                )
            )
        END AS earlier
    FROM numbered
),

-- A weekday that differs from the days around it, week after week, is a pattern and no change.
weeks AS (
    SELECT
        point, series_id, place, pool, label, day, is_by_time, direction, n_nights, n_measured, repeat_variance, level AS raw_level,
        earlier.n AS n_earlier,
        earlier.variance AS earlier_variance,
        CASE WHEN earlier.turn <> turn THEN level - earlier.level END AS raw_change,
        coalesce($baseline IS NULL AND earlier.line = series_id, false) AS is_neighbour,
        level - quantile_disc(level, 0.55) OVER (PARTITION BY series_id ORDER BY place ROWS BETWEEN 3 PRECEDING AND 3 FOLLOWING)
            AS off_week,
        abs(level - lag(level) OVER (PARTITION BY series_id, dayofweek(day) ORDER BY place)) AS week_rise
    FROM paired
    WHERE level IS NOT NULL AND (n_points > 1 OR earlier IS NOT NULL)
),

evened AS (
    SELECT
        *,
        CASE
            WHEN count(*) OVER weekday > 2 AND max(day) OVER weekday - min(day) OVER weekday >= 14
                AND abs(median(off_week) OVER weekday) * sqrt(count(*) OVER weekday)
                > 3.5 * median(week_rise) OVER (PARTITION BY series_id) THEN median(off_week) OVER weekday
            ELSE 0e0
        END AS weekday_effect,
        raw_level - weekday_effect AS level
    FROM weeks
    WINDOW weekday AS (PARTITION BY series_id, dayofweek(day))
),

differenced AS (
    SELECT *, level - lag(level) OVER in_order AS rise, count(*) OVER (PARTITION BY series_id) AS n_points
    FROM evened
    WINDOW in_order AS (PARTITION BY series_id ORDER BY place)
),

-- The median size of a difference between neighbours is 0.954 standard deviations, whatever a few real changes do.
-- In a short history one dip is most of the differences, so those far above the small ones are left out.
spreads AS (
    SELECT
        *,
        power(median(abs(calm_rise)) OVER one_series / 0.954, 2) AS series_variance,
        sum(repeat_variance * (n_measured - 1)) OVER one_series AS squares,
        sum(n_measured - 1) OVER one_series AS n_repeats,
        median(calm_rise) OVER (PARTITION BY pool, label) AS shared_rise,
        -- One wild pair of repeats says nothing of the other configurations.
        repeat_variance <= 25 * least(
            median(repeat_variance) OVER (PARTITION BY pool), CASE WHEN count(repeat_variance) OVER (PARTITION BY pool) < 5 THEN 4e-4 END
        ) AS is_tame
    FROM (
        SELECT *, CASE WHEN n_points > 7 OR abs(rise) <= greatest(0.05, 4 * min(abs(rise)) OVER (PARTITION BY series_id)) THEN rise END
            AS calm_rise
        FROM differenced
    ) AS calmed
    WINDOW one_series AS (PARTITION BY series_id)
),

-- Until a history shows otherwise, a night shifts all its runs by 1.5%, a version by 1%, and a run varies by 2%.
-- That has a weight of 10, a difference has one of 0.3, and fewer than 3 or 4 of them say nothing.
pooled AS (
    SELECT
        *,
        CASE WHEN is_by_time THEN 0.015e0 * 0.015e0 ELSE 0.01e0 * 0.01e0 END / n_nights AS assumed_shared,
        CASE WHEN max(n_points) OVER one_pool > 4 THEN 0.3e0 * (max(n_points) OVER one_pool - 1) ELSE 0e0 END AS shared_weight,
        CASE WHEN n_points >= 4 THEN 0.3e0 * (n_points - 1) ELSE 0e0 END AS series_weight,
        -- Releases may each change the speed in earnest, which must not pass for noise.
        CASE WHEN is_by_time THEN 1e9 ELSE 0.03e0 * 0.03e0 END AS ceiling,
        count(rise) OVER one_pool AS n_pool_rises,
        power(median(abs(shared_rise)) OVER one_pool / 0.954, 2) AS night_variance,
        power(median(abs(calm_rise)) OVER one_pool / 0.954, 2) AS pool_variance,
        greatest(n_repeats, sum(CASE WHEN is_tame THEN n_measured - 1 END) OVER one_pool) AS n_pool_repeats,
        -- A configuration's few repeats can agree by luck, so it counts as no steadier than the others.
        greatest(
            squares / nullif(n_repeats, 0),
            sum(CASE WHEN is_tame THEN repeat_variance * (n_measured - 1) END) OVER one_pool
            / sum(CASE WHEN is_tame THEN n_measured - 1 END) OVER one_pool
        ) AS run_variance
    FROM spreads
    WINDOW one_pool AS (PARTITION BY pool)
),

seen AS (
    SELECT
        *,
        -- The median of three or more varies more than their mean.
        coalesce(run_variance, 0.02e0 * 0.02e0) / n_measured * CASE WHEN n_measured > 2 THEN 1.45e0 ELSE 1e0 END AS assumed_own,
        sign(shared_weight) * least(coalesce(night_variance, 0), ceiling) AS seen_shared,
        least(
            greatest(sign(series_weight) * series_variance, sign(shared_weight) * pool_variance, 0),
            CASE WHEN n_repeats > 0 THEN ceiling ELSE 1e9 END
        ) AS seen_total
    FROM pooled
),

noise AS (
    SELECT
        point, series_id, place, pool, label, day, is_by_time, direction, n_measured, n_earlier, n_points, is_neighbour,
        level, rise, raw_change, weekday_effect,
        greatest(seen_shared, (10 * assumed_shared + shared_weight * seen_shared) / (10 + shared_weight)) AS shared_variance,
        greatest(
            greatest(seen_total, (10 * (assumed_shared + assumed_own) + series_weight * seen_total) / (10 + series_weight))
            - shared_variance,
            CASE WHEN n_pool_repeats > 0 THEN assumed_own END, 1e-8
        ) AS own_variance,
        20 + shared_weight AS shared_freedom,
        -- The others' repeats are worth at most 8 degrees of freedom, since this one may be noisier than they are.
        series_weight + CASE WHEN n_pool_repeats > 0 THEN least(n_repeats + 8, n_pool_repeats) ELSE 10 END AS own_freedom,
        coalesce(repeat_variance <= 16 * run_variance AND earlier_variance <= 16 * run_variance, false) AS has_repeats,
        shared_weight > 0 AND n_pool_rises >= 8 AS has_history,
        100 * sqrt(coalesce(run_variance, CASE WHEN series_weight > 0 THEN seen_total END)) AS noise_pct
    FROM seen
)
