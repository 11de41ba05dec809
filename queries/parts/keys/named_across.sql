-- An expression: $across, or else what $baseline or $candidate names: a date or a version.
coalesce($across, CASE regexp_matches(coalesce($baseline, $candidate), '^[0-9]{4}-[0-9]{2}-[0-9]{2}$')
    WHEN true THEN 'date' WHEN false THEN 'version'
END)
