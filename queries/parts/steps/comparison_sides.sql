-- The first steps of `matched_pairs`: `sides`, the configurations with a value of $axis and the keys that a match
-- holds fixed; and `comparisons`, the values that are set against each other.
labelled AS (
    SELECT
        config_id,
        run_id,
        model,
        method,
        gpu_model,
        num_gpus,
        seq_len,
        batch_size,
        grad_accum,
        global_batch_size,
        coalesce(batch_size, micro_batch_size) AS pass_size,
        outcome,
        tokens_per_second,
        tokens_per_second_per_gpu,
        samples_per_second,
        {{ metric_value }} AS measure,
        CASE WHEN coalesce($metric, 'tokens_per_second') = 'tokens_per_second' THEN tokens_per_second_per_gpu END
            AS measure_per_gpu,
        {{ is_nominal }} AS is_nominal,
        {{ token_kind(metric=$metric) }} AS token_kind,
        tokens_basis,
        CASE WHEN coalesce($metric, '') NOT IN ('peak_memory_gib', 'runtime_seconds') THEN rate_basis END AS rate_basis,
        first_measured_at,
        doubt,
        n_runs,
        {{ value_of(name=$axis) }} AS side,
        CASE WHEN $axis = 'framework_version' AND regexp_matches(framework_version, '^v?[0-9]+([.]|$)') THEN version_key END
            AS version_key,
        CASE WHEN $by IS NULL THEN '' ELSE coalesce({{ value_of(name=$by) }}, 'unknown') END AS breakdown,
        $axis <> 'is_published' AND is_published AS is_published,
        {{ setup_columns_key }} AS setup_key,
        {{ size_key }} AS size_key,
        settings_json,
        CASE WHEN $axis <> 'enable_roce' THEN {{ network_key }} END AS network
    FROM ({{ chosen_configs(keep=[$axis, $by]) }}) AS chosen
    WHERE {{ axis_applies }}
),

-- Few configurations have settings of their own, so each map is parsed once.
settings_keys AS (
    SELECT
        settings_json,
        coalesce({{ settings_but_axis }}, '') AS settings_key,
        CASE WHEN $axis = 'method' THEN nullif(
            array_to_string(
                list_transform(
                    list_filter(map_entries(settings), lambda entry: {{ is_adapter_setting(name=entry.key) }}),
                    lambda entry: entry.key || '=' || entry.value
                ),
                chr(31)
            ),
            ''
        ) END AS adapter
    FROM (
        SELECT settings_json, {{ json_as_map(json=settings_json) }} AS settings FROM labelled GROUP BY settings_json
    ) AS maps
),

sides AS (
    SELECT
        labelled.*,
        settings_keys.settings_key,
        settings_keys.adapter,
        CASE WHEN {{ metric_is_better_high }} THEN 1 ELSE -1 END
        * coalesce(measure, measure_per_gpu, CASE WHEN $metric IS NULL THEN samples_per_second END, 0) AS merit
    FROM labelled
    INNER JOIN settings_keys ON labelled.settings_json = settings_keys.settings_json
    WHERE side IS NOT NULL
),

axis_values AS (
    SELECT
        side,
        row_number() OVER (
            ORDER BY
                side IN ('unset', 'off', 'none', 'false') DESC,
                min(version_key),
                -- Commits and branches are in the order in which they were first measured.
                min(CASE WHEN $axis IN ('framework_version', 'git_commit', 'git_branch') THEN first_measured_at END),
                try_cast(side AS DOUBLE), side
        ) AS place,
        row_number() OVER (ORDER BY count(*) FILTER (WHERE outcome = 'ran') DESC, side) = 1 AS is_most_measured,
        count(*) OVER () AS n_values
    FROM sides
    GROUP BY side
),

baselines AS (
    SELECT *
    FROM axis_values
    WHERE CASE
        WHEN $baseline IS NOT NULL THEN side = {{ as_axis_value(given=$baseline) }}
        ELSE $candidate IS NOT NULL OR n_values <= 8 OR is_most_measured
    END
),

comparisons AS (
    SELECT
        a.side AS baseline,
        b.side AS candidate,
        a.place AS baseline_place,
        b.place AS candidate_place
    FROM baselines AS a
    CROSS JOIN (SELECT * FROM axis_values WHERE $candidate IS NULL OR side = {{ as_axis_value(given=$candidate) }}) AS b
    WHERE a.place < b.place OR (a.place > b.place AND (coalesce($baseline, $candidate) IS NOT NULL OR a.n_values > 8))
)
