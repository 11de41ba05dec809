-- What a configuration can differ in. One row per column and per key of settings.
SELECT unnest([
    'model', 'method', 'gpu_model', 'num_gpus', 'num_nodes', 'seq_len', 'batch_size', 'micro_batch_size',
    'grad_accum', 'global_batch_size', 'dtype', 'framework', 'framework_version', 'enable_roce', 'fast_kernels',
    'fast_moe', 'tp_size', 'pp_size', 'cp_size', 'ep_size', 'vp_size', 'etp_size', 'is_published'
]) AS axis
UNION
SELECT unnest(json_keys(settings_json)) AS axis
FROM (SELECT DISTINCT settings_json FROM _runs) AS distinct_settings
