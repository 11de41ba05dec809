-- How good are the estimates on my data?
-- One row, or one per value of `by`: each measured configuration is hidden in turn and estimated from the rest.
-- param hide TEXT = 'row' IN (row, seq_len, num_gpus): hide the configuration, or all of its length or GPU count
-- param by TEXT = NULL: a column or a key of settings to break the answer down by
-- example: hide=row
-- example: hide=num_gpus by=model
-- lead: breakdown, median_error_pct, p90_error_pct, inside_range_pct, answered_pct
-- fixed: every setting except the GPU count, the length and the batch, as in estimate.
-- left out: runs that failed, are excluded, or lack a credible token rate, a GPU count, a length or a batch size, and all
--   but 4,000 configurations of a larger sweep.
-- empty: No run that matches has a credible token rate, a GPU count, a length and a batch size.
WITH measured AS (
    {{ relevant_jobs }}
),

chosen AS (
    SELECT * REPLACE ({{ traits_not_ignored }} AS traits)
    FROM measured
    WHERE measured_rate IS NOT NULL AND is_current AND ($by IS NULL OR $by IN ({{ axis_names }})) AND {{ workload_filters }}
    ORDER BY config_id
    LIMIT 4000
),

{{ backtest(measured=measured, jobs=chosen, label=CASE WHEN $by IS NOT NULL THEN {{ value_of(name=$by) }} END) }},

errors AS (
    SELECT *, CASE WHEN basis LIKE 'estimate%' THEN 100 * abs(tokens_per_second / true_rate - 1) END AS error_pct FROM judged
)

SELECT
    label AS breakdown, -- The value of `by`.
    count(*) AS n_configs, -- Configurations hidden.
    count(error_pct) AS n_answered, -- Those that got an estimate.
    100 * count(error_pct) / count(*) AS answered_pct, -- Their share.
    median(error_pct) AS median_error_pct, -- Half of the estimates are closer than this to the measured rate.
    percentile_cont(0.9) WITHIN GROUP (ORDER BY error_pct) AS p90_error_pct, -- Nine in ten are.
    max(error_pct) AS max_error_pct, -- The worst.
    100 * count(error_pct) FILTER (WHERE true_rate BETWEEN low_tokens_per_second AND high_tokens_per_second)
    / nullif(count(error_pct), 0) AS inside_range_pct, -- Share of measured rates inside the 80% range.
    median(CASE WHEN error_pct IS NOT NULL THEN 100 * (speed_width - 1 / speed_width) END)
        AS median_range_pct, -- Width of that range, over the estimate.
    CAST(sum(n_hidden) AS BIGINT) AS n_runs, -- Runs of the hidden configurations.
    is_published
FROM errors
GROUP BY label, is_published
ORDER BY is_published, try_cast(label AS DOUBLE), label

-- when empty
{{ unknown_axis_note(name=$by) }}
