-- A query: the runs that show how each configuration does now, or all runs if a version, commit or branch is asked for.
{{ either(condition=coalesce($framework_version, $git_commit, $git_branch) IS NULL, first=_current_runs, second=_counted_runs) }}
