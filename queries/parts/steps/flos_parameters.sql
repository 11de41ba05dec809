-- A query: for each logged run, the parameters by which Trainer's `total_flos` is 6 × parameters × tokens. They are
-- those outside the embedding, with the adapter's. A run has no row where Trainer sees other parameters than we know.
WITH counted AS (
    SELECT
        run_id, model, method, num_gpus, num_replicas, num_parameters, model_shape, is_unsharded, wrapper, settings, total_flos, step_flos,
        -- Its name without the owner and the quantisation, in the spelling of the shipped names.
        regexp_replace(
            regexp_replace(replace(model, '_', '-'), '^.*/|(-unsloth)?(-bnb)?-[48]bit$', '', 'g'),
            '(llama|qwen|gemma)-(\d(\.\d)?)-', '\1\2-'
        ) AS plain_name
    FROM stored.log_facts
    WHERE coalesce(total_flos, step_flos) IS NOT NULL
        AND coalesce(tp_size, 1) * coalesce(cp_size, 1) = 1
        AND settings['zero_stage'] IS DISTINCT FROM '3'
        -- Packed weights are no parameters, and a model that sees or hears has more than its language model.
        AND NOT regexp_matches(
            concat(model, extra['quantization_config.quant_method']),
            'gptq|awq|gpt-oss|llama-?4|gemma-?3-(4|12|27)b|[-_]vl|vision|llava|audio|omni'
        )
        AND extra['multimodal'] IS NULL
        -- Other tasks have no output layer of that size.
        AND coalesce(extra['task_type'], 'CAUSAL_LM') = 'CAUSAL_LM'
        AND coalesce(settings['stage'], '') NOT IN ('reward', 'rm')
),

-- A tuned model keeps the words of its base's name, as `llama3-open-ko-8b` does, and has no other size.
relatives AS (
    SELECT
        named.model,
        arg_max(to_json(known), (known.name = named.model, length(known.name), known.name)) AS shape,
        bool_or(known.name = named.model) AS is_same
    FROM (SELECT DISTINCT model, plain_name FROM counted) AS named
    INNER JOIN models AS known ON known.name IN (named.model, named.plain_name) OR (
        list_has_all(string_split(named.plain_name, '-'), string_split(known.name, '-'))
        AND nullif(regexp_extract_all(known.name, '[\d.x]*\d[bm]\b'), []) = regexp_extract_all(named.plain_name, '[\d.x]*\d[bm]\b')
        AND NOT contains(named.plain_name, 'moe')
    )
    GROUP BY named.model
),

shaped AS (
    SELECT counted.*, from_json(
        CASE WHEN NOT is_same AND contains(model_shape, '"parameters"') THEN model_shape ELSE coalesce(shape, model_shape) END,
        '{"parameters": "BIGINT", "vocab_size": "BIGINT", "hidden_size": "BIGINT", "intermediate_size": "BIGINT",
          "num_layers": "BIGINT", "num_heads": "BIGINT", "num_kv_heads": "BIGINT", "head_size": "BIGINT",
          "active_matmul_parameters": "BIGINT", "has_tied_embeddings": "BOOLEAN", "num_experts": "BIGINT"}'
    ) AS size
    FROM counted
    LEFT JOIN relatives USING (model)
),

sized AS (
    SELECT
        *,
        size.vocab_size * size.hidden_size AS embedding,
        (size.active_matmul_parameters - embedding) / 2 AS half_of_layers,
        -- Learnt positions are an embedding too. Nothing else outside the matrices is as large.
        CASE
            WHEN size.has_tied_embeddings AND size.num_experts IS NULL
                AND size.parameters - size.active_matmul_parameters > 5 * size.num_layers * size.hidden_size
                THEN size.parameters - size.active_matmul_parameters - (2 * size.num_layers + 1) * size.hidden_size
            ELSE 0
        END AS positions,
        size.parameters + CASE WHEN contains(settings['modules_to_save'], 'lm_head') THEN embedding ELSE 0 END + coalesce(
            TRY_CAST(settings['r'] AS DOUBLE) * size.num_layers * list_sum(list_transform(
                string_split(coalesce(
                    nullif(settings['target_modules'], 'all-linear'), 'q_proj,k_proj,v_proj,o_proj,gate_proj,up_proj,down_proj'
                ), ','),
                lambda target: size.hidden_size + CASE
                    WHEN target IN ('k_proj', 'v_proj') THEN size.num_kv_heads * size.head_size
                    WHEN target IN ('qkv_proj', 'query_key_value', 'c_attn') THEN (size.num_heads + 2 * size.num_kv_heads) * size.head_size
                    WHEN regexp_matches(target, '^(gate|up|down)_proj|^fc[12]|4h') THEN size.intermediate_size
                    WHEN target = 'gate_up_proj' THEN 2 * size.intermediate_size
                    ELSE size.num_heads * size.head_size
                END
            )), 0
        ) AS all_parameters
    FROM shaped
)

SELECT
    run_id,
    CASE
        -- What Trainer's model states counts first, but some scripts take two weights of 4 bits for one.
        WHEN settings['modules_to_save'] IS NULL AND num_parameters > greatest(
            embedding, coalesce(0.9 * all_parameters, 0.75e9 * TRY_CAST(regexp_extract(plain_name, '([\d.]+)b\b', 1) AS DOUBLE))
        ) THEN num_parameters
        -- Some releases of Unsloth untie the output layer. Only then is the count of tokens a whole number.
        WHEN size.has_tied_embeddings AND coalesce(total_flos, step_flos) / 6 / all_parameters % 1 = 0
            THEN all_parameters + embedding
        -- Likewise, Transformers before 4.34 takes two weights of 4 bits for one.
        WHEN coalesce(total_flos, step_flos) / 6 / (all_parameters - half_of_layers - embedding) % 1 = 0
            THEN all_parameters - half_of_layers
        ELSE all_parameters
    END - embedding - positions AS parameters,
    -- FSDP may show Trainer one shard.
    coalesce(
        settings['fsdp'] <> 'false',
        (
            is_unsharded OR num_gpus = 1 OR num_replicas = 1 OR wrapper = 'unsloth'
            OR coalesce(settings['deepspeed'], settings['zero_stage']) IS NOT NULL
        ) IS NOT true
    ) AS may_be_sharded
FROM sized
