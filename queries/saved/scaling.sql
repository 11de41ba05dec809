-- How does throughput scale with the number of GPUs?
-- One row per point of a curve. Efficiency above 100 is shown and flagged, never clipped.
-- param mode TEXT = 'strong' IN (strong, weak, best): fix the samples per step, those per GPU, or nothing
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param seq_len INTEGER = NULL: only this sequence length
-- param batch_size INTEGER = NULL: only curves with a point at this batch size
-- param num_gpus INTEGER = NULL: only curves with a point at this number of GPUs
-- param dtype TEXT = NULL: only this dtype
-- example: model=granite-7b-base batch_size=8
-- fixed: in strong and weak mode, all but the GPUs, the nodes and what the mode lets follow them.
-- left out: runs that failed or are excluded, and curves of one point.
-- empty: No configuration that matches ran on two GPU counts in this mode. Try mode=weak or mode=best.
WITH points AS (
    SELECT
        *,
        bool_or($batch_size IS NULL OR batch_size = $batch_size) OVER (PARTITION BY curve_id) AS has_batch,
        bool_or($num_gpus IS NULL OR num_gpus = $num_gpus) OVER (PARTITION BY curve_id) AS has_count,
        min(coalesce(batch_size, global_batch_size)) OVER (PARTITION BY curve_id) AS smallest_batch
    FROM scaling
    WHERE mode = $mode
        AND ($model IS NULL OR model = $model)
        AND ($method IS NULL OR method = $method)
        AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
        AND ($seq_len IS NULL OR seq_len = $seq_len)
        AND ($dtype IS NULL OR dtype = $dtype)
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
    n_runs
FROM points
WHERE has_batch AND has_count
ORDER BY model, method, gpu_model, dtype, seq_len, smallest_batch, curve_id, num_gpus
