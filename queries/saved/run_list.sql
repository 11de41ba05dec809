-- Which runs are there, and how did each variant do?
-- One row per run: first those from logs and run folders, then the rows of tables; the newest first.
-- param table_rows INTEGER = 1000000000: of table rows that raise no doubt, only the fastest this many of each model,
--   method, GPU model and length
-- example: model=granite-7b-base
-- lead: name, tokens_per_second, setup, outcome, peak_memory_gib, mfu_pct, samples_per_second
-- left out: excluded runs.
-- empty: No run matches.
WITH chosen AS (
    SELECT * REPLACE (fixed_settings_json AS settings_json) FROM run_metrics
    WHERE NOT is_excluded AND {{ filters }}
),

files AS (
    SELECT
        source_id,
        path,
        ingested_at,
        -- Trainers give the files of all their runs one name, so the folder tells them apart.
        CASE
            WHEN
                min(path) OVER (PARTITION BY regexp_extract(path, '([^/]*)$', 1))
                = max(path) OVER (PARTITION BY regexp_extract(path, '([^/]*)$', 1))
                THEN regexp_extract(path, '([^/]*)$', 1)
            ELSE regexp_extract(path, '(([^/]*/)?[^/]*)$', 1)
        END AS file_name
    FROM sources
),

named AS (
    SELECT
        chosen.*,
        files.path,
        files.ingested_at,
        coalesce(chosen.run_name, files.file_name) AS short_name,
        chosen.run_id IN (SELECT run_id FROM stored.log_runs) AS is_from_log
    FROM chosen
    LEFT JOIN files ON chosen.source_id = files.source_id
),

placed AS (
    SELECT
        *,
        count(*) OVER (PARTITION BY short_name) AS n_namesakes,
        row_number() OVER (
            PARTITION BY model, method, gpu_model, seq_len, is_published
            ORDER BY tokens_per_second DESC NULLS LAST, samples_per_second DESC NULLS LAST, run_id
        ) AS place
    FROM named
)

SELECT
    CASE
        WHEN n_namesakes = 1 THEN short_name ELSE concat_ws(', line ', short_name, CAST(source_line AS TEXT))
    END AS name, -- The run's own name, else its file's; with the line, if that fits several runs.
    model,
    method,
    gpu_model,
    num_gpus,
    seq_len,
    batch_size,
    outcome,
    tokens_per_second,
    samples_per_second,
    doubt,
    is_published,
    is_from_log, -- Whether it was read from a log or a run folder, and not from a table.
    path,
    source_line,
    run_id,
    peak_memory_gib,
    mfu_pct,
    tokens_basis,
    outcome_reason,
    {{ setup_text }} AS setup -- The rest of the configuration.
FROM placed
WHERE is_from_log OR doubt IS NOT NULL OR place <= $table_rows
ORDER BY is_from_log DESC, coalesce(measured_at, ingested_at) DESC, path, source_line, run_id
