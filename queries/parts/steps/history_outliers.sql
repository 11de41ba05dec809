-- Steps that mark the outliers of `noise`, in `marked`: a peak of one point, or a dip of fewer than `n_to_last`.
-- Where lone dips are so common that two would meet by chance, a dip must last four nights, or three at the end.
lone AS (
    SELECT
        *,
        4 * sqrt(shared_variance + own_variance) AS leeway,
        level - quantile_disc(level, 0.55) OVER three AS off_neighbours,
        CASE WHEN count(*) OVER next_four > 2 THEN max(level) OVER next_four END AS top_of_four
    FROM noise
    WINDOW
        three AS (PARTITION BY series_id ORDER BY place ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING),
        next_four AS (PARTITION BY series_id ORDER BY place ROWS BETWEEN CURRENT ROW AND 3 FOLLOWING)
),

with_dips AS (
    SELECT
        *,
        count(CASE WHEN off_neighbours < -leeway AND place < n_points THEN 1 END) OVER one_pool AS n_dips,
        coalesce($min_nights, CASE WHEN n_points >= 8 AND n_dips * n_dips > 0.02 * count(*) OVER one_pool THEN 4 ELSE 2 END) AS n_to_last
    FROM lone
    WINDOW one_pool AS (PARTITION BY pool)
),

-- Of the stretches of four that hold a point, take the one whose top is lowest. Only a shorter dip is far below it.
marked AS (
    SELECT
        *,
        abs(off_neighbours) > leeway OR (n_to_last = 4 AND coalesce(min(top_of_four) OVER last_four - level > leeway, false)) AS is_outlier,
        CASE WHEN NOT is_outlier THEN level END AS kept
    FROM with_dips
    WINDOW last_four AS (PARTITION BY series_id ORDER BY place ROWS BETWEEN 3 PRECEDING AND CURRENT ROW)
)
