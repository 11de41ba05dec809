-- A query: the runs that show how each configuration does now, or all runs if a version, commit or branch is asked for.
SELECT * FROM _current_runs WHERE coalesce($framework_version, $git_commit, $git_branch) IS NULL
UNION ALL
SELECT * FROM _counted_runs WHERE coalesce($framework_version, $git_commit, $git_branch) IS NOT NULL
