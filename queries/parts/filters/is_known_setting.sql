-- A condition: the arithmetic knows what $trait, written `name=value`, does to memory, if only that it does nothing.
regexp_full_match(lower($trait), concat_ws(
    '|',
    '(zero_stage|[a-z_]*(checkpointing|offload|sharding_strategy)[a-z_]*|recompute_granularity|remat_policy|fsdp|deepspeed)=.*',
    '(r|lora_[a-z]+|target_modules|quantization_bits?|load_in_[48]bit|(use_)?liger[a-z_]*|(torch_)?compile|[a-z]+_cross_entropy)=.*',
    '(dtype|framework_version|enable_roce|fast_kernels|fast_moe|vp_size|etp_size|packing|optimizer_in_bwd|learning_rate|seed)=.*',
    'optim(izer)?=(paged_)?(adamw?|sgd|lion|muon|adafactor).*|optimizer_precision=(fp32|bf16|8bit)|loss=(fused|chunked|plain)|.*=unset',
    'framework=(transformers|trl|peft|axolotl|llamafactory|ms-swift|fms-[a-z-]+|deepspeed|torchtune|litgpt|unsloth)',
    'framework=(megatron[a-z-]*|nemo[a-z-]*|automodel|torchtitan|nanotron|maxtext|llm-?foundry)'
))
