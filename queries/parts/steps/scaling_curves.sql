-- A query: the points of the curves that $configs make in each of the list $modes, for $metric.
-- Along a `strong` curve the samples per step are fixed; along a `weak` one, the samples per step and GPU.
-- Both hold all else fixed, but for the nodes and the split of a step into passes, where the best counts.
-- A `best` curve has the best of each count for one model, method, GPU, dtype and length.
WITH with_metric AS (
    SELECT
        *,
        {{ chosen_metric(
            has_tokens=bool_or(tokens_basis IS NOT NULL)
                OVER (PARTITION BY model, method, gpu_model, dtype, seq_len, is_published)
        ) }} AS metric -- What the curve is of.
    FROM $configs AS unmeasured
    WHERE outcome = 'ran' AND num_gpus IS NOT NULL
),

measured AS (
    SELECT
        config_id,
        model,
        method,
        gpu_model,
        dtype,
        seq_len,
        batch_size,
        global_batch_size,
        framework_version,
        is_published,
        num_gpus,
        num_nodes,
        tokens_per_second,
        CASE WHEN {{ counts_tokens(metric=metric) }} THEN n_measured ELSE n_valid END AS n_runs, -- Runs behind this point.
        metric,
        {{ metric_value(metric=metric) }} AS value, -- The point's value of the metric.
        CASE WHEN {{ metric_is_better_high }} THEN value ELSE 1 / value END AS merit,
        tokens_basis,
        {{ is_nominal(metric=metric) }} AS is_nominal,
        doubt,
        {{ setup_text }} AS setup, -- The rest of the point's configuration.
        $breakdown AS breakdown,
        coalesce(global_batch_size, batch_size) AS step_samples,
        -- A whole run's rate includes the start-up, so it is on no curve of steady rates. Nor is one that counts padding.
        CAST(to_json([
            model, method, gpu_model, dtype, CAST(seq_len AS TEXT), CAST(is_published AS TEXT), CAST(is_nominal AS TEXT)
        ]) AS TEXT) || CASE WHEN rate_basis = 'whole run' THEN ' whole run' ELSE '' END
        || CASE WHEN {{ token_kind(metric=metric) }} = 'padded' THEN ' padded' ELSE '' END AS workload,
        to_json([
            {{ setup_columns_key(axis='') }}, settings_json,
            CASE WHEN global_batch_size IS NULL THEN 'accumulation ' || coalesce(CAST(grad_accum AS TEXT), '') END
        ]) AS the_rest,
        {{ network_key }} AS own_network
    FROM with_metric
),

families AS (
    SELECT
        measured.* EXCLUDE (workload, the_rest, own_network),
        modes.mode, -- `strong`, `weak` or `best`.
        md5(CASE modes.mode
            WHEN 'strong' THEN concat_ws('/', 'strong', workload, the_rest, CAST(step_samples AS TEXT))
            WHEN 'weak' THEN concat_ws(
                '/', 'weak', workload, the_rest, CAST(CAST(floor(step_samples * 1e6 / num_gpus) AS BIGINT) AS TEXT)
            )
            ELSE concat_ws('/', 'best', workload)
        END) AS family,
        -- RoCE has no effect on one node, so such a point belongs to the curves with and without it.
        CASE WHEN modes.mode <> 'best' THEN own_network END AS network
    FROM measured
    CROSS JOIN (SELECT unnest($modes) AS mode) AS modes
    WHERE value IS NOT NULL AND (modes.mode = 'best' OR step_samples IS NOT NULL)
),

networks AS (
    SELECT DISTINCT family, network FROM families WHERE network IS NOT NULL
),

candidates AS (
    SELECT
        families.* EXCLUDE (family, network),
        substr(md5(concat_ws('/', families.family, networks.network)), 1, 12)
            AS curve_id, -- The same for all points of a curve.
        CASE networks.network
            WHEN 'true' THEN true WHEN 'false' THEN false
        END AS enable_roce, -- Whether the curve's points on several nodes had RoCE.
        -- Perfect scaling leaves the MFU and the energy of a token as they are, and so a step that grows with the GPUs.
        CASE
            WHEN metric IN ('tokens_per_joule', 'mfu_pct') OR (metric = 'step_seconds' AND mode = 'weak') THEN merit
            ELSE merit / num_gpus
        END AS merit_per_gpu,
        row_number() OVER (
            PARTITION BY families.family, networks.network, num_gpus ORDER BY merit DESC, config_id
        ) AS place
    FROM families
    LEFT JOIN networks ON families.family = networks.family
    WHERE families.network IS NULL OR families.network = networks.network
),

curve_points AS (
    SELECT
        * EXCLUDE (place),
        count(*) OVER (PARTITION BY curve_id) AS n_points, -- Points on the curve.
        first_value(num_gpus) OVER curve AS base_num_gpus, -- The smallest count that ran.
        merit / first_value(merit) OVER curve AS speedup, -- How many times better it is than that count.
        100 * merit_per_gpu / first_value(merit_per_gpu) OVER curve AS efficiency_pct, -- Speedup over that of perfect scaling.
        lag(num_gpus) OVER curve AS prev_num_gpus, -- The next smaller count that ran.
        lag(num_nodes) OVER curve AS prev_num_nodes, -- Its nodes.
        merit / lag(merit) OVER curve AS step_speedup, -- Speedup from that point.
        100 * merit_per_gpu / lag(merit_per_gpu) OVER curve AS step_efficiency_pct -- Efficiency from that point.
    FROM candidates
    WHERE place = 1
    WINDOW curve AS (PARTITION BY curve_id ORDER BY num_gpus)
)

SELECT
    *,
    efficiency_pct > 100.0000001 AS is_superlinear -- Efficiency is above 100.
FROM curve_points
WHERE n_points > 1
