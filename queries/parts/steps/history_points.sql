-- Steps that follow each configuration through its days or versions, as $across says; if NULL, as its runs allow.
-- `labelled` has the runs, and `numbered` their points in order. A `level` is a logarithm, and higher is better.
-- A `series` is a configuration less its `build`: its commit, its branch and its `stack` of versions.
-- Each window sorts all the columns that pass through it. So a question takes those that only describe a point from
-- `points`, last. With $needs_run, a series has no points if it never ran and has no commit or branch.
-- param by TEXT = NULL: a column or a key of settings, such as the cluster: each value has its own nights and noise
-- default runs: _counted_runs
-- default where: {{ filters }}
-- default is_last: false
-- default keeps_all: false
-- default needs_run: false
-- default environment_entry: '"([a-z_]*driver|cuda|nccl|(py)?torch|python|container|(container_|docker_)?image|([a-z_]*driver|cuda|cudnn|nccl|rocm|(py)?torch|python|transformers|trl|peft|accelerate|deepspeed)_version)":"[^"]*",?'
dated AS (
    SELECT
        run_id, config_id, {{ configuration_columns }}, outcome, outcome_reason, doubt, tokens_basis, tokens_per_second,
        samples_per_second, measured_at, version, commit_id, revision, branch, environment, cluster, settings_json, all_settings, extra,
        rate_basis, version_key, source_line,
        $is_last AS is_last,
        substr(md5(concat_ws(
            chr(31), {{ pair_key(axis='framework_version') }}, {{ network_key }}, CASE WHEN $by = 'cluster' THEN cluster END
        )), 1, 16) AS series,
        CASE WHEN $by IS NOT NULL THEN {{ run_value(name=$by) }} END AS noise_group,
        coalesce({{ metric_value }}, CASE WHEN {{ chosen_metric(has_tokens=true) }} = 'tokens_per_second' THEN tokens_per_second_per_gpu END)
            AS figure,
        -- A results file that is overwritten each night often has no dates.
        coalesce(measured_at, ingested_at) AS moment,
        CAST(moment AS DATE) AS day,
        concat(version_key, environment) AS stack,
        nullif(concat(stack, revision, branch), '') AS build,
        concat(is_last, revision, CASE WHEN $across IS DISTINCT FROM 'version' THEN CAST(day AS TEXT) END) AS occasion
    FROM (
        SELECT
            * REPLACE (
                CAST(NULL AS TEXT) AS framework_version, CAST(NULL AS TEXT) AS git_commit, CAST(NULL AS TEXT) AS git_branch,
                replace(regexp_replace(chosen.settings_json, $environment_entry, '', 'g'), ',}', '}') AS settings_json
            ),
            chosen.framework_version AS version,
            chosen.git_commit AS commit_id,
            {{ short_commit(name=chosen.git_commit) }} AS revision,
            chosen.git_branch AS branch,
            array_to_string({{ json_entries(json=chosen.settings_json, pattern=$environment_entry) }}, ' ') AS environment,
            chosen.settings_json AS all_settings
        FROM ({{ chosen_runs(keep=[$by], runs=$runs, where=$where) }}) AS chosen
        LEFT JOIN (SELECT source_id AS file_id, ingested_at FROM stored.sources) AS files ON source_id = file_id
    ) AS parted
    WHERE $by IS NULL OR $by = 'cluster' OR $by IN ({{ axis_names }})
),

-- In a macro, a parameter beside aggregates must stand in one too.
histories AS (
    SELECT
        series AS whole,
        bool_or(outcome = 'ran' OR coalesce(commit_id, branch) IS NOT NULL) AS may_change,
        coalesce(bool_or(tokens_basis <> 'nominal'), false) AS has_real_tokens,
        bool_or(tokens_basis IN ('stated', 'packed')) AS has_unpadded_tokens,
        bool_or(rate_basis = 'steady state' AND coalesce(figure, samples_per_second) IS NOT NULL) AS has_steady_rates,
        {{ chosen_metric(metric=min(CAST($metric AS TEXT)), has_tokens=has_real_tokens OR count(samples_per_second) = 0) }} AS metric,
        bool_and(version IS NULL OR regexp_matches(version, '[0-9][.][0-9]|^[rv]?([0-9]{1,6}|[0-9]{8})$')) AS is_numbered,
        min(version) <> max(version) AS has_versions,
        min(branch) <> max(branch) AS has_branches,
        min(environment) <> max(environment) AS has_environments,
        bool_or($since IS NOT NULL) OR coalesce(bool_or($across = 'date'), {{ n_distinct(value=build) }} < 2 OR (
            min(day) < max(day)
            AND (count(measured_at) > 0 OR {{ n_distinct(value=concat(CAST(day AS TEXT), build)) }} > {{ n_distinct(value=build) }})
        )) AS is_by_time,
        {{ runs_side_by_side(value=version) }} AS has_version_lines,
        {{ runs_side_by_side(value=environment) }} AS has_environment_lines
    FROM dated
    GROUP BY series
    HAVING bool_or($keeps_all) OR min(day) < max(day)
        OR (bool_or($across IS DISTINCT FROM 'date') AND min(concat(build, '')) < max(build))
),

labelled AS (
    SELECT
        *,
        CASE
            WHEN $since IS NOT NULL THEN CASE WHEN day < $since THEN 'before ' ELSE 'since ' END || CAST($since AS TEXT)
            WHEN is_by_time THEN CAST(day AS TEXT)
            ELSE coalesce(nullif(concat_ws(
                ' ', CASE WHEN has_versions THEN version END, coalesce(revision, CASE WHEN has_branches THEN branch END),
                CASE WHEN has_environments THEN environment END
            ), ''), version, CASE WHEN is_last THEN 'candidate' END)
        END AS label,
        concat(series, is_last, label, CASE WHEN $since IS NULL THEN build END) AS point,
        concat(CASE WHEN has_version_lines THEN version_key END, CASE WHEN has_environment_lines THEN environment END) AS track,
        nullif(CASE
            -- A whole run includes its start-up, so its speed is not set against a steady one.
            WHEN has_steady_rates AND rate_basis = 'whole run' AND metric NOT IN ('runtime_seconds', 'peak_memory_gib') THEN NULL
            WHEN metric = 'samples_per_second' THEN samples_per_second
            WHEN has_unpadded_tokens AND tokens_basis = 'padded' AND {{ counts_tokens(metric=metric) }} THEN NULL
            WHEN NOT (has_real_tokens AND {{ is_nominal(metric=metric) }}) THEN figure
        END, 0) AS value,
        -- A number is ordered as a number. Anything else, such as a commit, by when it was first measured.
        CASE
            WHEN NOT is_numbered THEN NULL
            WHEN contains(version, '+') OR contains(version, '-g')
                THEN {{ version_key(version=regexp_replace(version, '([+]|-[0-9]+-g).*', '')) }}
            ELSE version_key
        END AS number_key
    FROM dated
    INNER JOIN histories ON series = whole
    WHERE may_change OR NOT $needs_run
),

builds AS (
    SELECT build AS its_build, min(moment) AS first_moment, min(source_line) AS first_line
    FROM dated
    INNER JOIN histories ON series = whole
    GROUP BY build
),

points AS (
    SELECT
        point, series, label, is_last, is_by_time, track, metric, model, method, gpu_model, num_gpus, seq_len, batch_size,
        dtype, is_published,
        concat_ws('/', is_by_time, metric, is_published, min(noise_group)) AS pool,
        max(labelled.day) AS last_day,
        CASE WHEN is_by_time THEN last_day END AS day,
        label || CASE WHEN is_by_time AND bool_and($since IS NULL) AND count(measured_at) = 0 THEN ' (ingested)' ELSE '' END AS shown_label,
        least(last_day - min(labelled.day) + 1, count(value)) AS n_nights,
        min(config_id) AS config_id,
        max_by(version, stack) AS framework_version,
        max(commit_id) AS git_commit,
        max(branch) AS git_branch,
        max(stack) AS stack,
        min({{ setup_text }}) AS setup,
        list_distinct(flatten(list({{ recorded_facts(version=version, revision=revision, branch=branch, json=all_settings) }}))) AS facts,
        bool_or(outcome = 'ran') AS has_run,
        min(outcome_reason) AS outcome_reason,
        coalesce(min(CASE WHEN outcome = 'ran' THEN run_id END), min(run_id)) AS run_id,
        median(tokens_per_second) AS tokens_per_second,
        min(CASE WHEN value IS NOT NULL THEN tokens_basis END) AS tokens_basis,
        min(doubt) AS doubt,
        median(value) AS value,
        var_samp(ln(value)) AS repeat_variance,
        count(value) AS n_measured,
        count(CASE WHEN outcome <> 'ran' THEN 1 END) AS n_failed,
        count(*) AS n_runs,
        CASE WHEN {{ metric_is_better_high(metric=metric) }} THEN 1 ELSE -1 END AS direction,
        CASE WHEN is_by_time THEN min(measured_at) END AS first_measured_at,
        min(number_key) AS number_key,
        min(first_moment) AS first_moment,
        min(environment) AS environment,
        min(first_line) AS first_line
    FROM labelled
    LEFT JOIN builds ON build IS NOT DISTINCT FROM its_build
    WHERE label IS NOT NULL
    GROUP BY
        point, series, label, is_last, is_by_time, track, metric, model, method, gpu_model, num_gpus, seq_len, batch_size,
        dtype, is_published
),

-- Versions that run side by side each have a line of their own. So has a branch that the history went on without.
lined AS (
    SELECT
        *,
        direction * ln(value) AS level,
        coalesce(git_branch IS NOT NULL AND first_turn > first_value(first_turn) OVER main_first AND (
            first_turn < first_value(last_turn) OVER main_first
            OR (first_value(git_branch) OVER main_first IN ('main', 'master') AND last_turn < max(turn) OVER (PARTITION BY series))
        ), false) AS is_aside,
        label = first_value(label) OVER (PARTITION BY series ORDER BY turn DESC) AS is_newest,
        has_run AND (value IS NOT NULL OR count(value) OVER (PARTITION BY series) = 0) AS is_baseline
    FROM (
        SELECT *, min(turn) OVER one_branch AS first_turn, max(turn) OVER one_branch AS last_turn, count(*) OVER one_branch AS n_turns
        FROM (
            SELECT
                *,
                row_number() OVER (
                    PARTITION BY series
                    ORDER BY
                        is_last, CASE WHEN is_by_time THEN label END, first_measured_at, number_key, first_moment, environment, first_line,
                        point
                ) AS turn
            FROM points
        ) AS in_turn
        WINDOW one_branch AS (PARTITION BY series, git_branch)
    ) AS branches
    WINDOW main_first AS (
        PARTITION BY series ORDER BY git_branch IN ('main', 'master') DESC NULLS LAST, n_turns DESC, first_turn
    )
),

numbered AS (
    SELECT *, place = n_points AND is_newest AS is_latest
    FROM (
        SELECT
            *,
            row_number() OVER (PARTITION BY series_id ORDER BY turn) AS place,
            count(*) OVER (PARTITION BY series_id) AS n_points,
            NOT is_aside OR bool_or(is_newest) OVER (PARTITION BY series_id) AS is_followed,
            coalesce(CASE WHEN $across = 'date' THEN CASE WHEN track <> '' THEN min(turn) OVER (PARTITION BY series, label) END END, turn)
                AS opening
        FROM (
            SELECT
                *,
                CASE
                    WHEN track = '' AND NOT is_aside THEN series
                    ELSE substr(md5(concat(series, track, CASE WHEN is_aside THEN git_branch END)), 1, 16)
                END AS series_id -- The same for all of a configuration's history, whatever the version or commit.
            FROM lined
        ) AS named_lines
    ) AS placed_points
)
