-- Steps that list the changes between the levels of `fitted`, in `changes`. Those that happened together share a `finding_id`.
-- A level between two others counts only if it lasted.
lasting AS (
    SELECT
        *,
        lag(last_level) OVER in_order AS level_before,
        lag(spots[n]) OVER in_order AS spot_before,
        max_by(recent_level, stretch) OVER (PARTITION BY series_id) AS level_now,
        max(spots[n]) OVER (PARTITION BY series_id) AS last_spot
    FROM (SELECT *, max(stretch) OVER (PARTITION BY series_id) AS last_stretch FROM fitted) AS counted
    WHERE n >= n_to_last OR stretch IN (0, last_stretch)
    WINDOW in_order AS (PARTITION BY series_id ORDER BY stretch)
),

shifts AS (
    SELECT
        series_id, pool, direction, noise_pct, level_now, last_spot,
        is_with_others AND NOT is_ramp AS is_shared,
        CASE WHEN is_ramp AND ramp.width > 1 THEN 'drift' ELSE 'step' END AS kind,
        CASE WHEN is_ramp THEN first_level ELSE level_before END AS old_level,
        CASE WHEN is_ramp THEN last_level ELSE first_level END AS new_level,
        CASE WHEN is_ramp THEN ramp_from ELSE spot_before END AS old_spot,
        spots[CASE WHEN is_ramp THEN ramp.i + 1 ELSE 1 END] AS first_spot,
        CASE WHEN is_ramp THEN ramp_to ELSE spots[1] END AS new_spot,
        spots[n].n_runs - CASE WHEN is_ramp THEN ramp_from.n_runs ELSE 0 END AS n_new_runs,
        new_level - old_level AS change,
        sqrt(shared_variance + own_variance) AS deviation,
        {{ back_within(change=change) }} AS tolerance,
        -- The smaller a step is against the noise, the less sure is its date.
        CAST(floor(least(3, 16 * deviation * deviation / greatest(change * change, 1e-9))) AS INTEGER) AS slack
    FROM lasting
    CROSS JOIN (VALUES (false), (true)) AS sources (is_ramp)
    WHERE CASE WHEN is_ramp THEN has_ramp ELSE level_before IS NOT NULL END
),

followed AS (
    SELECT
        *,
        coalesce(
            list_filter(later_levels, lambda later: sign(change) * (later.level - old_level) < tolerance)[1].spot,
            CASE WHEN last_spot.place >= new_spot.place + 5 AND sign(change) * (level_now - old_level) < tolerance THEN last_spot END
        ) AS back_spot,
        change > 0 AND coalesce(new_level < best_earlier_level + tolerance, false) AS is_recovery,
        -- Changes of one sort belong together if their days overlap.
        earliest_day > max(new_spot.day + slack) OVER (
            PARTITION BY sort_of_change ORDER BY earliest_day, series_id, first_spot.place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS is_apart
    FROM (
        SELECT
            *,
            old_spot.day + 1 - slack AS earliest_day,
            concat_ws('/', pool, change < 0, kind, CASE WHEN first_spot.day IS NULL THEN new_spot.label END) AS sort_of_change,
            list({'level': new_level, 'spot': new_spot}) OVER (
                PARTITION BY series_id ORDER BY first_spot.place ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING
            ) AS later_levels,
            max(old_level) OVER (
                PARTITION BY series_id ORDER BY first_spot.place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ) AS best_earlier_level
        FROM shifts
    ) AS ordered
),

-- One that is more than twice or less than half as large as the others is a finding of its own.
members AS (
    SELECT
        *,
        median(change) OVER (PARTITION BY sort_of_change, gathering) AS usual_change,
        {{ passes_threshold(change=usual_change) }} AND change / usual_change <= 2 AND (change / usual_change >= 0.5 OR is_shared) AS is_member,
        concat_ws('/', sort_of_change, CASE WHEN NOT is_member THEN series_id END) AS finding
    FROM (
        SELECT *, sum(CASE WHEN is_apart THEN 1 ELSE 0 END) OVER (PARTITION BY sort_of_change ORDER BY earliest_day) AS gathering
        FROM followed
    ) AS gathered
),

changes AS (
    SELECT
        series_id AS line, kind, old_spot, first_spot, new_spot, last_spot, back_spot, n_new_runs, change AS shift,
        noise_pct AS level_noise_pct,
        round(exp(direction * old_level), 9) AS old_value,
        round(exp(direction * new_level), 9) AS new_value,
        back_spot IS NULL AND NOT is_recovery AS is_still_open,
        substr(md5(concat_ws('/', finding, CAST(quantile_disc(first_spot.day, 0.5) OVER (PARTITION BY finding, gathering) AS TEXT))), 1, 16)
            AS finding_id -- The same for all configurations that changed together. It changes if later nights move the date.
    FROM members
    WHERE is_member OR (abs(change) > deviation AND {{ passes_threshold(change=change - sign(change) * deviation) }})
)
