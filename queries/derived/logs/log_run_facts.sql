-- Each value that is stated of a logged run, and whether it is the run's. A value that no one states is `derived`.
-- needs: trainer_logs
WITH stated AS (
    SELECT run_id, path, origin, name, value
    FROM (
        SELECT
            run_id, path, origin,
            {{ each_column(sql=CAST($column AS TEXT) AS $column) }},
            CAST(COLUMNS(['run_name', 'job_id', 'cluster', 'runtime_seconds', 'num_tokens', 'peak_memory_gib']) AS TEXT)
        FROM stored.log_statements
    ) UNPIVOT (value FOR name IN (COLUMNS(* EXCLUDE (run_id, path, origin))))
    UNION
    SELECT run_id, path, origin, 'settings.' || unnest(map_keys(settings)), unnest(map_values(settings))
    FROM stored.log_statements
    UNION
    SELECT run_id, path, origin, 'framework', wrapper FROM stored.log_statements WHERE wrapper IS NOT NULL
),

used AS (
    SELECT run_id, name, value
    FROM (
        SELECT
            run_id,
            {{ each_column(sql=CAST($column AS TEXT) AS $column) }},
            CAST(COLUMNS(['run_name', 'job_id', 'cluster', 'runtime_seconds', 'num_tokens', 'peak_memory_gib']) AS TEXT)
        FROM stored.log_runs
    ) UNPIVOT (value FOR name IN (COLUMNS(* EXCLUDE (run_id))))
    UNION ALL
    SELECT run_id, 'settings.' || unnest(map_keys(settings)), unnest(map_values(settings)) FROM stored.log_facts
)

SELECT
    run_id,
    name,
    value,
    stated.path,
    used.run_id IS NOT NULL OR coalesce(
        -- A console prints four digits.
        name IN ('runtime_seconds', 'num_tokens') AND abs(TRY_CAST(value AS DOUBLE) / figures.figure - 1) < 1e-3, false
    ) AS is_used,
    coalesce(stated.origin, 'derived') AS origin
FROM stated
FULL JOIN used USING (run_id, name, value)
LEFT JOIN (SELECT run_id, name, TRY_CAST(value AS DOUBLE) AS figure FROM used) AS figures USING (run_id, name)
WHERE run_id IN (SELECT run_id FROM stored.log_runs)
ORDER BY run_id, name, value, stated.path, origin
