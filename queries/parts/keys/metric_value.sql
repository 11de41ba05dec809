-- An expression: the row's value of $metric.
CASE $metric
    WHEN 'samples_per_second' THEN samples_per_second
    WHEN 'step_seconds' THEN step_seconds
    WHEN 'runtime_seconds' THEN runtime_seconds
    WHEN 'peak_memory_gib' THEN peak_memory_gib
    WHEN 'tokens_per_joule' THEN tokens_per_joule
    WHEN 'mfu_pct' THEN mfu_pct
    ELSE tokens_per_second
END
