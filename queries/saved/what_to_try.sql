-- What would make this run faster?
-- One row per change that matched pairs, the run's own pauses or the planner say is faster and still fits.
-- param run TEXT: a run's id, its name, or the path of its folder or log
-- param min_gain_pct DOUBLE = 3: a change must gain at least this much
-- param top INTEGER = 5: at most this many changes
-- example: run=baseline
-- lead: change, gain_pct, basis, command
-- fixed: the model, the method, the length and the GPUs.
-- left out: changes that are not known to fit, and those that more than a fifth of their pairs show to be slower.
-- column name: The column or the setting to change.
-- column to_value: Its new value.
WITH origin AS (
    SELECT * FROM run_metrics
    WHERE is_valid AND run_id IN (SELECT min(run_id) FROM ({{ named_runs }}) AS named HAVING count(*) = 1)
),

picked AS (
    SELECT run_id FROM origin
),

{{ time_spent }},

left_out AS (
    SELECT config_id, model FROM origin WHERE false
),

-- What changes the job itself, or what is learnt, is no way to make it faster.
axes AS (
    SELECT name, {{ value_of(name=name) }} AS from_value
    FROM (
        SELECT unnest([
            'micro_batch_size', 'dtype', 'framework_version', 'enable_roce', 'fast_kernels', 'fast_moe', 'tp_size', 'pp_size',
            'cp_size', 'ep_size', 'vp_size'
        ]) AS name
        UNION
        SELECT unnest(map_keys({{ json_as_map(json=settings_json) }})) FROM (SELECT DISTINCT settings_json FROM configs) AS kinds
    ) AS names
    CROSS JOIN origin
    WHERE regexp_full_match(name, '[a-z0-9_]+') AND NOT {{ is_adapter_setting(name=name) }}
        AND NOT regexp_matches(name, '^(unnamed_run|stage|site|cluster|data|hidden_|vocab_|num_[a-z_]*(layers|heads|params|epochs))')
),

{{ change_effects }},

measured AS (
    {{ relevant_jobs(model=(SELECT coalesce(min(model), '') FROM origin)) }}
),

own_job AS (
    SELECT {{ job_columns }}, traits FROM measured WHERE config_id IN (SELECT config_id FROM origin)
),

-- The first is the run as it is.
changes AS (
    SELECT *, row_number() OVER (ORDER BY name, to_value) AS job
    FROM (
        SELECT '' AS name, '' AS to_value FROM origin
        UNION
        SELECT name, to_value FROM change_effects WHERE ratio >= 1 + $min_gain_pct / 100 AND n_faster >= 0.8 * n_pairs
        UNION
        SELECT 'micro_batch_size', CAST(micro_batch_size * factor AS TEXT)
        FROM origin
        CROSS JOIN (SELECT unnest([2, 4, 8]) AS factor) AS factors
        UNION
        SELECT name, 'false' FROM axes WHERE regexp_matches(name, 'checkpointing$') AND from_value = 'true'
        UNION
        SELECT name, CAST(CAST(TRY_CAST(from_value AS BIGINT) / 2 AS BIGINT) AS TEXT)
        FROM axes
        WHERE name IN ('tp_size', 'pp_size') AND TRY_CAST(from_value AS BIGINT) % 2 = 0
    ) AS listed
    WHERE to_value <> 'unset' AND regexp_full_match(to_value, '[A-Za-z0-9_.+-]*')
),

asked AS (
    SELECT
        job, model, method, gpu_model, num_gpus, seq_len, num_nodes, grad_accum, is_published,
        CASE WHEN name = 'micro_batch_size' THEN TRY_CAST(to_value AS DOUBLE) ELSE micro_batch END AS micro_batch,
        CASE WHEN name = 'tp_size' THEN TRY_CAST(to_value AS BIGINT) ELSE tp_size END AS tp_size,
        CASE WHEN name = 'pp_size' THEN TRY_CAST(to_value AS BIGINT) ELSE pp_size END AS pp_size,
        CASE WHEN name = 'cp_size' THEN TRY_CAST(to_value AS BIGINT) ELSE cp_size END AS cp_size,
        CASE WHEN name = 'ep_size' THEN TRY_CAST(to_value AS BIGINT) ELSE ep_size END AS ep_size,
        list_sort(list_filter(
            list_concat(list_filter(traits, lambda trait: NOT starts_with(trait, name || '=')), [name || '=' || to_value]),
            lambda trait: NOT regexp_matches(trait, '^(|micro_batch_size|[tpce]p_size)=')
        )) AS stated
    FROM changes
    CROSS JOIN own_job
),

{{ judged_jobs(
    measured=measured, where=is_current, is_exact=true, model=NULL, framework_version=CAST(NULL AS TEXT),
    parameters=NULL, active_parameters=NULL, hidden_size=NULL, num_layers=NULL, vocab_size=NULL
) }},

weighed_changes AS (
    SELECT
        changes.name,
        changes.to_value,
        effect.n_pairs,
        effect.nearness,
        effect.memory_ratio,
        effect.has_failed,
        judged.fit_verdict,
        judged.basis AS planner_basis,
        coalesce(
            effect.ratio, judged.tokens_per_second / min(CASE WHEN changes.name = '' THEN judged.tokens_per_second END) OVER ()
        ) AS ratio
    FROM changes
    LEFT JOIN judged ON changes.job = judged.job
    LEFT JOIN change_effects AS effect ON changes.name = effect.name AND changes.to_value = effect.to_value
),

advice AS (
    SELECT
        weighed_changes.name,
        axes.from_value,
        to_value,
        concat(weighed_changes.name, ' ', axes.from_value, ' → ', to_value) AS change,
        100 * (ratio - 1) AS gain_pct,
        CASE nearness
            WHEN 1 THEN 'measured on this configuration'
            WHEN 2 THEN {{ counted(n=n_pairs, noun='matched pair') }}
            WHEN 3 THEN {{ counted(n=n_pairs, noun='matched pair') }} || ' of other models or GPUs'
            ELSE planner_basis
        END AS basis,
        concat(
            ' --vary ', weighed_changes.name, '=',
            CASE WHEN axes.from_value <> 'unset' AND regexp_full_match(axes.from_value, '[A-Za-z0-9_.+-]+') THEN axes.from_value || ',' END,
            to_value, ' --until-steady'
        ) AS flags
    FROM weighed_changes
    INNER JOIN axes ON weighed_changes.name = axes.name
    CROSS JOIN origin
    WHERE NOT coalesce(has_failed, false) AND (nearness = 1 OR fit_verdict = 'fits' OR (
        nearness = 2 AND fit_verdict IS DISTINCT FROM 'does not fit'
        AND (memory_ratio <= 1 OR memory_ratio * gpu_memory_peak_pct < 95)
    ))
    UNION ALL
    SELECT
        name,
        NULL,
        NULL,
        change,
        100 * seconds / nullif(steady_seconds, 0),
        concat('its steps lost ', {{ figure(number=seconds) }}, ' s'),
        CASE WHEN name IS NULL THEN ' --repeat 3' ELSE concat(' --vary ', name, '=', CAST(10 * n_steady_steps AS BIGINT)) END
    FROM (
        SELECT 'save_steps' AS name, 'save less often' AS change, saving_seconds AS seconds FROM time_spent
        UNION ALL
        SELECT 'eval_steps', 'evaluate less often', evaluation_seconds FROM time_spent
        UNION ALL
        SELECT NULL, concat('end its ', {{ counted(n=n_stalls, noun='stall') }}, '; see the question stalls'), stall_seconds
        FROM time_spent
    ) AS pauses
    CROSS JOIN time_spent
),

best AS (
    SELECT *, row_number() OVER (ORDER BY gain_pct DESC, change) AS place
    FROM (
        SELECT *, row_number() OVER (PARTITION BY name ORDER BY gain_pct DESC, to_value) AS turn
        FROM advice
        WHERE gain_pct >= $min_gain_pct AND gain_pct > 0
    ) AS of_each
    WHERE turn = 1
)

SELECT
    change, -- What to do.
    gain_pct, -- How much faster that would be. For a pause, if it went altogether.
    basis, -- What the gain rests on.
    concat(
        'tunehouse run',
        array_to_string(list_filter(
            string_split(coalesce(' ' || extra['given'], ''), ' --set '), lambda fact: NOT starts_with(fact, concat(name, '='))
        ), ' --set '),
        flags,
        ' -- ',
        CASE
            WHEN name IS NULL OR contains(extra['command'], concat('{', name, '}')) THEN coalesce(extra['command'], 'COMMAND')
            ELSE concat(coalesce(extra['command'], 'COMMAND'), ' --', name, ' {', name, '}')
        END
    ) AS command, -- The sweep that tests it. Where the run's command had no place for the setting, an option is added.
    name,
    from_value, -- The run's value.
    to_value
FROM best
CROSS JOIN origin
WHERE place <= $top
ORDER BY place

-- notes
SELECT CASE
    WHEN mfu_pct IS NULL THEN concat('It has no MFU, since ', {{ why_no_mfu }}, '.')
    ELSE concat('Its MFU is ', format('{:.1f}%', mfu_pct), CASE WHEN tokens_basis = 'nominal' THEN ' at most' END, '.')
END
FROM run_metrics
WHERE run_id IN (SELECT run_id FROM ({{ named_runs }}) AS named)

-- when empty
SELECT note, false
FROM (
    SELECT 1 AS place, coalesce(
        {{ naming_mistake }},
        (SELECT concat('It did not run', ': ' || min(outcome_reason), '.') FROM run_metrics
        WHERE NOT is_valid AND run_id IN (SELECT run_id FROM ({{ named_runs }}) AS named) HAVING count(*) > 0),
        'Nothing that is known would make it faster and still fit. To gather evidence: tunehouse run --vary KEY=A,B -- COMMAND'
    ) AS note
    UNION ALL
    SELECT 2, min(concat('It has no MFU, since ', {{ why_no_mfu }}, '.'))
    FROM run_metrics
    WHERE run_id IN (SELECT run_id FROM ({{ named_runs }}) AS named)
    HAVING count(*) = 1 AND count(mfu_pct) = 0 AND bool_and(is_valid)
) AS notes
ORDER BY place
