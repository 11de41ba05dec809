-- What nvidia-smi measured during each logged run's steps, after the warm-up.
-- needs: gpu_samples
WITH stretches AS (
    -- One for each attempt: the GPUs idle between two.
    SELECT
        run_id,
        rates.num_gpus,
        coalesce(max(logged.logged_at) FILTER (WHERE logged.is_warmup), min(logged.logged_at)) AS steady_from,
        max(logged.logged_at) AS steady_until
    FROM _log_steps AS logged
    INNER JOIN stored.log_rates AS rates USING (run_id, step_size)
    GROUP BY run_id, rates.num_gpus, logged.attempt
),

folders AS (
    SELECT
        members.run_id,
        list(DISTINCT 'folder ' || parse_dirpath(members.path)) AS folders,
        -- `tunehouse run` samples only the GPUs of the run.
        list(parse_dirpath(members.path)) FILTER (WHERE log.log_form = 'recording') AS recordings
    FROM stored.log_members AS members
    INNER JOIN stored.trainer_logs AS log ON members.log_key = log.row_key
    WHERE members.gives_steps OR log.log_form IN ('console', 'recording')
    GROUP BY members.run_id
),

windows AS (
    SELECT stretches.*, facts.job_id, facts.run_name, facts.is_utc, folders.folders, folders.recordings
    FROM stretches
    INNER JOIN stored.log_facts AS facts USING (run_id)
    INNER JOIN folders USING (run_id)
    WHERE steady_from < steady_until
),

-- A file of samples belongs to the run that it names, else to its job, else to the logs in its folder.
samples AS (
    SELECT
        sample.*,
        files.path,
        coalesce('run ' || sample.run_name, 'job ' || sample.job_id, 'folder ' || parse_dirpath(files.path)) AS owner
    FROM stored.gpu_samples AS sample
    INNER JOIN stored.sources AS files ON sample.source_id = files.source_id
),

owners AS (
    SELECT *, unnest(['run ' || run_name, 'job ' || job_id] || folders) AS owner FROM windows
),

-- Two runs at once in one folder or job: a sample may be of either.
sole_owners AS (
    SELECT *
    FROM owners
    WHERE owner IS NOT NULL
    WINDOW in_time AS (PARTITION BY owner ORDER BY steady_from, run_id)
    QUALIFY coalesce(lead(steady_from) OVER in_time >= steady_until, true)
        AND coalesce(max(steady_until) OVER (in_time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) <= steady_from, true)
),

each_gpu AS (
    SELECT
        run.run_id,
        run.num_gpus,
        samples.path,
        samples.gpu_id,
        coalesce(list_contains(run.recordings, parse_dirpath(samples.path)), false) AS is_own,
        min(samples.gpu_model) AS gpu_model,
        avg(samples.draw_watts) AS watts,
        avg(samples.busy_pct) AS busy_pct,
        max(samples.used_memory_gib) AS memory_gib,
        max(100 * samples.used_memory_gib / nullif(samples.total_memory_gib, 0)) AS memory_pct
    FROM samples
    ASOF JOIN sole_owners AS run ON samples.owner = run.owner AND samples.sampled_at >= run.steady_from
    WHERE samples.sampled_at <= run.steady_until AND samples.is_utc = run.is_utc
    GROUP BY ALL
),

-- A node may have more GPUs than the run used. They are idle, or another job's.
busy AS (
    SELECT *
    FROM each_gpu
    WINDOW run AS (PARTITION BY run_id)
    QUALIFY is_own OR count(*) OVER run <= num_gpus OR coalesce(busy_pct >= 5, watts >= 0.5 * max(watts) OVER run, memory_gib >= 1)
),

figures AS (
    SELECT
        run_id,
        bool_and(is_own) OR count(*) <= coalesce(any_value(num_gpus), 1) AS is_own,
        count(*) AS n_busy,
        CASE WHEN count(DISTINCT gpu_model) = 1 THEN min(gpu_model) END AS gpu_model,
        nullif(avg(watts), 0) AS gpu_power_avg_watts,
        min(watts) FILTER (WHERE gpu_id IS NOT NULL) AS gpu_power_min_watts,
        max(watts) FILTER (WHERE gpu_id IS NOT NULL) AS gpu_power_max_watts,
        avg(busy_pct) AS gpu_compute_avg_pct,
        max(memory_gib) AS peak_memory_gib,
        max(memory_pct) AS gpu_memory_peak_pct
    FROM busy
    GROUP BY run_id
)

SELECT
    run_id,
    gpu_model,
    CASE WHEN is_own THEN COLUMNS('.*_(?:watts|pct|gib)$') END AS "\0", -- noqa
    CASE WHEN NOT is_own THEN format('{} GPUs of its host were at work, and no file says which are its own', n_busy) END AS problem
FROM figures
