-- Runs with their maps also as text, which can be grouped and compared. One row per run.
SELECT *, false AS is_logged
FROM stored.runs AS run
WHERE NOT EXISTS (SELECT 1 FROM stored.log_rows AS described WHERE run.row_key = described.row_key)
UNION ALL
SELECT *, true AS is_logged
FROM stored.log_runs
UNION ALL
SELECT *, false AS is_logged
FROM stored.xlml_runs
