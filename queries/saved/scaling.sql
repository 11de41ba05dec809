-- How does throughput scale with the number of GPUs?
-- One row per point of a curve. Efficiency above 100 is shown and flagged, never clipped.
-- param mode TEXT = 'strong' IN (strong, weak, best): fix the samples per step, those per GPU, or nothing
-- example: model=granite-7b-base batch_size=8
-- lead: model, num_gpus, value, efficiency_pct, speedup, doubt, seq_len, batch_size, method, gpu_model
-- fixed: every setting except the GPU and node counts, and the batch per GPU (strong) or global batch (weak).
-- left out: runs that failed or are excluded, and curves of one point.
-- empty: No configuration that matches ran on two GPU counts in this mode. Try mode=weak or mode=best.
WITH points AS (
    {{ scaling_points }}
)

SELECT
    curve_id,
    mode,
    model,
    method,
    gpu_model,
    dtype,
    seq_len,
    batch_size,
    global_batch_size,
    enable_roce,
    num_gpus,
    tokens_per_second,
    base_num_gpus,
    speedup,
    efficiency_pct,
    prev_num_gpus,
    step_efficiency_pct,
    is_superlinear,
    n_runs,
    is_published,
    metric,
    value,
    tokens_basis,
    doubt,
    setup
FROM points
ORDER BY is_published, model, method, gpu_model, dtype, seq_len, smallest_batch, curve_id, num_gpus

-- notes
{{ figure_notes(num_gpus=NULL, batch_size=NULL) }}
