-- A condition: the backtest $hide, which may be NULL, keeps the measurement $run from the judgement of $job.
$hide IS NOT NULL AND coalesce($run.model = $job.model AND (
    $hide = 'model' OR $run.gpu_model IS NOT DISTINCT FROM $job.gpu_model AND (
        $hide = 'model_gpu' OR $run.method = $job.method AND CASE $hide
            WHEN 'num_gpus' THEN $run.num_gpus = $job.num_gpus
            WHEN 'seq_len' THEN $run.seq_len = $job.seq_len
            WHEN 'row' THEN $run.num_gpus = $job.num_gpus AND $run.seq_len = $job.seq_len AND $run.micro_batch = $job.micro_batch
        END
    )
), false)
