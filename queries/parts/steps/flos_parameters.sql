-- A query: for each logged run, the parameters by which Trainer's `total_flos` is 6 × parameters × tokens. They are
-- those outside the embedding, with the adapter's. A run has a row only if its files settle the count: one of
-- the counts that it may have gives a whole number of tokens, or they all lie within 2%.
WITH counted AS (
    SELECT
        run_id, model, method, num_gpus, num_replicas, num_parameters, model_shape, is_unsharded, wrapper, settings,
        [total_flos, step_flos * coalesce(last_step, 1)] AS figures,
        TRY_CAST(extra['trainable_parameters'] AS DOUBLE) AS trainable,
        -- A list of names, and not a pattern or `all-linear`.
        nullif(regexp_extract(settings['target_modules'], '^[\w,]+$'), '') AS targets,
        -- Transformers before 4.34 takes two weights of 4 bits for one. From 4.36 its state and arguments have more keys.
        (
            method = 'full' OR settings['quantization_bits'] = '8' OR wrapper = 'unsloth'
            OR TRY_CAST(string_split(
                CASE WHEN wrapper IS NULL THEN framework_version ELSE settings['transformers_version'] END, '.'
            )[:2] AS INTEGER[]) >= [4, 34]
            OR replica_batch IS NOT NULL OR extra['include_num_input_tokens_seen'] IS NOT NULL
        ) IS NOT true AS may_be_halved,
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
        bool_or(known.name IN (named.model, regexp_replace(named.plain_name, '(-(hf|instruct|chat|base))+$', ''), named.plain_name))
            AS is_same
    FROM (SELECT DISTINCT model, plain_name FROM counted) AS named
    INNER JOIN models AS known ON known.name IN (named.model, named.plain_name) OR (
        list_has_all(string_split(named.plain_name, '-'), string_split(known.name, '-'))
        AND nullif(regexp_extract_all(known.name, '[\d.x]*\d[bm]\b'), []) = regexp_extract_all(named.plain_name, '[\d.x]*\d[bm]\b')
    )
    GROUP BY named.model
),

shaped AS (
    SELECT
        counted.*,
        from_json(
            CASE WHEN contains(model_shape, '"parameters"') THEN model_shape ELSE coalesce(shape, model_shape) END,
            '{"parameters": "BIGINT", "vocab_size": "BIGINT", "hidden_size": "BIGINT", "intermediate_size": "BIGINT",
              "num_layers": "BIGINT", "num_heads": "BIGINT", "num_kv_heads": "BIGINT", "head_size": "BIGINT",
              "active_matmul_parameters": "BIGINT", "has_tied_embeddings": "BOOLEAN", "num_experts": "BIGINT"}'
        ) AS size,
        is_same OR contains(model_shape, '"parameters"') AS has_own_shape
    FROM counted
    LEFT JOIN relatives USING (model)
),

sized AS (
    SELECT
        *,
        size.vocab_size * size.hidden_size AS embedding,
        (size.num_heads + 2 * size.num_kv_heads) * size.head_size AS qkv_size,
        -- Learnt positions are an embedding too. Nothing else outside the matrices is as large.
        CASE
            WHEN size.has_tied_embeddings AND size.num_experts IS NULL
                AND size.parameters - size.active_matmul_parameters > 5 * size.num_layers * size.hidden_size
                THEN size.parameters - size.active_matmul_parameters - (2 * size.num_layers + 1) * size.hidden_size
            ELSE 0
        END AS positions,
        TRY_CAST(settings['r'] AS DOUBLE) * size.num_layers AS ranks,
        -- Inputs plus outputs of each matrix with an adapter. NULL for a name that is not known.
        list_transform(
            string_split(coalesce(targets, 'q_proj,k_proj,v_proj,o_proj,gate_proj,up_proj,down_proj'), ','),
            lambda target: size.hidden_size + CASE
                WHEN target IN ('q_proj', 'o_proj', 'out_proj', 'dense') THEN size.num_heads * size.head_size
                WHEN target IN ('k_proj', 'v_proj') THEN size.num_kv_heads * size.head_size
                WHEN target IN ('qkv_proj', 'query_key_value', 'c_attn') THEN qkv_size
                WHEN regexp_matches(target, '^(gate|up|down)_proj|^fc[12]|4h') THEN size.intermediate_size
                WHEN target = 'gate_up_proj' THEN 2 * size.intermediate_size
            END
        ) AS widths,
        size.parameters + CASE WHEN contains(settings['modules_to_save'], 'lm_head') THEN embedding ELSE 0 END AS base,
        -- Some scripts that state a count take two weights of 4 bits for one.
        settings['modules_to_save'] IS NULL AND num_parameters > coalesce(
            0.9 * size.parameters, 0.75e9 * TRY_CAST(regexp_extract(plain_name, '([\d.]+)b\b', 1) AS DOUBLE)
        ) AS is_stated
    FROM shaped
),

-- The counts that the model may have, with its adapter. `is_likely` unless only whole tokens would speak for one.
totals AS (
    SELECT run_id, num_parameters AS total, is_stated AS is_likely FROM sized
    UNION ALL
    SELECT
        run_id,
        base + adapter + head + vectors,
        -- Some releases of Unsloth untie the output layer. They run in one process, and no model that learns its positions.
        has_own_shape AND is_stated IS NOT true AND (head = 0 OR (positions = 0 AND coalesce(num_replicas, 1) = 1))
    FROM sized
    CROSS JOIN unnest(CASE
        WHEN method IN ('full', 'freeze') OR trainable > 0.9 * size.parameters THEN [0]
        WHEN trainable IS NOT NULL AND settings['modules_to_save'] IS NULL THEN [trainable]
        -- The least, the usual and the most, which are unknown without a rank.
        ELSE [
            0,
            ranks * coalesce(list_sum(widths), 0),
            ranks * coalesce(size.num_experts, 1)
            * list_sum(list_transform(widths, lambda width: coalesce(width, 3 * size.hidden_size + size.intermediate_size)))
        ][CASE WHEN targets IS NULL OR ranks IS NULL THEN 1 ELSE 2 END:]
    END) AS adapters (adapter)
    CROSS JOIN unnest([0, CASE WHEN size.has_tied_embeddings THEN embedding ELSE 0 END]) AS heads (head)
    -- A shape leaves out the biases of queries, keys and values, the norms of heads, and the biases of all layers.
    CROSS JOIN unnest([
        0, coalesce(size.num_layers * qkv_size, 0), coalesce(size.num_layers * 2 * size.head_size, 0),
        coalesce(size.num_layers * (qkv_size + size.intermediate_size + 4 * size.hidden_size) + size.hidden_size, 0)
    ]) AS small (vectors)
),

candidates AS (
    SELECT
        run_id,
        total - embeddings * embedding - positions
        - CASE WHEN is_halved THEN (size.active_matmul_parameters - embedding) / 2 ELSE 0 END AS parameters,
        is_likely,
        -- One process adds up in doubles, so the right count divides its figure, and a wrong one hardly ever does.
        list_bool_or(list_transform(
            figures, lambda flos: abs(flos / 6 / parameters / round(flos / 6 / parameters) - 1) < 1e-14
        )) AND parameters > 0
        -- Without an output layer, though, the halved count can be just half of the right one.
        AND NOT (is_halved AND size.has_tied_embeddings) AS gives_whole_tokens
    FROM totals
    INNER JOIN sized USING (run_id)
    CROSS JOIN (VALUES (false), (true)) AS weights (is_halved)
    CROSS JOIN (VALUES (1), (2)) AS copies (embeddings)
    WHERE (may_be_halved OR NOT is_halved)
        -- An adapter whose config is not here may have a copy of the embedding.
        AND (embeddings = 1 OR (settings['r'] IS NULL AND trainable BETWEEN embedding AND 0.9 * total))
),

settled AS (
    SELECT
        run_id,
        bool_or(gives_whole_tokens) AS is_proven,
        CASE
            WHEN is_proven THEN list(parameters) FILTER (WHERE gives_whole_tokens) ELSE list(parameters) FILTER (WHERE is_likely)
        END AS counts
    FROM candidates
    GROUP BY run_id
)

SELECT
    run_id,
    list_min(counts) AS parameters,
    is_proven,
    -- FSDP may show Trainer one shard.
    coalesce(
        settings['fsdp'] <> 'false',
        (
            is_proven OR is_unsharded OR num_gpus = 1 OR num_replicas = 1 OR wrapper = 'unsloth'
            OR coalesce(settings['deepspeed'], settings['zero_stage']) IS NOT NULL
        ) IS NOT true
    ) AS may_be_sharded
FROM settled
INNER JOIN counted USING (run_id)
WHERE list_count(counts) = length(counts) AND list_max(counts) <= 1.02 * list_min(counts)
