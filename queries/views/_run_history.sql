-- Where each run stands in its configuration's history. One row per run of a configuration that has one.
-- kept: Planning and the doubts read it, and it takes longer than they do.
WITH {{ history_levels(
    across=CAST(NULL AS TEXT), since=CAST(NULL AS DATE), by=CAST(NULL AS TEXT), metric=CAST(NULL AS TEXT),
    ignore=CAST(NULL AS TEXT), where=true, threshold_pct=5e0, needs_run=true
) }}

SELECT
    labelled.run_id,
    series_id,
    is_current AND NOT is_aside AS is_current,
    n_failed_since > 0 AND NOT fails_now AS has_failed_once,
    first_value(git_commit) OVER newest_first AS current_commit,
    first_value(git_branch) OVER newest_first AS current_branch,
    exp(direction * (expected_level + weekday_effect)) AS expected_value,
    is_outlier AND NOT coalesce(best_later_level > (even_level + expected_level) / 2, false) AND even_level < expected_level AS is_unsettled
FROM ({{ current_points }}) AS present
INNER JOIN (SELECT point, run_id FROM labelled) AS labelled ON present.point = labelled.point
WINDOW newest_first AS (PARTITION BY series_id ORDER BY place DESC)
