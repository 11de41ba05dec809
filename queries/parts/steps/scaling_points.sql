-- A query: the points of the scaling curves of $mode that match the filters.
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param seq_len INTEGER = NULL: only this sequence length
-- param batch_size INTEGER = NULL: only curves with a point at this batch size
-- param num_gpus INTEGER = NULL: only curves with a point at this number of GPUs
-- param dtype TEXT = NULL: only this dtype
-- param is_published BOOLEAN = NULL: only published results (true), or only your own (false)
-- default by: CAST(NULL AS TEXT)
SELECT *
FROM (
    SELECT
        *,
        $batch_size IS NULL OR bool_or(batch_size = $batch_size) OVER (PARTITION BY curve_id) AS has_batch,
        $num_gpus IS NULL OR bool_or(num_gpus = $num_gpus) OVER (PARTITION BY curve_id) AS has_count,
        min(coalesce(batch_size, global_batch_size)) OVER (PARTITION BY curve_id) AS smallest_batch
    FROM (
        {{ scaling_curves(
            configs=({{ chosen_configs(num_gpus=NULL, batch_size=NULL, keep=[$by]) }}),
            modes=[$mode],
            breakdown=CASE WHEN $by IS NOT NULL THEN {{ value_of(name=$by) }} END
        ) }}
    ) AS curves
) AS marked
WHERE has_batch AND has_count
