-- A condition on a job's `words`: its small operations are fused, by a compiler, by kernels or by its trainer.
regexp_matches(
    words,
    '(liger|compile|foak)[a-z_-]*(=true|=1)?[^a-z_=]|fast_kernels=|^pretrain '
    || '| framework=(unsloth|megatron[a-z-]*|nemo[a-z-]*|automodel|torchtitan|nanotron|maxtext|llm-?foundry) '
)
