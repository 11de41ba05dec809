-- Steps that make `calculated` from `described`: the memory and time of each job, by arithmetic alone.
-- Memory is in GiB on the fullest GPU, and time in seconds for one pass. Every constant is a round figure.
-- param parameters COUNT = NULL: the size of a model that is not in `models`, such as 7B
-- param active_parameters COUNT = NULL: those that one token uses, if it is a mixture of experts
-- param hidden_size INTEGER = NULL ANY: its width; else that of a typical model of its size
-- param num_layers INTEGER = NULL ANY: its depth; likewise
-- param vocab_size INTEGER = NULL ANY: its vocabulary; else 128,000
sized_models AS (
    SELECT
        named.model,
        coalesce(
            CASE WHEN is_given THEN $parameters END,
            CAST(models.parameters AS DOUBLE),
            -- A measured model may state its size in its name, unless that hints at experts.
            CASE WHEN named.has_runs AND NOT regexp_matches(lower(named.model), '[0-9]x[0-9]|[0-9]e([^a-z]|$)|moe|[^a-z]a[0-9]')
                THEN 1e9 * nullif(TRY_CAST(regexp_extract(
                    lower(named.model), '(^|[^a-z0-9.])([0-9]+([.][0-9]+)?)[bg]([^a-z0-9]|$)', 2
                ) AS DOUBLE), 0)
            END
        ) AS known_size,
        CASE WHEN is_given THEN $active_parameters END AS given_active,
        active_parameters / parameters AS active_share,
        coalesce(1 - active_matmul_parameters / active_parameters, 0) AS lookup_share,
        coalesce(CASE WHEN is_given THEN $hidden_size END, hidden_size, num_heads * head_size) AS known_width,
        coalesce(CASE WHEN is_given THEN $num_layers END, num_layers) AS known_depth,
        coalesce(CASE WHEN is_given THEN $vocab_size END, vocab_size) AS known_vocabulary,
        num_heads * head_size * coalesce(num_attention_layers / num_layers, 1) AS attention_width,
        num_heads,
        num_experts,
        num_active_experts,
        sliding_window,
        num_sliding_layers / num_layers AS sliding_share
    FROM (
        SELECT *, model = $model AS is_given
        FROM (SELECT model, bool_or(outcome IS NOT NULL) AS has_runs FROM described GROUP BY model) AS listed
    ) AS named
    LEFT JOIN models ON named.model = models.name
),

-- A typical transformer has 12 × width² weights in a layer, and is 128 times as wide as it is deep. An unknown model
-- or GPU gets a stand-in, whose arithmetic only gives a shape to the curve between its own runs.
shapes AS (
    SELECT
        model, known_size, size, active, width, attention_width, num_heads, num_experts, num_active_experts, sliding_window, sliding_share,
        known_width IS NULL OR known_depth IS NULL OR known_vocabulary IS NULL AS is_shape_assumed,
        active < 0.9 * size AS has_experts,
        coalesce(known_depth, greatest(round(active / 12 / width / width), 1)) AS depth,
        least(coalesce(known_vocabulary, 128000) * width, active / 3) AS head,
        active * lookup_share AS lookup
    FROM (
        SELECT *, coalesce(known_width, sqrt(active / 12 / known_depth), cbrt(active * 128 / 12)) AS width
        FROM (
            SELECT *, least(size, coalesce(given_active, size * active_share, size)) AS active
            FROM (SELECT *, coalesce(known_size, 7e9) AS size FROM sized_models) AS stood_in
        ) AS counted
    ) AS widened
),

worded AS (
    SELECT *, lower(concat(method, ' ', model, ' ', array_to_string(traits, ' '), ' ')) AS words FROM described
),

placed AS (
    SELECT
        worded.*,
        shapes.* EXCLUDE (model),
        stated.* EXCLUDE (words),
        method LIKE '%lora' AS is_lora,
        known_size IS NOT NULL AND (method LIKE '%lora' OR method IN ('full', 'pretrain')) AS is_modelled,
        coalesce(num_nodes, CAST(ceil(num_gpus / coalesce(card.gpus_per_node, 8)) AS BIGINT)) AS nodes,
        -- A pipeline needs several passes to a step, to keep its stages busy.
        coalesce(grad_accum, CASE WHEN pp_size > 1 THEN 4 * pp_size ELSE 1 END) AS passes,
        num_gpus / tp_size / pp_size AS copies,
        micro_batch * seq_len / cp_size AS tokens,
        (size - head - lookup) * ceil(depth / pp_size) / depth / tp_size AS body,
        (head + CASE WHEN pp_size = 1 THEN lookup ELSE 0 END) / tp_size AS embeddings,
        CASE WHEN dtype = 'fp32' THEN 4e0 ELSE 2e0 END AS number_bytes,
        -- What a layer keeps of each token, in proportion to the width that its matrices put out.
        CASE WHEN is_fused THEN 2.5 ELSE 3.5 END * CASE WHEN dtype = 'fp32' THEN 2 ELSE 1 END
        * greatest(active - head - lookup, active / 4) / depth / width AS layer_bytes,
        coalesce(
            stated_precision, CASE WHEN has_deepspeed THEN 'fp32' END, usual_precision,
            CASE WHEN method = 'pretrain' THEN 'fp32' ELSE default_precision END
        ) AS optimizer_precision,
        coalesce(card.memory_gib, card.memory_gb_marketed * 1e9 / 1073741824) AS card_gib,
        -- Large products come nearer to the peak on cards that have power to spare.
        1e12 * coalesce(card.bf16_dense_tflops, card.fp16_dense_tflops, 300) * CASE
            WHEN regexp_matches(gpu_model, '^RTX-[0-9]0[0-9]0($|-Ti)') THEN 0.9
            WHEN regexp_matches(gpu_model, '^(MI[0-9]|L4|RTX-|T4)|H100-(PCIe|NVL)') THEN 0.55
            WHEN card.bf16_dense_tflops > 900 THEN 0.7
            ELSE 0.8
        END AS flops,
        -- Not every product takes the narrow type, and its scaling costs time.
        CASE dtype WHEN 'fp8' THEN 1.5 WHEN 'fp4' THEN 2 WHEN 'fp32' THEN 0.5 ELSE 1 END AS dtype_speed,
        1e9 * coalesce(card.memory_bandwidth_gb_s, 5 * coalesce(card.bf16_dense_tflops, card.fp16_dense_tflops, 300)) AS bandwidth,
        coalesce(card.bf16_dense_tflops, card.fp16_dense_tflops) IS NOT NULL AS has_peak,
        regexp_extract(coalesce(gpu_model, ''), '^(TPU|MI|Gaudi|Trainium)', 1) AS maker,
        card.gpus_per_node IS NOT NULL OR regexp_matches(coalesce(gpu_model, 'SXM'), '^(TPU|MI[0-9]|GH|H[28]0|Gaudi|Trainium)|SXM')
            AS has_fast_links
    FROM worded
    INNER JOIN shapes ON worded.model = shapes.model
    INNER JOIN ({{ job_settings(jobs=worded) }}) AS stated ON worded.words = stated.words
    LEFT JOIN accelerators AS card ON worded.gpu_model = card.name
),

-- What is neither stated nor learnt is the plainest that leaves room: no sharding, and in pretraining no checkpointing.
settled AS (
    SELECT
        *,
        coalesce(
            stated_stage,
            CASE WHEN offloads_weights THEN 3 WHEN offloads_optimizer THEN 2 END,
            CASE WHEN usual_stage = 3 OR weight_bytes < 0.6 * 1073741824 * card_gib THEN usual_stage END,
            CASE
                WHEN weight_bytes + CASE WHEN is_lora THEN 0 ELSE 14 * (body + embeddings) END < 0.4 * 1073741824 * card_gib THEN 0
                WHEN pp_size > 1 OR (tp_size * ep_size > 1 AND weight_bytes / ep_size < 0.15 * 1073741824 * card_gib) THEN 1
                ELSE 3
            END
        ) AS zero_stage,
        coalesce(
            stated_checkpointing,
            usual_checkpointing,
            CAST(method <> 'pretrain' OR layer_bytes * depth * seq_len / tp_size / cp_size > 0.6 * 1073741824 * card_gib AS TEXT)
        ) AS checkpointing,
        CASE WHEN is_lora THEN 10 * lora_rank * width * depth / tp_size / pp_size ELSE body + embeddings END AS trained,
        CASE WHEN is_hybrid THEN greatest(copies / nodes, 1) ELSE copies END AS shards,
        -- Experts that a token passes by make up the difference between all parameters and the active ones.
        1 - least((1 - active / size) / (1 - coalesce(nullif(num_active_experts / num_experts, 1), 0)), 1) * (1 - 1 / ep_size)
            AS expert_share,
        -- Beside a 16-bit weight, 32-bit state holds a copy of the weight too.
        CASE optimizer_precision WHEN '8bit' THEN moments WHEN 'bf16' THEN 2 * moments ELSE 4 * moments + 8 - 2 * number_bytes END
            AS state_bytes,
        -- Bytes a second between GPUs: PCIe, or NVLink and the network, which keep pace with the card's memory.
        CASE WHEN has_fast_links THEN bandwidth / 12 ELSE 12e9 END AS node_link,
        CASE WHEN NOT has_fast_links THEN 12e9 WHEN nodes > 1 AND gpu_model NOT LIKE 'GB%' THEN bandwidth / 25 ELSE bandwidth / 12 END
            AS job_link
    -- Quantising leaves the embeddings and the output layer as they are.
    FROM (SELECT *, coalesce(quantised_bytes, number_bytes) * body + number_bytes * embeddings AS weight_bytes FROM placed) AS weighed
),

shared_out AS (
    SELECT
        *,
        CASE WHEN zero_stage = 3 THEN 1 / shards ELSE expert_share END / 1073741824 AS of_weights,
        CASE WHEN zero_stage > 1 THEN 1 / shards ELSE expert_share END / 1073741824 AS of_gradients,
        CASE WHEN zero_stage > 0 THEN 1 / shards ELSE expert_share END / 1073741824 AS of_state,
        offloads_weights OR offloads_optimizer AS is_offloaded,
        CASE checkpointing WHEN 'true' THEN 1 WHEN 'selective' THEN 0.3e0 ELSE 0 END AS recomputed,
        -- The first stage of a pipeline holds a pass for each stage.
        ceil(depth / pp_size) * least(pp_size, passes) AS layers_held,
        tokens / tp_size / pp_size AS gpu_tokens
    FROM settled
),

terms AS (
    SELECT
        *,
        CASE WHEN offloads_weights AND zero_stage = 3 THEN 0 ELSE weight_bytes * of_weights END AS weights_gib,
        CASE
            WHEN steps_in_backward OR (is_offloaded AND zero_stage > 1) THEN 0
            WHEN method = 'pretrain' THEN 4
            ELSE number_bytes
        END * trained * of_gradients AS gradients_gib,
        CASE WHEN is_offloaded OR is_paged THEN 0 ELSE state_bytes END * trained * of_state AS state_gib,
        -- An optimizer that is not fused makes a copy of one moment, after the pass has given its memory back.
        CASE WHEN is_offloaded OR is_paged OR steps_in_backward OR optimizer_precision = '8bit' THEN 0 ELSE 2 END
        * trained * of_state AS update_gib,
        tokens / tp_size / 1073741824 * (layer_bytes + layers_held * CASE
            WHEN checkpointing = 'true' THEN CASE WHEN offloads_activations THEN 0 ELSE number_bytes * width END
            WHEN checkpointing = 'selective' THEN 0.4 * layer_bytes
            ELSE layer_bytes
        END) AS activations_gib,
        logit_bytes * tokens * head / width / tp_size / least(pp_size, passes) / 1073741824 AS logits_gib,
        -- The CUDA context, and what sharding gathers: two layers and the embeddings, with their gradients.
        1 + CASE
            WHEN zero_stage = 3 AND (copies > 1 OR offloads_weights) THEN CASE WHEN is_lora THEN 1.5 ELSE 2 END * (
                2 * (weight_bytes - number_bytes * embeddings) * expert_share * pp_size / depth + number_bytes * embeddings
            ) / 1073741824
            ELSE 0
        END AS overhead_gib,

        -- Products, attention at 60% of their speed, and the small operations between them.
        gpu_tokens * (
            (CASE WHEN is_lora THEN 4 ELSE 6 END + 2 * recomputed) * (active - lookup) / flops / dtype_speed
            * CASE WHEN has_experts THEN 1.5 ELSE 1 END
            + (6 + 2 * recomputed) * depth * coalesce(attention_width, width) / flops / 0.6
            * (seq_len - coalesce(sliding_share * power(greatest(seq_len - sliding_window, 0), 2) / seq_len, 0))
            + (CASE WHEN is_fused THEN 9 ELSE 12 END * layer_bytes * depth + 3 * logit_bytes * head / width)
            / bandwidth
        ) AS compute_seconds,
        -- Python launches the kernels of each layer and its router, and perhaps of each expert.
        (3 + recomputed) * depth / pp_size * 1e-3 * (
            CASE WHEN is_lora THEN 0.8 ELSE 0.5 END * CASE WHEN quantised_bytes IS NULL THEN 1 ELSE 1.5 END
            + CASE WHEN has_experts THEN 0.5 ELSE 0 END
            + CASE WHEN has_experts AND ep_size = 1 AND NOT groups_experts THEN 0.2 * coalesce(num_experts, 32) ELSE 0 END
        ) AS launch_seconds,
        (copies - 1) / copies / job_link * CASE
            WHEN zero_stage = 3 AND is_hybrid THEN (2 * weight_bytes + 2 * trained) * job_link / node_link
            WHEN zero_stage = 3 AND pp_size = 1 THEN (2 * weight_bytes + 2 * trained) * expert_share
            ELSE 4 * trained * expert_share / passes
        END AS traffic_seconds,
        -- Reading the weights, unpacking quantised ones, the optimizer's step, and the way to the host and back.
        ((3 + recomputed) * (weight_bytes + CASE WHEN quantised_bytes IS NULL THEN 0 ELSE 6 * body END) * expert_share
        + 40 * trained * of_state * 1073741824 / passes) / bandwidth
        + CASE WHEN is_offloaded THEN trained * of_state * 1073741824 / passes / 0.5e9 ELSE 0 END
        + CASE WHEN offloads_weights THEN weight_bytes / shards / 10e9 ELSE 0 END AS weight_seconds,
        gpu_tokens * width * number_bytes * (
            8 * depth * (tp_size - 1) / CASE WHEN tp_size > num_gpus / nodes THEN job_link / 4 ELSE node_link END
            + 2 * (pp_size - 1) / job_link
            + 2 * depth * coalesce(num_active_experts, 2) * (1 - 1 / ep_size)
            / CASE WHEN ep_size > num_gpus / nodes THEN job_link ELSE node_link END
        ) AS split_seconds
    FROM shared_out
),

-- Computing overlaps with launching and with the traffic between replicas. The pass and the update are
-- hardly held at once.
calculated AS (
    SELECT
        *,
        CASE WHEN is_modelled THEN weights_gib + gradients_gib + state_gib + overhead_gib + pass_gib END AS calculated_gib,
        gpu_tokens / pass_seconds / (1 + (pp_size - 1) / passes) AS calculated_rate,
        nullif(concat_ws(
            ' ',
            CASE WHEN stated_checkpointing IS NULL THEN 'gradient_checkpointing=' || checkpointing END,
            CASE WHEN stated_stage IS NULL AND copies > 1 THEN 'zero_stage=' || CAST(zero_stage AS TEXT) END,
            CASE WHEN stated_precision IS NULL AND NOT is_lora THEN 'optimizer_precision=' || optimizer_precision END,
            CASE WHEN is_lora AND NOT regexp_matches(words, ' (r|lora_r|lora_rank)=') THEN 'r=16' END,
            CASE WHEN is_shape_assumed THEN 'shape=typical' END
        ), '') AS assumed
    FROM (
        SELECT
            *,
            power(power(activations_gib + logits_gib, 4) + power(update_gib, 4), 0.25) AS pass_gib,
            sqrt(power(compute_seconds, 2) + power(launch_seconds + traffic_seconds, 2)) + weight_seconds + split_seconds AS pass_seconds
        FROM terms
    ) AS timed
)
