-- Which readings are one run. A reading is a run as one version of one file shows it. This lists what can join them.
-- needs: trainer_logs
WITH readings AS MATERIALIZED (
    SELECT
        log.* EXCLUDE (settings, extra),
        files.path,
        files.sha256,
        files.size_bytes,
        files.source_id AS read_in,
        epoch(first_seen.ingested_at) AS ingested,
        epoch(files.ingested_at) AS last_read,
        coalesce(there.written_at, files.written_at, epoch(files.ingested_at)) AS written,
        there.source_id IS NOT NULL AS is_current, -- Whether this version of its file is on disk.
        string_split(files.path, '/') AS parts
    FROM stored.trainer_logs AS log
    INNER JOIN stored.sources AS first_seen ON log.source_id = first_seen.source_id
    INNER JOIN stored.sources AS files ON coalesce(log.reread_in, log.source_id) = files.source_id
    LEFT JOIN stored.run_files AS there ON files.source_id = there.source_id
    WHERE log.last_chain IS NOT NULL
),

blocks AS MATERIALIZED (
    SELECT
        row_key,
        TRY_CAST(unnest(string_split(block_keys, ' ')) AS BIGINT) AS block_key,
        log_form = 'bar' OR (log_form = 'console' AND is_timed IS NOT true) AS may_have_bar
    FROM readings
),

links AS (
    SELECT
        blocks.row_key,
        -- The last links of the readings that it continues.
        list(DISTINCT records.chain) FILTER (WHERE records.chain IN (SELECT last_chain FROM readings)) AS holds,
        -- The first steps by its progress bar, whose times are in no console's chain: each one's number and duration.
        list([coalesce(step, record_number), seconds_since]) FILTER (
            WHERE may_have_bar AND record_number < 64 AND seconds_since IS NOT NULL
        ) AS first_times
    FROM stored.log_records AS records
    INNER JOIN blocks ON records.block_key = blocks.block_key
    WHERE records.chain IN (SELECT last_chain FROM readings) OR (may_have_bar AND record_number < 64)
    GROUP BY blocks.row_key
),

earlier AS (
    SELECT log_key AS row_key, list(run_id ORDER BY run_id) AS earlier_ids, bool_or(is_latest) AS was_latest
    FROM stored.run_ids
    GROUP BY log_key
)

SELECT
    row_key,
    read_in AS source_id,
    coalesce(source_line, 0) AS source_line,
    path,
    sha256,
    size_bytes,
    ingested,
    last_read,
    written,
    is_current,
    coalesce(earlier.earlier_ids, []) AS earlier_ids, -- The runs that it was of.
    coalesce(earlier.was_latest, true) AS was_latest,
    log_form AS form,
    origin,
    framework,
    shows_run AS is_evidence,
    is_only_run,
    -- The run's folder, if the trainer wrote the file there.
    CASE WHEN levels_up IS NOT NULL AND log_form <> 'recording' THEN array_to_string(parts[:-2 - levels_up], '/') END AS folder,
    array_to_string(parts[:-2], '/') AS directory,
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
    coalesce(links.first_times, []) AS first_times,
    n_records,
    n_step_records AS n_steps,
    coalesce(n_timed_records, 0) AS n_timed,
    coalesce(timed_ticks, 0) AS timed_ticks,
    coalesce(n_attempts, 1) AS n_attempts,
    coalesce(is_timed, false) OR summary_key IS NOT NULL OR started_at IS NOT NULL
        OR (n_step_records = 0 AND log_form = 'console') AS is_timed,
    coalesce(has_clock, false) AS has_clock,
    coalesce(counts_tokens, false) AS counts_tokens,
    log_ending AS ending,
    failure_reason IS NOT NULL AS has_cause,
    coalesce(is_resumed, begins_late, false) AS is_resumed,
    CASE WHEN log_ending = 'finish' THEN runtime_seconds END AS runtime,
    TRY_CAST(split_part(summary_key, ' ', 2) AS DOUBLE) AS final_loss,
    CASE WHEN isfinite(first_loss) THEN first_loss END AS first_loss,
    first_step,
    coalesce(total_steps_run, last_step) AS last_step,
    epoch(started_at) AS started,
    coalesce(
        CASE WHEN is_utc OR log_form = 'console' THEN epoch(last_logged_at) END,
        epoch(started_at) + TRY_CAST(extra_json ->> 'wall_seconds' AS DOUBLE)
    ) AS last_seen,
    -- What every kind of file states alike, so that a difference shows another run.
    [
        CASE WHEN replica_batch IS NULL THEN CAST(micro_batch_size AS TEXT) END,
        CAST(grad_accum AS TEXT),
        settings_json ->> 'learning_rate',
        extra_json ->> 'seed'
    ] AS signature,
    num_gpus,
    method,
    -- What a console's header states beyond that. Other files may state it otherwise.
    [model, CAST(num_gpus AS TEXT), CAST(global_batch_size AS TEXT), CAST(tp_size AS TEXT), CAST(pp_size AS TEXT)] AS sizes,
    nullif(concat(seq_len, nullif(settings_json, '{}')), '') AS settings
FROM readings
LEFT JOIN links USING (row_key)
LEFT JOIN earlier USING (row_key)
