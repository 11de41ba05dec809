-- What happened in runs besides steps. One row per start, checkpoint, disruption or end.
-- column event: `start`, `run_start`, `checkpoint`, `snapshot`, `evaluation`, `restore`, `rewind`, `slice_loss`,
--   `scale_up_request`, `retry`, `slice_wait`, `slices_ready`, `scale_down`, `scale_up`, `finish`, `abort`,
--   `out_of_memory`, `host_out_of_memory` or `crash`.
-- column event_number: Orders the events of one run and source.
-- column step: The step that it names.
-- column logged_at: When, if the source gives a full date.
-- column num_slices: TPU slices alive after it, where it says.
SELECT
    blocks.run_id,
    records.record_kind AS event,
    records.record_number AS event_number,
    records.step,
    records.logged_at,
    records.live_slices AS num_slices,
    records.source_id,
    records.source_line
FROM stored.log_records AS records
INNER JOIN stored.log_blocks AS blocks ON records.block_key = blocks.block_key
WHERE blocks.gives_events AND records.record_kind <> 'step' AND blocks.run_id IN (SELECT run_id FROM stored.log_runs)
UNION ALL
SELECT run_id, event, event_number, step, logged_at, num_slices, source_id, source_line
FROM stored.goodput_events
