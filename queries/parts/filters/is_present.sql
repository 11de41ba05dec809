-- A condition: the row of `_measured_jobs` is current, or a version, commit or branch is asked for.
is_current OR coalesce($framework_version, $git_commit, $git_branch) IS NOT NULL
