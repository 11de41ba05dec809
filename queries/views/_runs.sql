-- Runs with their maps also as text, which can be grouped and compared. One row per run.
SELECT *
FROM stored.runs
UNION ALL
SELECT *
FROM stored.log_runs
UNION ALL
SELECT *
FROM stored.xlml_runs
