-- Why is one run slower than another?
-- One row per setting or fact that differs, per result, and per phase of the runs' time. Each ratio is b ÷ a.
-- param a TEXT: a run's id, its name, or the path of its folder or log
-- param b TEXT: the run to set against it
-- example: a=baseline b=candidate
-- lead: section, name, a, b, ratio, remark
-- column section: `setting`, `fact`, `result`, `time` or `gap`.
-- column name: The column, the setting or the phase.
-- column a: Its value in the first run, as text.
-- column b: Its value in the second.
-- column ratio: b ÷ a. For a setting, the factor by which matched pairs say that the change multiplies the speed.
-- column remark: What the ratio rests on, or what it means.
-- column a_value: The value of a result or a phase in the first run, as a number.
-- column b_value: The same in the second.
WITH named AS (
    SELECT 'a' AS side, min(run_id) AS run_id FROM ({{ named_runs(run=$a) }}) AS of_a HAVING count(*) = 1
    UNION ALL
    SELECT 'b', min(run_id) FROM ({{ named_runs(run=$b) }}) AS of_b HAVING count(*) = 1
),

picked AS (
    SELECT named.side, run.*
    FROM run_metrics AS run
    INNER JOIN named ON run.run_id = named.run_id
    WHERE (SELECT count(*) FROM named) = 2
),

{{ time_spent }},

names AS (
    SELECT DISTINCT kind, name
    FROM (
        SELECT 1 AS kind, unnest({{ configuration_names }}) AS name
        UNION ALL
        SELECT 2, unnest(map_keys({{ json_as_map(json=fixed_settings_json) }})) FROM picked
        UNION ALL
        SELECT 3, unnest(map_keys(settings)) FROM picked
        UNION ALL
        SELECT 4, unnest(map_keys(extra)) FROM picked
    ) AS listed
    WHERE name NOT IN ('wall_seconds', 'given')
),

differences AS (
    SELECT name, min(kind) AS kind, min(a) AS a, min(b) AS b
    FROM (
        SELECT kind, name, min(CASE WHEN side = 'a' THEN value END) AS a, min(CASE WHEN side = 'b' THEN value END) AS b
        FROM (
            SELECT kind, name, side, CASE WHEN kind = 4 THEN extra[name] ELSE {{ value_of(name=name) }} END AS value
            FROM picked
            CROSS JOIN names
        ) AS valued
        GROUP BY kind, name
    ) AS sides
    WHERE a IS DISTINCT FROM b
    GROUP BY name, kind = 4
),

-- A difference that follows from another has no cost of its own.
changes AS (
    SELECT
        *,
        CASE
            WHEN name = 'num_nodes' AND list_contains(differing, 'num_gpus') THEN 'num_gpus'
            WHEN name = 'framework_version' AND list_contains(differing, 'framework') THEN 'framework'
            WHEN name = 'git_branch' AND list_contains(differing, 'git_commit') THEN 'git_commit'
            WHEN name = 'etp_size' AND list_contains(differing, 'tp_size') THEN 'tp_size'
            WHEN {{ is_adapter_setting(name=name) }} AND list_contains(differing, 'method') THEN 'method'
            WHEN name NOT IN ('batch_size', 'global_batch_size') THEN NULL
            WHEN list_contains(differing, 'micro_batch_size') THEN 'micro_batch_size'
            WHEN name = 'global_batch_size' AND list_contains(differing, 'grad_accum') THEN 'grad_accum'
            WHEN name = 'global_batch_size' AND list_contains(differing, 'batch_size') THEN 'batch_size'
            WHEN list_contains(differing, 'num_gpus') THEN 'num_gpus'
            WHEN list_contains(differing, 'tp_size') THEN 'tp_size'
            WHEN list_contains(differing, 'pp_size') THEN 'pp_size'
            WHEN list_contains(differing, 'cp_size') THEN 'cp_size'
        END AS leader
    FROM differences
    CROSS JOIN (SELECT list(name) AS differing FROM differences WHERE kind <= 2) AS every
    WHERE kind <= 2
),

origin AS (
    SELECT * FROM picked WHERE side = 'a'
),

-- The two runs cannot be the evidence for their own gap.
left_out AS (
    SELECT config_id FROM picked WHERE side = 'b'
),

axes AS (
    SELECT name, a AS from_value FROM changes WHERE leader IS NULL
),

{{ change_effects }},

costs AS (
    SELECT changes.*, effect.ratio, effect.n_pairs, effect.nearness, effect.min_ratio, effect.max_ratio
    FROM changes
    LEFT JOIN change_effects AS effect ON changes.name = effect.name AND changes.b = effect.to_value AND effect.n_pairs > 0
),

figures AS (
    SELECT
        side,
        unnest([10, 11, 12, 13, 14, 15, 16, 17, 20, 21, 22, 23, 24, 25, 26, 27]) AS place,
        unnest([
            'tokens_per_second', 'tokens_per_second_per_gpu', 'samples_per_second', 'step_seconds', 'peak_memory_gib',
            'gpu_power_avg_watts', 'gpu_compute_avg_pct', 'mfu_pct', 'start_seconds', 'warmup_seconds', 'steady_seconds',
            'stall_seconds', 'evaluation_seconds', 'saving_seconds', 'end_seconds', 'wall_seconds'
        ]) AS name,
        unnest([
            tokens_per_second, CASE WHEN num_gpus > 1 OR has_other_gpus THEN tokens_per_second_per_gpu END,
            samples_per_second, step_seconds, peak_memory_gib, gpu_power_avg_watts, gpu_compute_avg_pct, mfu_pct,
            start_seconds, warmup_seconds, steady_seconds, stall_seconds, evaluation_seconds, saving_seconds, end_seconds,
            wall_seconds
        ]) AS value
    FROM picked
    LEFT JOIN time_spent ON picked.run_id = time_spent.run_id
    CROSS JOIN (SELECT count(*) > 0 AS has_other_gpus FROM changes WHERE name = 'num_gpus') AS counted
),

-- The speed is the best figure that both runs have on one basis.
basis AS (
    SELECT
        CASE
            WHEN count(tokens_per_second) = 2 AND count(DISTINCT tokens_basis = 'nominal') = 1 THEN 'tokens_per_second'
            WHEN count(samples_per_second) = 2 AND count(DISTINCT seq_len) <= 1 THEN 'samples_per_second'
            WHEN count(step_seconds) = 2 AND (
                SELECT count(*) FROM changes WHERE name LIKE '%batch_size' OR name IN ('seq_len', 'grad_accum', 'num_gpus')
            ) = 0 THEN 'step_seconds'
        END AS speed_name,
        count(DISTINCT tokens_basis = 'nominal') > 1 AS has_mixed_tokens,
        count(DISTINCT rate_basis) > 1 AS has_mixed_timing,
        count(DISTINCT config_id) = 1 AS are_repeats
    FROM picked
),

speeds AS (
    SELECT
        run.run_id,
        run.config_id,
        run.is_valid AND NOT run.is_excluded AND run.is_credible AS is_counted,
        CASE speed_name
            WHEN 'tokens_per_second' THEN tokens_per_second WHEN 'samples_per_second' THEN samples_per_second
            WHEN 'step_seconds' THEN 1 / nullif(step_seconds, 0)
        END AS speed
    FROM run_metrics AS run
    CROSS JOIN basis
    WHERE run.config_id IN (SELECT config_id FROM picked)
),

-- Two repeats of one configuration cannot be the evidence for their own noise.
repeat_noise AS (
    SELECT sum(squares) / nullif(sum(n_runs - 1), 0) AS variance, sum(n_runs - 1) AS freedom
    FROM (
        SELECT count(*) AS n_runs, var_samp(ln(speed)) * (count(*) - 1) AS squares
        FROM speeds
        CROSS JOIN basis
        WHERE is_counted AND speed > 0 AND NOT (are_repeats AND run_id IN (SELECT run_id FROM picked))
        GROUP BY config_id
    ) AS repeated
),

gap AS (
    SELECT
        *,
        CASE WHEN n_timed = 2 THEN {{ student_t(freedom=step_freedom) }} * sqrt(step_variance) END AS step_margin,
        {{ student_t(freedom=repeat_noise.freedom) }} * sqrt(2 * repeat_noise.variance) AS repeat_margin,
        greatest(step_margin, repeat_margin) AS margin
    FROM (
        SELECT
            min(CASE WHEN side = 'b' THEN speed END) / nullif(min(CASE WHEN side = 'a' THEN speed END), 0) AS speed_ratio,
            count(step_noise.variance) AS n_timed,
            sum(step_noise.variance) AS step_variance,
            min(step_noise.freedom) AS step_freedom
        FROM picked
        INNER JOIN speeds ON picked.run_id = speeds.run_id
        LEFT JOIN step_noise ON picked.run_id = step_noise.run_id
    ) AS compared
    CROSS JOIN repeat_noise
    CROSS JOIN basis
    CROSS JOIN (
        SELECT exp(sum(ln(ratio))) AS explained, count(*) - count(ratio) AS n_unknown, count(*) AS n_changes, min(name) AS change
        FROM costs
        WHERE leader IS NULL
    ) AS summed
),

listed AS (
    SELECT
        CASE WHEN leader IS NULL THEN 1 ELSE 2 END AS place,
        'setting' AS section,
        name,
        a,
        b,
        ratio,
        CASE
            WHEN leader IS NOT NULL THEN 'follows ' || leader
            WHEN ratio IS NULL THEN 'no other pair'
            ELSE concat(
                {{ counted(n=n_pairs, noun='pair') }},
                CASE WHEN nearness = 3 THEN ' of other models or GPUs' END,
                CASE WHEN n_pairs > 1 THEN format(', {:.2f} to {:.2f}', min_ratio, max_ratio) END
            )
        END AS remark,
        CAST(NULL AS DOUBLE) AS a_value,
        CAST(NULL AS DOUBLE) AS b_value
    FROM costs
    UNION ALL
    SELECT 3, 'fact', name, a, b, NULL, NULL, NULL, NULL FROM differences WHERE kind > 2
    UNION ALL
    SELECT 4, 'result', 'outcome', a, b, NULL, NULL, NULL, NULL
    FROM (
        SELECT
            min(CASE WHEN side = 'a' THEN coalesce(outcome_reason, outcome) END) AS a,
            min(CASE WHEN side = 'b' THEN coalesce(outcome_reason, outcome) END) AS b
        FROM picked
    ) AS outcomes
    WHERE a <> 'ran' OR b <> 'ran'
    UNION ALL
    SELECT
        place,
        CASE WHEN place < 20 THEN 'result' ELSE 'time' END,
        name,
        {{ figure(number=a_value) }},
        {{ figure(number=b_value) }},
        CASE WHEN NOT (has_mixed_tokens AND place IN (10, 11, 17)) THEN b_value / nullif(a_value, 0) END,
        CASE
            WHEN has_mixed_tokens AND place IN (10, 11, 17) THEN 'only one is counted'
            WHEN speed_name IS NULL OR name <> speed_name THEN NULL
            WHEN has_mixed_timing THEN 'only one includes its warm-up'
            WHEN margin IS NULL THEN 'the noise is unknown'
            ELSE concat(
                CASE WHEN abs(ln(speed_ratio)) > margin THEN 'beyond' ELSE 'within' END, ' the noise of ',
                CASE WHEN repeat_margin IS NULL THEN 'steps' WHEN step_margin IS NULL THEN 'repeats' ELSE 'steps and repeats' END,
                format(', ±{:.1f}%', 100 * margin)
            )
        END,
        a_value,
        b_value
    FROM (
        SELECT place, name, min(CASE WHEN side = 'a' THEN value END) AS a_value, min(CASE WHEN side = 'b' THEN value END) AS b_value
        FROM figures
        GROUP BY place, name
        HAVING count(value) > 0
    ) AS sides
    CROSS JOIN gap
    UNION ALL
    SELECT 30, 'gap', 'speed', NULL, NULL, speed_ratio, 'by ' || speed_name, NULL, NULL FROM gap WHERE speed_ratio IS NOT NULL
    UNION ALL
    SELECT 31, 'gap', 'explained', NULL, NULL, explained, 'by the pairs above', NULL, NULL FROM gap WHERE speed_ratio * explained > 0
    UNION ALL
    SELECT
        32,
        'gap',
        'unexplained',
        NULL,
        NULL,
        speed_ratio / coalesce(explained, 1),
        CASE
            WHEN n_changes = 0 THEN 'no setting differs'
            WHEN n_changes = 1 AND n_unknown = 1 THEN concat('only ', change, ' differs')
            WHEN n_unknown > 0 THEN concat({{ counted(n=n_unknown, noun='setting') }}, ' without a pair')
        END,
        NULL,
        NULL
    FROM gap
    WHERE speed_ratio IS NOT NULL
)

SELECT section, name, a, b, ratio, remark, a_value, b_value FROM listed ORDER BY place, name

-- notes
WITH picked AS (
    SELECT named.side, coalesce(run.run_name, run.run_id) AS label, run.*
    FROM run_metrics AS run
    INNER JOIN (
        SELECT 'a' AS side, run_id FROM ({{ named_runs(run=$a) }}) AS of_a
        UNION ALL
        SELECT 'b', run_id FROM ({{ named_runs(run=$b) }}) AS of_b
    ) AS named ON run.run_id = named.run_id
)

SELECT note
FROM (
    SELECT 1 AS place, concat(
        (SELECT min(label) FROM picked WHERE side = 'b'), ' (b) is ',
        format('{:.1f}%', 100 * abs(ratio - 1)), CASE WHEN ratio < 1 THEN ' slower' ELSE ' faster' END,
        ' than ', (SELECT min(label) FROM picked WHERE side = 'a'), ' (a): ',
        (SELECT min(remark) FROM answer WHERE section = 'result' AND (remark LIKE '%noise%' OR remark LIKE '%warm-up')), '.'
    ) AS note
    FROM answer
    WHERE section = 'gap' AND name = 'speed'
    UNION ALL
    SELECT 1, 'The two runs have no measure of speed in common. See what each lacks with: tunehouse explain RUN'
    FROM answer
    HAVING count(*) FILTER (WHERE section = 'gap') = 0
    UNION ALL
    SELECT 2, concat('Doubt on ', label, ': ', doubt, '.') FROM picked WHERE doubt IS NOT NULL
    UNION ALL
    SELECT DISTINCT 3, concat('There is no MFU, since ', {{ why_no_mfu }}, '.') FROM picked WHERE mfu_pct IS NULL AND is_valid
) AS notes
ORDER BY place, note

-- when empty
SELECT coalesce(mistake, 'Neither run has a result, and nothing differs.'), false
FROM (SELECT coalesce({{ naming_mistake(run=$a) }}, {{ naming_mistake(run=$b) }}) AS mistake) AS checked
