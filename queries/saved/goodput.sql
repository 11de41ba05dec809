-- How much of a run's wall time was productive, and where did the rest go?
-- One row per run, lowest share first.
-- param run_name TEXT = NULL: only the run of this name
-- param model TEXT = NULL: only this model
-- param gpu_model TEXT = NULL: only this accelerator
-- example: run_name=rewind
-- fixed: the run; nothing is averaged over runs.
-- left out: excluded runs, and logs that are not MaxText's and show no restart.
-- empty: No run that matches has goodput records, a MaxText log or a log with a restart. See docs/cluster.md.
SELECT spent.* EXCLUDE (run_id), spent.run_id
FROM goodput AS spent
LEFT JOIN stored.log_runs AS run ON spent.run_id = run.run_id
WHERE spent.run_id NOT IN (SELECT run_id FROM exclusions)
    AND ($run_name IS NULL OR spent.run_name = $run_name)
    AND ($model IS NULL OR run.model = $model)
    AND ($gpu_model IS NULL OR run.gpu_model = $gpu_model)
ORDER BY spent.goodput_pct NULLS LAST, spent.run_name NULLS LAST, spent.run_id

-- notes
SELECT note
FROM (
    SELECT 1 AS place, concat('Based on ', count(*), CASE WHEN count(*) = 1 THEN ' run.' ELSE ' runs.' END) AS note
    FROM answer
    HAVING count(*) > 0
    UNION ALL
    SELECT 2, concat('With no end on record, so counted up to the last record: ', count(*), '.')
    FROM answer
    WHERE NOT is_finished AND wall_seconds IS NOT NULL
    HAVING count(*) > 0
    UNION ALL
    SELECT 3, concat('With no times in the log, or times that go back, so with no wall time: ', count(*), '.')
    FROM answer
    WHERE wall_seconds IS NULL
    HAVING count(*) > 0
) AS notes
ORDER BY place
