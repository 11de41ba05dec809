-- What is stated of each run, and where. One row per run, fact, value and file.
-- For a row of a table, it has the run's configuration as it was loaded.
WITH names AS (
    SELECT unnest([{{ each_column(sql=$name) }}]) AS name
),

cells AS (
    SELECT
        run.run_id,
        names.name,
        coalesce({{ each_column(sql=CASE WHEN names.name = $name THEN CAST(run.$column AS TEXT) END) }}) AS value,
        files.path
    FROM stored.runs AS run
    CROSS JOIN names
    INNER JOIN stored.sources AS files ON run.source_id = files.source_id
    -- A row that describes a logged run is among that run's statements.
    WHERE run.row_key NOT IN (SELECT row_key FROM stored.log_rows)
)

SELECT
    run_id,
    name, -- A column of `runs`, or `settings.NAME`.
    value, -- What is stated, as text.
    path, -- The file that states it, or that the flag was given for. NULL for a derived value.
    is_used, -- Whether it is the value that the run has.
    origin -- `override`, `system`, `recorded`, `config`, `set`, `launch`, `job`, `implied`, `derived` or `table`.
FROM stored.log_run_facts
UNION ALL
SELECT run_id, name, value, path, true AS is_used, 'table' AS origin
FROM cells
WHERE value IS NOT NULL
