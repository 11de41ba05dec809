-- Which readings are one run. A reading is a run as one version of one file shows it. This lists what can join them.
-- needs: trainer_logs
WITH readings AS MATERIALIZED (
    SELECT
        log.* EXCLUDE (settings, extra),
        files.path,
        files.version,
        files.sha256,
        files.size_bytes,
        files.ingested_at,
        string_split(files.path, '/') AS parts,
        -- The first release stored fewer columns, and hashed its records in another way.
        log.path_key IS NULL AS is_early
    FROM stored.trainer_logs AS log
    INNER JOIN stored.sources AS files ON log.source_id = files.source_id
    WHERE log.last_chain IS NOT NULL
),

blocks AS MATERIALIZED (
    SELECT row_key, path, version, is_early, n_step_records, TRY_CAST(unnest(string_split(block_keys, ' ')) AS BIGINT) AS block_key
    FROM readings
),

-- The last links of the readings that each one continues.
links AS (
    SELECT blocks.row_key, list(DISTINCT records.chain) AS holds
    FROM stored.log_records AS records
    INNER JOIN blocks ON records.block_key = blocks.block_key
    WHERE records.chain IN (SELECT last_chain FROM readings)
    GROUP BY blocks.row_key
),

-- An early reading of a file that has grown since is known by its steps, as its hashes no longer match.
upgraded_steps AS MATERIALIZED (
    SELECT blocks.*, records.source_line, records.attempt, records.step_place, records.logged_loss,
        records.clock_seconds, records.logged_seconds, records.logged_device_rate
    FROM stored.log_records AS records
    INNER JOIN blocks ON records.block_key = blocks.block_key
    WHERE records.record_kind = 'step'
        AND blocks.path IN (SELECT path FROM readings GROUP BY path HAVING count(DISTINCT is_early) = 2)
),

twins AS (
    SELECT row_key, min(twin_key) AS twin_key
    FROM (
        SELECT early.row_key, later.row_key AS twin_key
        FROM upgraded_steps AS early
        INNER JOIN upgraded_steps AS later USING (path, attempt, step_place)
        WHERE early.is_early AND NOT later.is_early
            AND early.logged_loss IS NOT DISTINCT FROM later.logged_loss
            AND coalesce(early.clock_seconds = later.clock_seconds, true)
            AND coalesce(early.logged_seconds = later.logged_seconds, true)
            AND early.logged_device_rate IS NOT DISTINCT FROM later.logged_device_rate
        GROUP BY early.row_key, later.row_key
        HAVING count(*) = any_value(early.n_step_records)
    ) AS alike
    WHERE NOT EXISTS (
        SELECT 1
        FROM readings AS early, readings AS later
        WHERE early.row_key = alike.row_key AND later.row_key = alike.twin_key AND early.log_ending <> 'crash'
            AND (early.log_ending, early.summary_key) IS DISTINCT FROM (later.log_ending, later.summary_key)
    )
    GROUP BY row_key
)

SELECT
    row_key,
    source_id,
    coalesce(source_line, 0) AS source_line,
    path,
    version,
    sha256,
    size_bytes,
    epoch(ingested_at) AS ingested,
    log_form AS form,
    coalesce(origin, 'recorded') AS origin,
    framework,
    coalesce(shows_run, n_records > 0) AS is_evidence,
    is_only_run,
    CASE
        WHEN is_early AND log_form <> 'console' THEN regexp_replace(path, '(/checkpoint-[0-9]+)?/[^/]*$', '')
        WHEN levels_up IS NOT NULL THEN array_to_string(parts[:-2 - levels_up], '/')
    END AS folder, -- The run's folder, if the trainer wrote the file there.
    array_to_string(parts[:-2], '/') AS directory,
    regexp_replace(path, '[.](out|err|log|txt|stdout|stderr)([.](gz|zst|bz2))?$', '') AS stem,
    covers,
    part_of,
    tracker_id,
    file_job_id AS job_id,
    run_name,
    coalesce(string_split(output_keys, ' '), []) AS output_keys,
    string_split(resumed_keys, ' ')[-1] AS resumed_key,
    first_chain,
    last_chain,
    coalesce(links.holds, []) AS holds,
    twins.twin_key,
    n_records,
    n_step_records AS n_steps,
    coalesce(n_timed_records, 0) AS n_timed,
    coalesce(timed_ticks, 1000 * n_timed_records, 0) AS timed_ticks,
    coalesce(n_attempts, 1) AS n_attempts,
    coalesce(is_timed, false) OR is_early OR summary_key IS NOT NULL OR started_at IS NOT NULL
        OR (n_step_records = 0 AND log_form = 'console') AS is_timed,
    coalesce(has_clock, false) AS has_clock,
    coalesce(counts_tokens, false) AS counts_tokens,
    log_ending AS ending,
    failure_reason IS NOT NULL AS has_cause,
    coalesce(is_resumed, begins_late, false) AS is_resumed,
    CASE WHEN log_ending = 'finish' THEN runtime_seconds END AS runtime,
    TRY_CAST(split_part(summary_key, ' ', 2) AS DOUBLE) AS final_loss,
    CASE WHEN coalesce(isfinite(first_loss), true) THEN coalesce(first_loss, TRY_CAST(opening_key AS DOUBLE)) END AS first_loss,
    first_step,
    coalesce(total_steps_run, last_step) AS last_step,
    epoch(started_at) AS started,
    CASE WHEN is_utc THEN epoch(last_logged_at) END AS last_seen,
    -- What every kind of file states alike, so that a difference shows another run.
    [
        CASE WHEN replica_batch IS NULL THEN CAST(micro_batch_size AS TEXT) END,
        CAST(grad_accum AS TEXT),
        settings_json ->> 'learning_rate',
        extra_json ->> 'seed'
    ] AS signature,
    nullif(concat(seq_len, nullif(settings_json, '{}')), '') AS settings
FROM readings
LEFT JOIN links USING (row_key)
LEFT JOIN twins USING (row_key)
