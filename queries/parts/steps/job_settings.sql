-- A query: what the memory and speed of a job depend on, read from its `words`: method, model and settings, in lower case.
-- One row per text of $jobs. A `stated_` column is NULL where the job does not say.
SELECT
    words,
    coalesce(nullif(regexp_extract(words, ' dtype=[^ ]*(fp8|fp4|fp16|fp32|tf32)', 1), ''), 'bf16') AS dtype,
    CASE
        WHEN regexp_matches(words, ' zero_stage=[0-3] ') THEN CAST(regexp_extract(words, ' zero_stage=([0-3])', 1) AS BIGINT)
        WHEN regexp_matches(words, 'shard_grad_op') THEN 2
        WHEN regexp_matches(words, '(full|hybrid)_shard|fsdp=true') THEN 3
        WHEN regexp_matches(words, 'no_shard|=ddp ') THEN 0
    END AS stated_stage,
    CASE
        WHEN regexp_matches(words, '(checkpointing|recompute_granularity|remat_policy)=(false|0|no|off|none) ') THEN 'false'
        WHEN regexp_matches(words, '(checkpointing|recompute_granularity|remat_policy)=(true|1|yes|on|full|unsloth) ') THEN 'true'
        WHEN regexp_matches(words, '(checkpointing|recompute_granularity|remat_policy)=') THEN 'selective'
    END AS stated_checkpointing,
    CASE
        WHEN regexp_matches(words, ' optim(izer)?(_precision)?=[^ ]*([48]_?bit|adafactor)') THEN '8bit'
        WHEN regexp_matches(words, ' optim(izer)?(_precision)?=[^ ]*bf16') THEN 'bf16'
        WHEN regexp_matches(words, ' optim(izer)?(_precision)?=[^ ]*(fp32|32bit)| deepspeed=true') THEN 'fp32'
    END AS stated_precision,
    -- These trainers load the model in 16 bits, and PyTorch keeps Adam's moments in the weights' type.
    CASE WHEN regexp_matches(words, ' framework=(torchtune|litgpt|fms-hf-tuning|unsloth) ') THEN 'bf16' ELSE 'fp32' END
        AS default_precision,
    -- A ZeRO stage under Transformers is DeepSpeed's, which keeps 32 bits whatever the weights have.
    regexp_matches(words, ' framework=(transformers|trl|llamafactory|axolotl|ms-swift) .*zero_stage=[123] ') AS has_deepspeed,
    CASE WHEN regexp_matches(words, ' optim(izer)?=[^ ]*(sgd|lion|muon)') THEN 1 ELSE 2 END AS moments,
    regexp_matches(words, ' optim(izer)?=[^ ]*paged') AS is_paged,
    regexp_matches(words, '[ =]opt(imizer)?_in_bwd(=true|=1)? ') AS steps_in_backward,
    -- Bytes of a frozen weight, with its share of the scales.
    CASE
        WHEN NOT regexp_matches(words, '^[^ ]*lora ') THEN NULL
        WHEN regexp_matches(words, '(in_8_?bit=(true|1)|quantization_bits?=8|quantization=int8) ') THEN 1.02e0
        WHEN regexp_matches(words, '^q-?lora|(^|[^a-z])(auto)?(gptq|awq|nf4)|[^_]bnb[^_]|4_?bit=(true|1)|-4bit|quantization_bits?=4')
            THEN 0.53e0
    END AS quantised_bytes,
    coalesce(TRY_CAST(regexp_extract(words, ' (r|lora_r|lora_rank)=([0-9]+)', 2) AS DOUBLE), 16) AS lora_rank,
    contains(words, 'hybrid_shard') AS is_hybrid,
    -- FSDP has one switch, which moves weights, gradients and optimizer. DeepSpeed has one for the weights alone.
    regexp_matches(words, ' (cpu_|fsdp_|fsdp_cpu_)?offload(_params?)?=(true|1|cpu|nvme) | fsdp=[^ ]*offload') AS offloads_weights,
    regexp_matches(words, ' (offload_optimizer|optimizer_(cpu_)?offload)=(true|1|cpu|nvme) ') AS offloads_optimizer,
    regexp_matches(words, 'activation_(cpu)?offload(ing)?=(true|1) |act_to_cpu|checkpointing=unsloth| framework=unsloth ')
        AS offloads_activations,
    {{ is_fused }} AS is_fused,
    -- Bytes for each logit. Transformers keeps them in 16 and 32 bits, with their softmax and its gradient. torchtune
    -- keeps the first, and takes the rest in eight chunks. Liger and Unsloth make one chunk of them at a time.
    CASE
        WHEN regexp_matches(words, 'liger[a-z_]*(=true|=1)?[^a-z_=]|(cut|linear)_cross_entropy=true|[ =]unsloth |loss=fused') THEN 0.5e0
        WHEN regexp_matches(words, 'chunked[a-z_]*(=true|=1)? | framework=torchtune ') THEN 3.5e0
        WHEN {{ is_fused }} THEN 6e0
        ELSE 14e0
    END AS logit_bytes,
    -- Transformers loops over the experts in Python, unless a kernel takes them together.
    regexp_matches(words, 'scattermoe|fast_moe=|grouped|megablocks') OR {{ is_fused }} AS groups_experts
FROM (SELECT DISTINCT words FROM $jobs) AS texts
