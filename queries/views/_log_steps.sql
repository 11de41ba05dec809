-- The steps of trainer logs, with all that was logged about them. One row per logged step.
SELECT
    blocks.run_id,
    attempts.attempt,
    records.step_place,
    records.step,
    records.logged_at,
    records.clock_seconds,
    records.clock_tick,
    records.steps_since,
    records.seconds_since,
    records.tokens_since * facts.token_factor AS tokens_since,
    records.evaluation_seconds,
    records.token_tick,
    records.epochs_since,
    records.logged_job_rate,
    records.logged_seconds,
    records.logged_loss,
    records.logged_sample_rate,
    CASE WHEN facts.sums_memory IS NOT true THEN records.logged_memory_gib END AS logged_memory_gib,
    records.logged_batch,
    records.live_slices,
    records.logged_device_rate * sizes.rate_factor * facts.token_factor AS device_rate,
    records.logged_tflops * sizes.rate_factor AS device_tflops,
    records.logged_mfu_pct,
    sizes.step_size,
    sizes.num_gpus,
    coalesce(records.steps_since, attempts.first_interval, 1) AS steps_done,
    CASE
        WHEN facts.is_averaged THEN coalesce(records.steps_since, attempts.first_interval, 1) ELSE 1
    END AS steps_timed,
    records.step_place <= attempts.warmup_records OR coalesce(records.is_warmup, false) AS is_warmup,
    coalesce(records.step >= attempts.lost_from_step, false) AS is_lost,
    records.source_id,
    records.source_line
FROM stored.log_records AS records
INNER JOIN stored.log_blocks AS blocks ON records.block_key = blocks.block_key
INNER JOIN stored.log_facts AS facts ON blocks.run_id = facts.run_id
INNER JOIN stored.log_attempts AS attempts
    ON blocks.run_id = attempts.run_id AND records.attempt + coalesce(blocks.attempt_offset, 0) = attempts.attempt
INNER JOIN stored.log_sizes AS sizes
    ON blocks.run_id = sizes.run_id AND coalesce(records.live_slices, records.logged_batch, 0) = sizes.step_size
WHERE blocks.gives_steps AND records.record_kind = 'step'
