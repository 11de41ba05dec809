-- Steps that cut each series of `marked` where its level jumps, into `stretched`: its points, numbered by `stretch`.
-- A jump shows between two neighbours, or between the means of ten points on each side.
compared AS (
    SELECT
        marked.*,
        ['all', 'model=' || model, 'method=' || method, 'gpu_model=' || gpu_model, concat('gpus=', num_gpus), concat('seq=', seq_len)]
            AS kinships,
        CASE WHEN is_neighbour THEN rise ELSE raw_change END AS change,
        own_variance * (1 + greatest(1, n_measured / n_earlier)) AS change_variance,
        has_repeats OR (is_neighbour AND NOT (is_outlier OR follows_outlier)) AS has_support
    FROM (SELECT *, lag(is_outlier) OVER (PARTITION BY series_id ORDER BY place) AS follows_outlier FROM marked) AS marked
    LEFT JOIN (SELECT point, model, method, gpu_model, num_gpus, seq_len FROM points) AS kin ON marked.point = kin.point
),

{{ change_tests }},

scanned AS (
    SELECT
        *,
        is_shared OR coalesce(has_support AND z > critical_z AND {{ passes_threshold(change=change) }}, false) AS is_jump,
        avg(kept) OVER ten_after - avg(kept) OVER ten_before AS shift,
        1e0 / nullif(count(kept) OVER ten_after, 0) + 1e0 / nullif(count(kept) OVER ten_before, 0) AS leverage,
        count(kept) OVER ten_after AS n_after,
        count(kept) OVER both_tens * power(covar_pop(kept, place) OVER both_tens, 2)
        / nullif(var_pop(CASE WHEN NOT is_outlier THEN place END) OVER both_tens, 0) AS line_squares
    FROM tested
    WINDOW
        ten_before AS (PARTITION BY series_id ORDER BY place ROWS BETWEEN 10 PRECEDING AND 1 PRECEDING),
        ten_after AS (PARTITION BY series_id ORDER BY place ROWS BETWEEN CURRENT ROW AND 9 FOLLOWING),
        both_tens AS (PARTITION BY series_id ORDER BY place ROWS BETWEEN 10 PRECEDING AND 9 FOLLOWING)
),

-- A drift shifts the means too. `sharpness` is how much better a step fits the twenty points than a line does.
cuts AS (
    SELECT
        *,
        is_neighbour AND (is_jump OR (sharpness > 8 AND sharpness = max(sharpness) OVER nearby AND NOT bool_or(is_jump) OVER nearby))
            AS is_cut
    FROM (
        SELECT
            *,
            CASE
                WHEN NOT is_outlier AND n_after >= 2 AND {{ passes_threshold(change=shift) }}
                    AND {{ normal_score(change=shift / sqrt(leverage), shared=shared_variance, own=own_variance, own_freedom=own_freedom) }}
                    > strict_z THEN (shift * shift / leverage - line_squares) / (shared_variance + own_variance)
            END AS sharpness
        FROM scanned
    ) AS sharpened
    WINDOW nearby AS (PARTITION BY series_id ORDER BY place ROWS BETWEEN 4 PRECEDING AND 4 FOLLOWING)
),

stretched AS (
    SELECT
        series_id, place, pool, label, day, is_by_time, direction, n_measured, level, weekday_effect, is_outlier, n_to_last, noise_pct,
        shared_variance, own_variance, shared_freedom, own_freedom, strict_z, z, change, is_jump, is_shared, is_neighbour,
        has_repeats, has_history,
        sum(CASE WHEN is_cut THEN 1 ELSE 0 END) OVER (PARTITION BY series_id ORDER BY place) AS stretch
    FROM cuts
)
