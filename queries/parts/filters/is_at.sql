-- A condition: a point of a history is at the day, version, commit or branch $name.
$name IN (label, framework_version, git_branch) OR {{ short_commit }} IN (git_commit, left(git_commit, 7))
