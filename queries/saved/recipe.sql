-- Which parallel layout is recommended?
-- One row per recipe and table. Recipes hold no throughput.
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param num_gpus INTEGER = NULL: only this number of GPUs
-- param seq_len INTEGER = NULL: only this sequence length
-- param dtype TEXT = NULL: only this dtype
-- param release TEXT = NULL: only the tables of this date
-- example: model=llama3.1-405b method=pretrain
-- empty: No recipe matches. Load a recipe table, or see what there is: tunehouse sql "FROM recipes"
SELECT
    model,
    method,
    gpu_model,
    dtype,
    num_gpus,
    num_nodes,
    seq_len,
    micro_batch_size,
    global_batch_size,
    tp_size,
    pp_size,
    cp_size,
    ep_size,
    vp_size,
    etp_size,
    dp_size,
    grad_accum,
    tokens_per_step,
    cuda_graphs,
    use_mcore_fsdp,
    recompute_layers,
    activation_offload_layers,
    recompute_modules,
    keep_fsdp_fp8_transpose_cache,
    use_user_buffer_registration,
    use_sharp,
    problem,
    release,
    path,
    source_line
FROM recipe_metrics
WHERE ($model IS NULL OR model = $model)
    AND ($method IS NULL OR method = $method)
    AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
    AND ($num_gpus IS NULL OR num_gpus = $num_gpus)
    AND ($seq_len IS NULL OR seq_len = $seq_len)
    AND ($dtype IS NULL OR dtype = $dtype)
    AND ($release IS NULL OR release = $release)
ORDER BY model, method, gpu_model, num_gpus, dtype, release DESC, path, source_line, recipe_id

-- notes
SELECT concat('Rests on ', count(*), ' recipes, which are advice and not measurements.')
FROM answer
HAVING count(*) > 0
