-- A text: the GPUs, length and batch of the job $run.
concat(
    $run.num_gpus, ' GPUs, length ', $run.seq_len, ', batch ',
    CAST(round($run.micro_batch * $run.num_gpus / $run.tp_size / $run.pp_size / $run.cp_size) AS BIGINT)
)
