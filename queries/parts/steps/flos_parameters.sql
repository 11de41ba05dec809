-- A query: for each logged run, the parameters by which Trainer's `total_flos` is 6 × parameters × tokens. They are
-- those outside the embedding, with the adapter's. A run has no row where Trainer sees other parameters than we know.
SELECT
    run_id,
    coalesce(
        parameters + coalesce(adapter, 0) + CASE WHEN contains(saved, 'lm_head') THEN embedding ELSE 0 END,
        -- Of an architecture that we cannot count.
        CASE WHEN num_parameters > 2 * embedding THEN num_parameters END
    ) - embedding AS parameters,
    -- FSDP may show Trainer one shard, and Accelerate's config can switch it on without a trace in the run's files.
    CASE
        WHEN is_fsdp THEN 'yes'
        WHEN is_deepspeed OR num_gpus = 1 OR num_replicas = 1 THEN 'no'
        -- Without sharding, a full fine-tune takes 16 bytes a parameter on each GPU.
        WHEN method NOT LIKE '%lora' AND coalesce(parameters, num_parameters) > 4e9 THEN 'yes'
        ELSE 'perhaps'
    END AS is_sharded
FROM (
    SELECT
        facts.run_id, facts.method, facts.num_gpus, facts.num_replicas, facts.num_parameters, shape.parameters,
        shape.vocab_size * shape.hidden_size AS embedding,
        facts.settings['fsdp'] IS NOT NULL AS is_fsdp,
        facts.settings['deepspeed'] IS NOT NULL OR facts.settings['zero_stage'] IS NOT NULL AS is_deepspeed,
        facts.settings['modules_to_save'] AS saved,
        coalesce(
            nullif(facts.settings['target_modules'], 'all-linear'), 'q_proj,k_proj,v_proj,o_proj,gate_proj,up_proj,down_proj'
        ) AS targets,
        shape.num_heads * shape.head_size AS queries,
        shape.num_kv_heads * shape.head_size AS keys,
        TRY_CAST(facts.settings['r'] AS DOUBLE) * shape.num_layers * list_sum(list_transform(
            string_split(targets, ','),
            lambda target: shape.hidden_size + CASE
                WHEN target IN ('k_proj', 'v_proj') THEN keys
                WHEN target IN ('qkv_proj', 'query_key_value', 'c_attn') THEN queries + 2 * keys
                WHEN target IN ('gate_proj', 'up_proj', 'down_proj') THEN shape.intermediate_size
                WHEN target = 'gate_up_proj' THEN 2 * shape.intermediate_size
                ELSE queries
            END
        )) AS adapter
    FROM (
        SELECT run.*, from_json(
            CASE WHEN known.name IS NULL THEN run.model_shape ELSE to_json(known) END,
            '{"parameters": "BIGINT", "vocab_size": "BIGINT", "hidden_size": "BIGINT", "intermediate_size": "BIGINT",
              "num_layers": "BIGINT", "num_heads": "BIGINT", "num_kv_heads": "BIGINT", "head_size": "BIGINT"}'
        ) AS shape
        FROM stored.log_facts AS run
        LEFT JOIN models AS known ON run.model = known.name
    ) AS facts
    WHERE coalesce(facts.total_flos, facts.step_flos) IS NOT NULL
        AND coalesce(facts.tp_size, 1) * coalesce(facts.cp_size, 1) = 1
        AND facts.settings['zero_stage'] IS DISTINCT FROM '3'
        -- Packed weights are no parameters, and a model that sees has more than its language model.
        AND NOT regexp_matches(
            concat(facts.model, facts.extra['quantization_config.quant_method']), 'gptq|awq|gpt-oss|llama4|gemma3-(4|12|27)b'
        )
        AND facts.extra['multimodal'] IS NULL
        -- Other tasks have no output layer of that size.
        AND coalesce(facts.extra['task_type'], 'CAUSAL_LM') = 'CAUSAL_LM'
        AND coalesce(facts.settings['stage'], '') NOT IN ('reward', 'rm')
)
