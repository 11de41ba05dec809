-- The launch and the job of each logged run.
-- needs: trainer_logs
WITH readings AS MATERIALIZED (
    SELECT
        members.run_id, members.path, members.precedence, files.source_id, log.source_line, log.is_only_run,
        log.file_job_id, log.job_id, log.cluster, log.is_utc, files.version, members.gives_steps
    FROM stored.log_members AS members
    INNER JOIN stored.trainer_logs AS log ON members.log_key = log.row_key
    INNER JOIN stored.sources AS files ON coalesce(log.reread_in, log.source_id) = files.source_id
    WHERE members.is_superseded IS NOT true
),

named AS (
    SELECT
        readings.run_id,
        arg_min(coalesce(given.job_id, readings.job_id), (given.origin IS DISTINCT FROM 'override', precedence)) AS job_id,
        arg_min(coalesce(given.cluster, readings.cluster), (given.origin IS DISTINCT FROM 'override', precedence)) AS cluster,
        -- A resumed run is of its last job.
        arg_max(readings.file_job_id, (length(readings.file_job_id), readings.file_job_id)) AS file_job_id,
        bool_or(readings.is_utc) FILTER (WHERE gives_steps) AS is_utc
    FROM readings
    LEFT JOIN stored.trainer_logs AS given
        ON readings.source_id = coalesce(given.reread_in, given.source_id) AND given.last_chain IS NULL
    GROUP BY readings.run_id
),

-- The last launch that was printed above the run.
launch_above AS (
    SELECT readings.run_id, block.launch_id
    FROM readings
    INNER JOIN stored.launch_members AS block ON readings.path = block.path
    INNER JOIN stored.sources AS files ON block.source_id = files.source_id
    WHERE files.version <= readings.version AND (block.source_line < readings.source_line OR readings.is_only_run)
    QUALIFY row_number() OVER (
        PARTITION BY readings.run_id
        ORDER BY readings.precedence, block.source_line > readings.source_line, files.version DESC, block.source_line DESC
    ) = 1
),

dumped AS (
    SELECT run_id, min(job_id) AS job_id
    FROM (
        SELECT readings.run_id, seen.job_id
        FROM stored.job_snapshots AS seen
        INNER JOIN stored.sources AS files ON seen.source_id = files.source_id
        INNER JOIN readings ON files.path = readings.path AND files.version <= readings.version
        QUALIFY files.version = max(files.version) OVER (PARTITION BY readings.run_id)
    )
    GROUP BY run_id
    HAVING count(DISTINCT job_id) = 1
),

identified AS MATERIALIZED (
    SELECT
        named.run_id,
        named.cluster,
        named.is_utc,
        coalesce(named.job_id, launch.job_id, dumped.job_id, named.file_job_id) AS job_id,
        launch_above.launch_id
    FROM named
    LEFT JOIN launch_above ON named.run_id = launch_above.run_id
    LEFT JOIN stored.launches AS launch ON launch_above.launch_id = launch.launch_id
    LEFT JOIN dumped ON named.run_id = dumped.run_id
),

-- An id that two launches share says nothing.
only_launches AS (
    SELECT run.run_id, min(launch.launch_id) AS launch_id
    FROM identified AS run
    INNER JOIN stored.launches AS launch ON run.job_id = launch.job_id
    WHERE coalesce(run.cluster = launch.cluster, true)
    GROUP BY run.run_id
    HAVING count(*) = 1
),

dated AS (
    SELECT blocks.run_id, min(records.logged_at) AS first_at, max(records.logged_at) AS last_at
    FROM stored.log_records AS records
    INNER JOIN stored.log_blocks AS blocks ON records.block_key = blocks.block_key
    WHERE blocks.run_id IN (SELECT run_id FROM identified WHERE job_id IN (SELECT known_as FROM stored.job_spans))
    GROUP BY blocks.run_id
),

-- Slurm uses its ids again, so the dates must fit too.
namesakes AS MATERIALIZED (
    SELECT
        run.run_id,
        job.*,
        greatest(epoch(job.started_at - dated.last_at), epoch(dated.first_at - job.ended_at), 0) AS seconds_apart,
        -- A log and its job may keep their times in different zones, even if neither names one.
        seconds_apart <= CASE WHEN run.is_utc AND job.time_basis = 'UTC' THEN 600 ELSE 14 * 3600 END AS is_in_time
    FROM identified AS run
    INNER JOIN stored.job_spans AS job ON run.job_id = job.known_as
    LEFT JOIN dated ON run.run_id = dated.run_id
    WHERE coalesce(run.cluster = job.cluster, true)
),

own_jobs AS (
    SELECT *
    FROM namesakes
    WHERE is_in_time
    QUALIFY count(DISTINCT row(cluster, job_number)) OVER (PARTITION BY run_id) = 1
        AND row_number() OVER (PARTITION BY run_id ORDER BY seconds_apart, attempt DESC) = 1
)

SELECT
    run.run_id,
    coalesce(run.launch_id, only_launches.launch_id) AS launch_id,
    coalesce(job.job_id, run.job_id) AS job_id,
    job.cluster,
    -- A job's end says nothing of the runs before its last.
    CASE
        WHEN job.is_last_attempt AND count(*) OVER (PARTITION BY job.cluster, job.job_id, job.job_number) = 1 THEN job.state
    END AS job_state,
    job.gpu_model,
    nullif(job.num_gpus, 0) AS num_gpus,
    job.num_nodes,
    CASE
        WHEN run.run_id IN (SELECT run_id FROM namesakes GROUP BY run_id HAVING NOT bool_or(is_in_time))
            THEN 'its dates are not those of job ' || run.job_id
    END AS problem,
    CASE
        WHEN job.num_components > 1 THEN format(
            'its job has {} components with {} GPUs in all, and no file says which it used', job.num_components, job.all_gpus
        )
    END AS why_no_gpus
FROM identified AS run
LEFT JOIN only_launches ON run.run_id = only_launches.run_id
LEFT JOIN own_jobs AS job ON run.run_id = job.run_id
