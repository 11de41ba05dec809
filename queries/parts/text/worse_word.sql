-- A verdict for a worse value of $metric.
CASE $metric
    WHEN 'peak_memory_gib' THEN 'more memory' WHEN 'tokens_per_joule' THEN 'more energy' WHEN 'mfu_pct' THEN 'lower MFU'
    ELSE 'slower'
END
