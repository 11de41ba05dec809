-- Where the wall time of a run went. One row per run with goodput records, a MaxText log, or a log that shows a restart.
-- The productive seconds and the lost seconds of all causes add up to the wall time.
SELECT
    run_id,
    run_name,
    wall_seconds,
    productive_seconds,
    100 * productive_seconds / nullif(wall_seconds, 0) AS goodput_pct, -- Productive over wall time.
    device_start_seconds,
    preparation_seconds,
    data_loading_seconds,
    first_step_extra_seconds,
    checkpoint_seconds,
    custom_seconds,
    lost_progress_seconds,
    slice_wait_seconds,
    restart_seconds,
    downtime_seconds,
    other_seconds,
    n_restarts,
    n_lost_steps,
    min_slices,
    max_slices,
    is_finished,
    basis
FROM stored.run_goodput
