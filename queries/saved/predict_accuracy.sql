-- How good are the predictions on my data?
-- One row, or one per value of `by`: each group of runs is hidden in turn, and predicted from the rest.
-- param hide TEXT = 'model' IN (model, model_gpu, num_gpus): hide a model, a model on one GPU model, or one GPU count
--   of a model, method and GPU model
-- param by TEXT = NULL IN (model, method, gpu_model, num_gpus, seq_len): a column to break the answer down by
-- example: hide=model by=gpu_model
-- lead: breakdown, answered_pct, median_error_pct, p90_error_pct, inside_range_pct, fit_right_pct
-- left out: runs that are excluded or not credible, failures of another cause than memory, runs that lack a GPU count,
--   a length or a batch size, and all but 4,000 configurations of a larger sweep.
-- empty: No run has a model, a GPU count, a length and a batch size.
WITH measured AS (
    SELECT * FROM _measured_jobs WHERE shelf = ''
),

{{ backtest(measured=measured, jobs=measured) }},

errors AS (
    SELECT
        *,
        CASE $by
            WHEN 'model' THEN model WHEN 'method' THEN method WHEN 'gpu_model' THEN gpu_model
            WHEN 'num_gpus' THEN CAST(num_gpus AS TEXT) WHEN 'seq_len' THEN CAST(seq_len AS TEXT)
        END AS breakdown, -- The value of `by`.
        100 * abs(tokens_per_second / true_rate - 1) AS error_pct,
        100 * abs(peak_gib / true_gib - 1) AS memory_error_pct,
        CASE WHEN fit_verdict = 'unsure' THEN peak_gib <= card_gib ELSE fit_verdict = 'fits' END = has_run AS is_right,
        fit_verdict <> 'unsure' AS is_sure
    FROM judged
)

SELECT
    breakdown,
    count(true_rate) AS n_configs, -- Configurations with a token rate.
    count(error_pct) AS n_answered, -- Those whose speed was predicted.
    100 * count(error_pct) / nullif(count(true_rate), 0) AS answered_pct, -- Their share.
    median(error_pct) AS median_error_pct, -- Half of the predicted rates are closer than this to the measured one.
    percentile_cont(0.9) WITHIN GROUP (ORDER BY error_pct) AS p90_error_pct, -- Nine in ten are.
    100 * count(*) FILTER (WHERE true_rate BETWEEN low_tokens_per_second AND high_tokens_per_second)
    / nullif(count(error_pct), 0) AS inside_range_pct, -- Share of measured rates inside the 80% range.
    count(memory_error_pct) AS n_peaks, -- Configurations with a measured and a predicted peak of memory.
    median(memory_error_pct) AS memory_median_error_pct, -- Half of the predicted peaks are closer than this.
    percentile_cont(0.9) WITHIN GROUP (ORDER BY memory_error_pct) AS memory_p90_error_pct, -- Nine in ten are.
    100 * count(memory_error_pct) FILTER (WHERE true_gib BETWEEN low_gib AND high_gib)
    / nullif(count(memory_error_pct), 0) AS memory_inside_range_pct, -- Share of measured peaks inside the 80% range.
    count(is_right) AS n_outcomes, -- Configurations that ran or may have run out of memory, with a predicted peak.
    count(is_right) FILTER (WHERE NOT has_run) AS n_failed, -- Those that failed. With none, the three scores below are NULL.
    CASE WHEN n_failed > 0 THEN 100 * count(*) FILTER (WHERE is_right) / count(is_right) END
        AS fit_right_pct, -- Share whose predicted peak is on the right side of the card's memory.
    CASE WHEN n_failed > 0 THEN 100 * count(is_right) FILTER (WHERE is_sure) / count(is_right) END
        AS fit_sure_pct, -- Share whose verdict was not `unsure`.
    CASE WHEN n_failed > 0 THEN 100 * count(*) FILTER (WHERE is_right AND is_sure) / nullif(count(is_right) FILTER (WHERE is_sure), 0) END
        AS fit_right_when_sure_pct, -- Share of those that was right.
    count(DISTINCT concat_ws(
        ' ', model, CASE WHEN $hide <> 'model' THEN gpu_model END, CASE WHEN $hide = 'num_gpus' THEN concat(method, num_gpus) END
    )) AS n_groups, -- Groups that were hidden.
    CAST(sum(n_hidden) AS BIGINT) AS n_runs, -- Runs of the hidden configurations.
    is_published
FROM errors
GROUP BY breakdown, is_published
ORDER BY is_published, try_cast(breakdown AS DOUBLE), breakdown
