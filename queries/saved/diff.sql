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

{{ run_differences }},

origin AS (
    SELECT * FROM picked WHERE side = 'a'
),

-- The two runs cannot be the evidence for their own gap.
left_out AS (
    SELECT config_id, model FROM picked WHERE side = 'b'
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
        place,
        [
            'tokens_per_second', 'tokens_per_second_per_gpu', 'mfu_pct', 'samples_per_second', 'step_seconds', 'peak_memory_gib',
            'gpu_power_avg_watts', 'gpu_compute_avg_pct', 'start_seconds', 'warmup_seconds', 'steady_seconds', 'stall_seconds',
            'evaluation_seconds', 'saving_seconds', 'end_seconds', 'wall_seconds'
        ][place] AS name,
        [
            tokens_per_second, CASE WHEN has_other_gpus THEN tokens_per_second_per_gpu END, mfu_pct, samples_per_second,
            step_seconds, peak_memory_gib, gpu_power_avg_watts, gpu_compute_avg_pct, start_seconds, warmup_seconds, steady_seconds,
            stall_seconds, evaluation_seconds, saving_seconds, end_seconds, wall_seconds
        ][place] AS value
    FROM picked
    LEFT JOIN time_spent ON picked.run_id = time_spent.run_id
    CROSS JOIN (SELECT count(*) > 0 AS has_other_gpus FROM changes WHERE name = 'num_gpus') AS counted
    CROSS JOIN (SELECT unnest([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]) AS place) AS places
),

{{ speed_gap }},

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
        10 + place,
        CASE WHEN place <= 8 THEN 'result' ELSE 'time' END,
        name,
        {{ figure(number=a_value) }},
        {{ figure(number=b_value) }},
        CASE WHEN NOT (has_mixed_tokens AND place <= 3) THEN b_value / nullif(a_value, 0) END,
        CASE
            WHEN has_mixed_tokens AND place <= 3 THEN 'their tokens are counted differently'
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
