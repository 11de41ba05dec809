-- Steps that test each row of `compared` against its noise, alone and with the configurations like it, in `tested`.
-- The chance of a false alarm is 0.4% in each direction, or 5% with repeats on both sides. Each kind of test shares
-- it out among its members.
kindred AS (
    SELECT
        pool AS group_pool,
        label AS group_label,
        kinship,
        count(*) AS n_kin,
        min(direction) AS direction,
        median(change) AS group_change,
        quantile_cont(change, 0.25) AS low_change,
        quantile_cont(change, 0.75) AS high_change,
        CASE WHEN median(change) > 0 THEN quantile_cont(change, 0.05) ELSE quantile_cont(change, 0.95) END AS least_change,
        2 * median(shared_variance) AS shared_part,
        (high_change - low_change) / 1.349 AS spread,
        greatest(median(change_variance), spread * spread) * 1.571 / count(*) AS median_part,
        min(shared_freedom) AS shared_freedom,
        count(*) OVER (PARTITION BY pool) AS n_tests
    FROM (SELECT *, unnest(kinships) AS kinship FROM compared WHERE change IS NOT NULL) AS memberships
    WHERE kinship IS NOT NULL
    GROUP BY pool, label, kinship
    HAVING count(*) >= 5
),

-- A group has moved if its median has, and three quarters of it with the median. `reach` is how far from the median a
-- member may lie. It is less where some of the group plainly stayed behind.
moves AS (
    SELECT
        group_pool,
        group_label,
        list({
            'kinship': kinship, 'shift': group_change,
            'reach': spread * CASE WHEN abs(least_change - group_change) < 2.2 * spread THEN 4.5 ELSE 2 END
        }) AS group_moves
    FROM kindred
    WHERE CASE WHEN group_change > 0 THEN low_change > group_change / 4 ELSE high_change < group_change / 4 END
        AND {{ passes_threshold(change=group_change) }}
        AND {{ normal_score(change=group_change, shared=shared_part, own=median_part, own_freedom=n_kin + 4) }}
        > {{ normal_quantile(chance=0.004e0 / n_tests) }}
    GROUP BY group_pool, group_label
),

tested AS (
    SELECT
        compared.*,
        {{ normal_score(change=change, shared=2 * shared_variance, own=change_variance, own_freedom=own_freedom) }} AS z,
        {{ normal_quantile(chance=0.004e0 / n_tests) }} AS strict_z,
        CASE WHEN has_repeats THEN {{ normal_quantile(chance=0.05e0 / n_tests) }} ELSE strict_z END AS critical_z,
        -- It belongs to a group that moved, and did not clearly stay behind.
        coalesce(len(list_filter(
            group_moves,
            lambda moving: list_contains(kinships, moving.kinship) AND change / moving.shift > 0
            AND (change / moving.shift > 0.5 OR abs(change - moving.shift) < moving.reach)
        )) > 0, false) AS is_shared
    FROM compared
    LEFT JOIN (
        SELECT pool AS its_pool, greatest(count(CASE WHEN has_support THEN change END), 1) AS n_tests FROM compared GROUP BY pool
    ) AS tests ON pool = its_pool
    LEFT JOIN moves ON pool = group_pool AND label = group_label
)
