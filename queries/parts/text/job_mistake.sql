-- An expression: why the parameters of `predict` describe no job, or NULL.
CASE
    WHEN least($num_gpus, $seq_len, $batch_size, $tp_size, $pp_size, $cp_size, $ep_size, $num_nodes, $grad_accum) < 1
        THEN 'The GPUs, nodes, length, batch, accumulation and degrees must each be at least 1.'
    WHEN $num_gpus % (1e0 * $tp_size * $pp_size * $cp_size) <> 0 THEN 'num_gpus must divide by tp_size × pp_size × cp_size.'
    WHEN $num_gpus % $ep_size <> 0 THEN 'num_gpus must divide by ep_size.'
    WHEN $num_gpus % $num_nodes <> 0 THEN 'num_gpus must divide by num_nodes.'
    WHEN $batch_size % ($num_gpus / $tp_size / $pp_size / $cp_size) <> 0 THEN concat(
        'batch_size counts the samples of a pass over all GPUs, so it must divide by the ',
        CAST($num_gpus / $tp_size / $pp_size / $cp_size AS BIGINT), ' replicas.'
    )
    ELSE coalesce({{ setting_mistake }}, (
        SELECT min(CASE
            WHEN num_heads % $tp_size <> 0 THEN concat('The ', num_heads, ' attention heads of ', name, ' do not divide by tp_size.')
            WHEN $ep_size > 1 AND num_experts IS NULL AND active_parameters = parameters
                THEN concat(name, ' has no experts for ep_size to divide.')
            WHEN num_experts % $ep_size <> 0 THEN concat('The ', num_experts, ' experts of ', name, ' do not divide by ep_size.')
            WHEN num_layers < $pp_size THEN concat('The ', num_layers, ' layers of ', name, ' are fewer than pp_size.')
        END)
        FROM models
        WHERE name = $model
    ))
END
