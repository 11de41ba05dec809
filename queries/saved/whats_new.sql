-- Which runs were ingested after a given time?
-- One row per model, method and GPU model, the one with the most new runs first.
-- param since TEXT = NULL: a date or a time in UTC, such as 2026-04-15 or '2026-04-15 06:00:00'; without it, all runs
-- example: since=2026-01-01
-- left out: excluded runs, and rows that the warehouse already held. A file loaded with --replace counts as new.
-- empty: No run was ingested after that time.
SELECT
    runs.model,
    runs.method,
    runs.gpu_model,
    count(*) AS n_runs, -- New runs.
    count(*) FILTER (WHERE runs.outcome = 'ran') AS n_ran, -- Those that ran.
    count(*) FILTER (WHERE runs.outcome = 'failed') AS n_failed, -- Those that failed.
    count(*) FILTER (WHERE runs.outcome = 'impossible') AS n_impossible, -- Those whose settings rule them out.
    max(files.ingested_at) AS ingested_at -- When the newest of them was ingested, in UTC.
FROM run_metrics AS runs
INNER JOIN sources AS files ON runs.source_id = files.source_id
WHERE NOT runs.is_excluded AND ($since IS NULL OR files.ingested_at > CAST($since AS TIMESTAMP))
GROUP BY runs.model, runs.method, runs.gpu_model
ORDER BY n_runs DESC, runs.model, runs.method, runs.gpu_model
