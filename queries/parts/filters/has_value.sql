-- A condition: a run has the value that the text $side names as `key=value`. A commit may be short or long.
-- default key: split_part($side, '=', 1)
-- default value: substr($side, strpos($side, '=') + 1)
CASE $key
    WHEN 'git_commit' THEN {{ short_commit(name=git_commit) }} IN ($value, {{ short_commit(name=lower($value)) }})
    ELSE {{ run_value(name=$key) }} IN ($value, {{ as_axis_value(axis=$key, given=$value) }})
END
