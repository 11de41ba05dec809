-- Which parallel layout is recommended?
-- One row per recipe and table. Recipes hold no throughput.
-- example: model=llama3.1-405b method=pretrain
-- lead: model, method, gpu_model, num_gpus, tp_size, pp_size, cp_size, ep_size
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
WHERE {{ recipe_filters }}
ORDER BY model, method, gpu_model, num_gpus, dtype, release DESC, path, source_line, recipe_id

-- notes
SELECT concat('Based on ', count(*), ' recipes, which are advice and not measurements.')
FROM answer
HAVING count(*) > 0
