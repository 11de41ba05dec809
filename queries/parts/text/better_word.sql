-- A verdict for a better value of $metric.
CASE $metric
    WHEN 'peak_memory_gib' THEN 'less memory' WHEN 'tokens_per_joule' THEN 'less energy' WHEN 'mfu_pct' THEN 'higher MFU'
    ELSE 'faster'
END
