-- For a SELECT: a row of `_measured_jobs` as the job that `judged_jobs` is asked about, without `job` and `stated`.
model, job_method AS method, gpu_model, num_gpus, seq_len, CAST(micro_batch AS DOUBLE) AS micro_batch, tp_size, pp_size, cp_size,
job_ep_size AS ep_size, num_nodes, grad_accum, is_published
