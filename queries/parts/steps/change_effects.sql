-- Steps after `origin`, a run, and `axes`, which has the `name` and the `from_value` of some of its columns and
-- settings. `change_effects` says what matched pairs show of each change to another value.
-- The run is not paired with the configurations of `left_out`.
-- The batch is told by `micro_batch_size` and `grad_accum` alone, so that the effects of several changes multiply.
named_models AS (
    SELECT coalesce(model, '') AS named_model FROM origin
    UNION
    SELECT coalesce(model, '') FROM left_out
    UNION
    -- Other models only fill gaps, so they count up to 100,000 configurations, the least measured first.
    SELECT coalesce(model, '')
    FROM (
        SELECT model, sum(n_configs) OVER (ORDER BY n_configs, model) AS n_so_far
        FROM (SELECT model, count(*) AS n_configs FROM configs GROUP BY model) AS counted
    ) AS summed
    WHERE n_so_far <= 100000
),

pairable AS (
    SELECT * FROM configs WHERE coalesce(model, '') IN (SELECT named_model FROM named_models)
),

along_axes AS (
    SELECT
        axes.name,
        axes.from_value,
        {{ value_of(name=axes.name) }} AS side,
        concat_ws(
            chr(31),
            {{ setup_key(axis=axes.name) }},
            CASE WHEN axes.name <> 'seq_len' THEN 'seq_len=' || CAST(seq_len AS TEXT) END,
            CASE WHEN axes.name <> 'num_gpus' THEN 'num_gpus=' || CAST(num_gpus AS TEXT) END,
            CASE WHEN axes.name NOT IN ('num_gpus', 'num_nodes') THEN 'num_nodes=' || CAST(num_nodes AS TEXT) END,
            CASE WHEN axes.name NOT IN ('num_gpus', 'num_nodes', 'enable_roce') THEN {{ network_key }} END,
            CASE WHEN axes.name <> 'grad_accum' THEN 'grad_accum=' || CAST(grad_accum AS TEXT) END,
            CASE WHEN axes.name NOT IN ('micro_batch_size', 'batch_size', 'global_batch_size') THEN coalesce(
                'micro_batch_size=' || CAST(micro_batch_size AS TEXT),
                'batch_size=' || CAST(batch_size AS TEXT),
                'global_batch_size=' || CAST(global_batch_size AS TEXT)
            ) END
        ) AS pair_key,
        config_id,
        model,
        gpu_model,
        outcome,
        tokens_per_second,
        tokens_basis,
        samples_per_second,
        step_seconds,
        peak_memory_gib
    FROM pairable
    CROSS JOIN (SELECT DISTINCT axes.* FROM axes CROSS JOIN pairable WHERE {{ value_of(name=axes.name) }} <> from_value) AS axes
    -- A failure counts only beside the run itself.
    WHERE outcome = 'ran' OR axes.name = 'model' OR model IS NOT DISTINCT FROM (SELECT min(model) FROM origin)
),

changed_pairs AS (
    SELECT
        before.name,
        after.side AS to_value,
        before.config_id = origin.config_id AS is_own,
        coalesce(before.model = origin.model AND before.gpu_model IS NOT DISTINCT FROM origin.gpu_model, false) AS is_close,
        after.outcome,
        after.peak_memory_gib / before.peak_memory_gib AS memory_ratio,
        CASE
            WHEN {{ token_kind(basis=before.tokens_basis) }} = {{ token_kind(basis=after.tokens_basis) }}
                THEN after.tokens_per_second / before.tokens_per_second
            WHEN before.name <> 'seq_len' THEN coalesce(
                after.samples_per_second / before.samples_per_second,
                CASE WHEN before.name NOT IN ('micro_batch_size', 'batch_size', 'global_batch_size', 'grad_accum', 'num_gpus')
                    THEN before.step_seconds / after.step_seconds
                END
            )
        END AS ratio
    FROM (SELECT * FROM along_axes WHERE side = from_value AND outcome = 'ran') AS before
    INNER JOIN (SELECT * FROM along_axes WHERE side <> from_value) AS after
        ON before.name = after.name AND before.pair_key = after.pair_key
    CROSS JOIN origin
    WHERE NOT (before.config_id = origin.config_id AND after.config_id IN (SELECT config_id FROM left_out))
),

-- The run's own configuration says most about it, and then those of its model and GPU.
change_effects AS (
    SELECT
        name,
        to_value,
        min(nearness) AS nearness,
        count(ratio) AS n_pairs,
        count(*) FILTER (WHERE ratio > 1) AS n_faster,
        exp(median(ln(ratio))) AS ratio,
        min(ratio) AS min_ratio,
        max(ratio) AS max_ratio,
        max(memory_ratio) AS memory_ratio,
        bool_or(outcome <> 'ran') AS has_failed
    FROM (
        SELECT *, min(nearness) OVER (PARTITION BY name, to_value) AS best_nearness
        FROM (
            SELECT *, CASE WHEN is_own THEN 1 WHEN is_close THEN 2 ELSE 3 END AS nearness
            FROM changed_pairs
            WHERE ratio > 0 OR (is_own AND outcome <> 'ran')
        ) AS placed
    ) AS ranked
    WHERE nearness = best_nearness
    GROUP BY name, to_value
)
