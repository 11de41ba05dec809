-- The runs behind each configuration's current level and outcome, with the columns of `_counted_runs`.
-- The commits of one level count as one, the newest.
SELECT
    runs.* REPLACE (
        coalesce(current_commit, git_commit) AS git_commit,
        coalesce(current_branch, git_branch) AS git_branch,
        CASE WHEN has_failed_once THEN concat_ws('; ', doubt, 'its newest run failed') ELSE doubt END AS doubt
    )
FROM _counted_runs AS runs
LEFT JOIN _run_history AS history ON runs.run_id = history.run_id AND lone_run_id IS NULL
WHERE coalesce(is_current, true)
