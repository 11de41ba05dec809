-- The steps of runs, from trainer logs and goodput records. One row per logged step; a repeated step has two.
WITH all_steps AS (
    SELECT
        run_id,
        attempt,
        step,
        steps_timed,
        logged_at,
        logged_seconds,
        evaluation_seconds,
        logged_loss,
        coalesce(
            logged_job_rate,
            device_rate * num_gpus,
            CASE WHEN seconds_since >= 10 * clock_tick AND tokens_since >= 10 * coalesce(token_tick, 0.1)
                THEN tokens_since / nullif(seconds_since, 0) END
        ) AS job_rate,
        device_rate,
        device_tflops,
        logged_memory_gib,
        logged_batch,
        live_slices,
        num_gpus,
        is_warmup,
        is_lost,
        source_id,
        source_line
    FROM _log_steps
    UNION ALL
    SELECT
        run_id,
        attempt,
        step,
        1 AS steps_timed,
        logged_at,
        CASE WHEN is_whole THEN seconds END AS logged_seconds,
        NULL AS evaluation_seconds,
        NULL AS logged_loss,
        NULL AS job_rate,
        NULL AS device_rate,
        NULL AS device_tflops,
        NULL AS logged_memory_gib,
        NULL AS logged_batch,
        live_slices,
        num_gpus,
        step_place = 1 AS is_warmup,
        is_lost,
        source_id,
        source_line
    FROM stored.goodput_pieces
    WHERE attempt IS NOT NULL AND run_id NOT IN (SELECT run_id FROM stored.log_facts)
),

rated AS (
    SELECT
        logged.*,
        run.run_name,
        coalesce(logged.logged_batch, run.global_batch_size) AS global_batch_size,
        -- On fewer slices the batch may be smaller, and nothing says so.
        coalesce(
            logged.job_rate,
            CASE
                WHEN run.num_tokens IS NULL AND (logged.live_slices IS NULL OR logged.num_gpus = run.num_gpus)
                    THEN CAST(coalesce(logged.logged_batch, run.global_batch_size) AS DOUBLE) * run.seq_len
                    / nullif(logged.logged_seconds, 0)
            END
        ) AS tokens_per_second
    FROM all_steps AS logged
    INNER JOIN stored.log_runs AS run ON logged.run_id = run.run_id
)

SELECT
    run_id,
    run_name,
    attempt, -- 1, and one more after each restart.
    step, -- The step's number, as the trainer counts; NULL if the log does not give it.
    steps_timed AS n_steps, -- Steps that the row's figures are the mean of.
    logged_at, -- When the step ended, if the log gives a full date.
    logged_seconds AS step_seconds, -- Duration of one step.
    logged_loss AS loss, -- Training loss; it can be NaN.
    tokens_per_second, -- Tokens per second, whole job.
    coalesce(device_rate, tokens_per_second / nullif(num_gpus, 0)) AS tokens_per_second_per_gpu, -- Per accelerator that was alive at this step.
    device_tflops AS tflops_per_gpu, -- Model TFLOP/s per accelerator, as the trainer states it.
    logged_memory_gib AS memory_gib, -- Most memory that the trainer has reserved on one device.
    global_batch_size,
    live_slices AS num_slices, -- TPU slices alive at this step.
    num_gpus, -- Accelerators alive at this step.
    is_warmup, -- Whether it is one of the first after a start, which no rate counts.
    is_lost, -- Whether the run later went back to this step or before it.
    source_id,
    source_line,
    evaluation_seconds -- Time in evaluations since the row before, which `step_seconds` leaves out.
FROM rated
