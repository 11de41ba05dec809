-- The fact for want of which a row of `run_metrics` has no MFU; NULL if it has one.
CASE
    WHEN mfu_pct IS NOT NULL THEN NULL
    WHEN gpu_model IS NULL THEN 'gpu_model is unknown'
    WHEN dtype IS NULL THEN 'dtype is unknown'
    WHEN peak_tflops IS NULL THEN concat('no peak FLOP/s is known for ', gpu_model, ' in ', dtype)
    WHEN model IS NULL THEN 'model is unknown'
    WHEN seq_len IS NULL THEN 'seq_len is unknown'
    WHEN method IS NULL THEN 'method is unknown'
    WHEN flops_per_token IS NULL AND (method LIKE '%lora' OR method IN ('full', 'pretrain'))
        THEN concat('the shape of ', model, ' is unknown (ingest its config.json)')
    WHEN flops_per_token IS NULL THEN concat('the FLOPs of the method ', method, ' are unknown')
    WHEN num_gpus IS NULL THEN 'num_gpus is unknown'
    ELSE 'no credible token rate is known'
END
