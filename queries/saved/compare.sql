-- Does one setting matter, when all else is equal?
-- One row per baseline and candidate, from matched pairs of configurations; ratios are candidate over baseline.
-- With neither named, every two values are compared; beyond 8 values, the most measured is the baseline.
-- example: axis=enable_roce
-- example: axis=dtype baseline=bf16 candidate=fp8 by=model
-- example: axis=method metric=peak_memory_gib ignore=framework_version
-- lead: baseline, candidate, breakdown, verdict, median_ratio, median_low_ratio, median_high_ratio, n_pairs, varies_by,
--   also_differs
-- fixed: in each pair, every setting except the axis and those that change with it, do not affect speed, or are ignored.
-- left out: configurations with no match, excluded runs, and for enable_roce, runs on one node.
-- column baseline: The value compared against.
-- column candidate: The value judged.
-- column breakdown: The value of `by`.
-- column verdict: By the median's interval: `same` within ±2%, `faster` or `slower` (for memory and energy, `less` or
--   `more` of it) if it is on one side of 1, else `unclear`. Under 3 pairs, `too few pairs`.
-- column is_published: Whether the row rests on published results, which are never pooled with your own.
-- column n_runs: Runs in the pairs, and in the matches where one side failed.
-- column n_models: Models among the pairs.
WITH {{ matched_pairs }},

{{ ratio_statistics }},

{{ varying_columns }},

counts AS (
    SELECT
        comparison,
        min(metric) AS metric,
        count(*) FILTER (WHERE candidate_outcome = 'failed') AS n_only_baseline_ran,
        count(*) FILTER (WHERE baseline_outcome = 'failed') AS n_only_candidate_ran,
        count(*) FILTER (WHERE is_impossible) AS n_impossible,
        count(*) FILTER (WHERE n_ran = 2 AND ratio IS NULL) AS n_without_rate,
        count(*) FILTER (WHERE has_mixed_timing) AS n_mixed_timing,
        sum(n_runs) FILTER (WHERE (n_ran = 1 AND NOT is_impossible) OR ratio IS NOT NULL) AS n_runs,
        min(tokens_basis) FILTER (WHERE ratio IS NOT NULL) AS tokens_basis,
        min(doubt) FILTER (WHERE ratio IS NOT NULL) AS doubt
    FROM pairs
    GROUP BY comparison
),

present AS (
    SELECT side, breakdown, is_published, count(*) AS n_of_side FROM sides GROUP BY side, breakdown, is_published
),

possible AS (
    SELECT
        comparisons.*,
        a.breakdown,
        a.is_published,
        concat_ws(' ', baseline_place, candidate_place, a.is_published, a.breakdown) AS comparison
    FROM comparisons
    INNER JOIN present AS a ON comparisons.baseline = a.side
    INNER JOIN present AS b
        ON comparisons.candidate = b.side AND a.breakdown = b.breakdown AND a.is_published = b.is_published
    WHERE $by IS NULL OR $by IN ({{ axis_names }})
),

asked AS (
    SELECT
        possible.*,
        counts.* EXCLUDE (comparison),
        counts.comparison IS NOT NULL AS has_matches
    FROM possible
    LEFT JOIN counts ON possible.comparison = counts.comparison
),

{{ also_differs }}

SELECT
    baseline,
    candidate,
    nullif(breakdown, '') AS breakdown,
    CASE
        WHEN median_low_ratio IS NULL THEN 'too few pairs'
        WHEN median_low_ratio >= 0.98 AND median_high_ratio <= 1.02 THEN 'same'
        WHEN median_low_ratio <= 1 AND median_high_ratio >= 1 THEN 'unclear'
        WHEN (median_ratio > 1) = {{ metric_is_better_high }} THEN {{ better_word }}
        ELSE {{ worse_word }}
    END AS verdict,
    coalesce(n_pairs, 0) AS n_pairs, -- Matched pairs with a value of the metric on both sides.
    median_ratio,
    geomean_ratio,
    low_ratio,
    high_ratio,
    min_ratio,
    max_ratio,
    coalesce(n_only_baseline_ran, 0) AS n_only_baseline_ran, -- Matches where the candidate failed.
    coalesce(n_only_candidate_ran, 0) AS n_only_candidate_ran, -- Matches where the baseline failed.
    coalesce(n_without_rate, 0) AS n_without_rate, -- Matches that ran on both sides, but have no two like values.
    CAST(coalesce(n_runs, 0) AS BIGINT) AS n_runs,
    also_differs,
    is_published,
    median_low_ratio,
    median_high_ratio,
    q1_ratio,
    q3_ratio,
    varies_by,
    variation,
    coalesce(n_models, 0) AS n_models,
    coalesce(n_impossible, 0) AS n_impossible, -- Matches where one side ran and the other could not have.
    coalesce(metric, $metric, 'tokens_per_second') AS metric,
    tokens_basis,
    doubt,
    coalesce(n_mixed_timing, 0) AS n_mixed_timing -- Those of `n_without_rate` with a steady rate and a whole run's.
FROM asked
LEFT JOIN statistics ON asked.comparison = statistics.comparison
LEFT JOIN variations ON asked.comparison = variations.comparison
LEFT JOIN differences ON asked.comparison = differences.comparison
ORDER BY
    asked.is_published, NOT has_matches, baseline_place, candidate_place,
    try_cast(asked.breakdown AS DOUBLE), asked.breakdown

-- notes
SELECT note
FROM (
    SELECT
        1 AS place,
        concat(
            'Based on ', {{ counted(n=sum(n_pairs), noun='matched pair') }}, ' and ',
            {{ counted(n=sum(n_runs), noun='run') }}, CASE WHEN count(*) > 1 THEN ', summed over the rows' ELSE '' END,
            '. To list them: tunehouse query compare_pairs, with the same parameters.'
        ) AS note
    FROM answer
    HAVING count(*) > 0
    UNION ALL
    SELECT
        2,
        concat(
            'The ratio varies by ', varies_by, CASE WHEN count(*) = 1 THEN ': ' || min(variation) END,
            '. One median hides that. To see each group, give by=', varies_by, '.'
        )
    FROM answer
    WHERE varies_by IS NOT NULL
    GROUP BY varies_by
    UNION ALL
    SELECT 3, 'To pair runs in spite of a setting in also_differs, give ignore=NAME.'
    FROM answer
    HAVING sum(n_pairs) = 0 AND count(also_differs) > 0
    UNION ALL
    SELECT 4, 'The matches that ran lack like values of the metric. Try another, such as metric=step_seconds.'
    FROM answer
    HAVING sum(n_pairs) = 0 AND sum(n_without_rate) > sum(n_mixed_timing)
    UNION ALL
    SELECT
        4,
        concat(
            'Left out: ', {{ counted(n=sum(n_mixed_timing), noun='pair') }}, ' of a steady rate and a whole run''s, which ',
            'includes the start-up. Ingest the log or the tracker of the run that has no step times.'
        )
    FROM answer
    HAVING sum(n_mixed_timing) > 0
    UNION ALL
    SELECT 5, note FROM ({{ basis_note }}) AS of_basis
    UNION ALL
    SELECT 6, note FROM ({{ credibility_note }}) AS of_credibility
) AS notes
ORDER BY place, note

-- when empty
SELECT * FROM ({{ unknown_axis_note(name=$by) }}) AS of_breakdown
UNION ALL
SELECT * FROM ({{ no_pairs_note }}) AS of_sides
