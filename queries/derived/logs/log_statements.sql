-- All that is said of each logged run, in the order in which it counts. One row per run and file, flag, launch or job.
-- needs: trainer_logs
WITH readings AS (
    SELECT members.run_id, members.path, members.precedence, members.is_latest, log.* EXCLUDE (settings, extra)
    FROM stored.log_members AS members
    INNER JOIN stored.trainer_logs AS log ON members.log_key = log.row_key
    WHERE members.is_superseded IS NOT true
),

flags AS (
    SELECT readings.run_id, readings.path, readings.precedence, readings.is_latest, given.* EXCLUDE (settings, extra)
    FROM readings
    INNER JOIN stored.trainer_logs AS given
        ON coalesce(readings.reread_in, readings.source_id) = coalesce(given.reread_in, given.source_id)
    WHERE given.last_chain IS NULL
    -- A flag for a folder is given for each of its files.
    QUALIFY row_number() OVER (PARTITION BY readings.run_id, given.origin, given.first_chain ORDER BY precedence) = 1
),

table_rows AS (
    SELECT members.run_id, 'table' AS origin, files.path, described.* EXCLUDE (run_id, settings, extra, log_key)
    FROM stored.log_rows AS described
    INNER JOIN stored.log_members AS members ON described.log_key = members.log_key
    INNER JOIN stored.sources AS files ON described.source_id = files.source_id
),

launches AS (
    SELECT
        run.run_id,
        'launch' AS origin,
        files.path,
        launch.* EXCLUDE (launch_id, job_id, job_name, gpus_per_node, learning_rate, num_ranks_seen, source_id, source_line)
            REPLACE ('its launch: ' || launch.problem AS problem)
    FROM stored.log_jobs AS run
    INNER JOIN stored.launches AS launch ON run.launch_id = launch.launch_id
    LEFT JOIN stored.sources AS files ON launch.source_id = files.source_id
),

job_files AS (
    SELECT job.job_id, max(files.path) AS path
    FROM stored.jobs AS job
    INNER JOIN stored.sources AS files ON job.source_id = files.source_id
    GROUP BY job.job_id
),

jobs AS (
    SELECT run_id, 'job' AS origin, path, job_id, cluster, gpu_model, num_gpus, num_nodes, problem
    FROM stored.log_jobs
    LEFT JOIN job_files USING (job_id)
    WHERE job_id IS NOT NULL
),

said AS (
    SELECT * FROM readings
    UNION ALL BY NAME
    SELECT * FROM flags
    UNION ALL BY NAME
    SELECT * FROM table_rows
    UNION ALL BY NAME
    SELECT * FROM launches
    UNION ALL BY NAME
    SELECT * FROM jobs
)

SELECT
    * EXCLUDE (
        settings_json, extra_json, precedence, is_latest, row_key, source_id, source_line, log_ending, log_form,
        first_chain, last_chain, block_keys, n_records, n_step_records, n_timed_records, has_clock, is_utc, is_only_run,
        warmup_records, is_averaged, opening_key, summary_key, logs_totals, path_key, shows_run, levels_up, covers,
        part_of, tracker_id, output_keys, resumed_keys, shape_name, started_at, last_logged_at, first_loss, first_step, last_step,
        n_attempts, is_timed, timed_ticks, counts_tokens, begins_late, is_deleted, has_caught_oom, reread_in
    ) REPLACE (coalesce(measured_at, started_at) AS measured_at),
    nullif(settings_json, '{}') AS settings,
    nullif(extra_json, '{}') AS extra,
    row_number() OVER (
        PARTITION BY run_id
        ORDER BY
            list_position(['override', 'system', 'recorded', 'config', 'set', 'table', 'launch', 'job', 'implied'], origin),
            precedence
    ) AS precedence
FROM said
