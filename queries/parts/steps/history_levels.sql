-- The one history, which every question about change reads. Each stretch between two jumps is flat, or flat before
-- and after one ramp: `fitted`. `levelled` has each measured point with its level, which began at `level_from`.
-- default min_nights: CAST(NULL AS INTEGER)
-- default baseline: CAST(NULL AS TEXT)
-- default runs: _counted_runs
-- default where: {{ filters }}
-- default is_last: false
-- default keeps_all: false
-- default needs_run: false
{{ history_points(runs=$runs, where=$where, is_last=$is_last, keeps_all=$keeps_all, needs_run=$needs_run) }},

{{ history_noise(baseline=$baseline) }},

{{ history_outliers }},

{{ history_steps }},

inliers AS (
    SELECT
        *,
        row_number() OVER in_order AS i,
        count(*) OVER one_stretch AS n,
        level - avg(level) OVER one_stretch AS excess,
        {'place': place, 'day': day, 'label': label, 'n_runs': CAST(sum(n_measured) OVER in_order AS BIGINT)} AS spot
    FROM (SELECT *, bool_and(is_outlier) OVER (PARTITION BY series_id, stretch) AS is_all_there_is FROM stretched) AS all_points
    WHERE is_all_there_is OR NOT is_outlier
    WINDOW one_stretch AS (PARTITION BY series_id, stretch), in_order AS (PARTITION BY series_id, stretch ORDER BY place)
),

-- How the levels covary with a line that is flat up to this point and then rises by 1 a point. A ramp is the
-- difference of two such lines, so each trial costs the same.
hinged AS (
    SELECT
        *,
        [
            lead(hinge, 1) OVER in_order, lead(hinge, 6) OVER in_order, lead(hinge, 12) OVER in_order, lead(hinge, 20) OVER in_order,
            lead(hinge, 32) OVER in_order, lead(hinge, 56) OVER in_order, lead(hinge, 112) OVER in_order, 0e0
        ] AS hinges
    FROM (
        SELECT *, sum(i * excess) OVER the_rest - i * sum(excess) OVER the_rest AS hinge
        FROM inliers
        WINDOW the_rest AS (PARTITION BY series_id, stretch ORDER BY place DESC ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
    ) AS sums
    WINDOW in_order AS (PARTITION BY series_id, stretch ORDER BY place)
),

-- Each ramp leaves point `i`, rises for `width` points, and stays for `tail` more. The last choice runs to the end.
-- One that is a point wide is a step too small for the cuts.
ramps AS (
    SELECT
        *,
        -- Each end of a drift is one more thing that is fitted, and must earn its place.
        covariance * covariance / ramp_squares / (shared_variance + own_variance)
        - CASE WHEN width = 1 THEN 0 ELSE 2 + 2 * sign(i - 1) + 2 * sign(tail) END AS merit
    FROM (
        SELECT
            *,
            (width + 1) / 2 + tail AS ramp_sum,
            nullif((width + 1) * (2 * width + 1) / (6 * width) + tail - ramp_sum * ramp_sum / n, 0) AS ramp_squares,
            CASE WHEN tail > 0 OR choice = 8 THEN (hinge - hinges[choice]) / width END AS covariance
        FROM (
            SELECT *, coalesce([1, 6, 12, 20, 32, 56, 112][choice], n - i) AS width, n - i - width AS tail
            FROM hinged
            CROSS JOIN (VALUES (1), (2), (3), (4), (5), (6), (7), (8)) AS choices (choice)
        ) AS trials
        WHERE choice = 1 OR (width >= 4 AND i + width <= n)
    ) AS shaped
),

best_ramps AS (
    SELECT
        series_id, stretch, pool, direction,
        bool_or(is_shared) AS is_with_others,
        list_sort(list(spot) FILTER (WHERE choice = 1)) AS spots,
        min(n) AS n,
        min(CASE WHEN is_by_time THEN n_to_last ELSE 1 END) AS n_to_last,
        min(level - excess) AS mean_level,
        avg(level) FILTER (WHERE choice = 1 AND i > n - 5) AS recent_level,
        avg(shared_variance) FILTER (WHERE choice = 1) AS shared_variance,
        avg(own_variance) FILTER (WHERE choice = 1) AS own_variance,
        min(shared_freedom) AS shared_freedom,
        min(own_freedom) AS own_freedom,
        min(strict_z) AS strict_z,
        min(noise_pct) AS noise_pct,
        max_by({'i': i, 'width': width, 'height': covariance / ramp_squares, 'squares': ramp_squares, 'share': ramp_sum / n}, merit) AS ramp
    FROM ramps
    GROUP BY series_id, stretch, pool, direction
),

fitted AS (
    SELECT
        *,
        mean_level - CASE WHEN has_ramp THEN ramp.height * ramp.share ELSE 0 END AS first_level,
        first_level + CASE WHEN has_ramp THEN ramp.height ELSE 0 END AS last_level,
        CASE WHEN has_ramp THEN spots[ramp.i] END AS ramp_from,
        CASE WHEN has_ramp THEN spots[ramp.i + ramp.width] END AS ramp_to
    FROM (
        SELECT
            *,
            {{ normal_score(change=ramp.height * sqrt(ramp.squares), shared=shared_variance, own=own_variance, own_freedom=own_freedom) }}
            > strict_z AS has_ramp
        FROM best_ramps
    ) AS scored
),

levelled AS (
    SELECT
        stretched.*,
        first_level + (last_level - first_level)
        * coalesce(greatest(0, least(1, (place - ramp_from.place) / (ramp_to.place - ramp_from.place))), 0) AS expected_level,
        CASE
            WHEN place > ramp_from.place THEN least(ramp_to.place, CASE WHEN ramp.width > 1 THEN place - 4 END)
            ELSE min(place) OVER (PARTITION BY stretched.series_id, stretched.stretch)
        END AS level_from,
        max(level) OVER (PARTITION BY stretched.series_id ORDER BY place DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
            AS best_later_level
    FROM stretched
    INNER JOIN fitted ON stretched.series_id = fitted.series_id AND stretched.stretch = fitted.stretch
)
