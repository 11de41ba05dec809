-- Steps after `picked`, two runs with the `side` a and b. `differences` has all that differs between them, and
-- `changes` the part of that which is in the configuration.
-- `kind` is 1 for a column, 2 for a setting, 3 for a harmless setting and 4 for an extra.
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
    WHERE name NOT IN ('wall_seconds', 'given', 'command')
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
)
