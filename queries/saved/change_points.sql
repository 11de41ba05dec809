-- When did the speed change, by how much, and has it come back?
-- One row per finding: a step or a drift beyond the noise, with all the configurations that share it.
-- param across TEXT = NULL IN (version, date): what to follow; without it, days where a configuration has several
-- param per TEXT = 'finding' IN (finding, configuration): one row for each finding, or for each configuration in it
-- param threshold_pct DOUBLE = 5: the smallest change that counts
-- param is_open BOOLEAN = NULL: only changes that have not come back (true), or only those that have (false)
-- param min_nights INTEGER = NULL IN (2, 4): nights that a dip must last; without it, 4 if lone slow runs are common
-- example: threshold_pct=5
-- example: across=version per=configuration
-- lead: verdict, ratio, changed_at, what_changed, is_open, recovered_at, n_configs, model
-- fixed: the whole configuration except its versions and commit.
-- left out: failures and lone slow runs, which `regressions` lists, and excluded runs.
WITH {{ history_levels(since=CAST(NULL AS DATE), min_nights=$min_nights, needs_run=true) }},

{{ history_changes }},

described AS (
    SELECT
        later.*, changes.*, series_id, is_followed, n_line_runs,
        shift < 0 AS is_worse,
        new_value / old_value AS own_ratio,
        earlier.framework_version AS old_version,
        earlier.facts AS old_facts,
        earlier.run_id AS old_run_id
    FROM changes
    INNER JOIN (
        SELECT point, series_id, place, is_followed, sum(n_measured) OVER (PARTITION BY series_id) AS n_line_runs FROM numbered
    ) AS new_point ON line = new_point.series_id AND new_spot.place = new_point.place
    INNER JOIN (SELECT point, series_id AS old_line, place FROM numbered) AS old_point
        ON line = old_line AND old_spot.place = old_point.place
    INNER JOIN points AS later ON new_point.point = later.point
    INNER JOIN points AS earlier ON old_point.point = earlier.point
),

findings AS (
    SELECT
        CASE
            WHEN is_worse THEN {{ worse_word(metric=metric) }} ELSE {{ better_word(metric=metric) }}
        END AS verdict, -- `slower` or `faster`, or the metric's own words.
        kind, -- `step` or `drift`.
        quantile_disc(first_spot.day, 0.5) AS changed_at, -- The first day after a step, or of a drift; NULL across versions.
        exp(median(ln(own_ratio))) AS ratio, -- The metric after the change over before it; of several, the median.
        bool_or(is_still_open AND is_followed) AS is_open, -- False once all have come back, and for the change that brought them back.
        CASE WHEN NOT bool_or(is_still_open) THEN max(back_spot.day) END AS recovered_at, -- The day on which the last came back.
        count(DISTINCT series_id) AS n_configs, -- Configurations that share the finding.
        {{ if_shared(column=model) }} AS model, -- NULL, like the next columns, where the configurations differ in it.
        {{ if_shared(column=method) }} AS method,
        {{ if_shared(column=gpu_model) }} AS gpu_model,
        {{ if_shared(column=num_gpus) }} AS num_gpus,
        {{ if_shared(column=seq_len) }} AS seq_len,
        {{ if_shared(column=batch_size) }} AS batch_size,
        {{ if_shared(column=dtype) }} AS dtype,
        nullif(array_to_string(list_filter(
            string_split(min(setup), ' '),
            lambda word: len(list_filter(list(concat(' ', setup, ' ')), lambda other: NOT contains(other, concat(' ', word, ' ')))) = 0
        ), ' '), '') AS setup, -- What else the configurations share.
        {{ if_shared(column=old_version) }} AS baseline_version, -- The version before the change.
        {{ if_shared(column=framework_version) }} AS framework_version, -- The version after it.
        is_worse, -- Whether it is a change for the worse.
        metric, -- What changed.
        CASE WHEN count(*) = 1 THEN min(old_value) END AS before_value, -- The level before, of one configuration.
        CASE WHEN count(*) = 1 THEN min(new_value) END AS after_value, -- The level after.
        CASE WHEN count(*) > 1 THEN min(own_ratio) END AS min_ratio, -- The lowest ratio of several.
        CASE WHEN count(*) > 1 THEN max(own_ratio) END AS max_ratio, -- The highest.
        CASE WHEN kind = 'drift' THEN quantile_disc(new_spot.day, 0.5) END AS drifted_until, -- The last day of a drift.
        max(last_spot.day) AS last_seen_at, -- The newest day with a figure.
        median(level_noise_pct) AS noise_pct, -- Standard deviation of repeats, else of the history; NULL if there is neither.
        CAST(sum(n_line_runs) AS BIGINT) AS n_runs, -- Runs in the configurations' histories.
        is_published,
        min(tokens_basis) AS tokens_basis,
        min(doubt) AS doubt,
        first(run_id ORDER BY round(abs(shift), 9) DESC, series_id) AS run_id, -- A run after the change.
        first(series_id ORDER BY round(abs(shift), 9) DESC, series_id) AS series_id, -- In `history`; of several, the one that changed most.
        finding_id,
        first(old_run_id ORDER BY round(abs(shift), 9) DESC, series_id) AS baseline_run_id, -- A run of it before the change.
        {{ if_shared(column=first_spot.label) }} AS label, -- The day, version or commit at which it began.
        list_distinct(flatten(list(old_facts))) AS facts_before,
        list_distinct(flatten(list(facts))) AS facts_after
    FROM described
    GROUP BY finding_id, kind, is_worse, metric, is_published, CASE WHEN $per = 'configuration' THEN series_id END
)

SELECT
    * EXCLUDE (facts_before, facts_after),
    {{ changed_facts(old=facts_before, new=facts_after) }} AS what_changed -- Each recorded fact that differs: version, commit, driver, host.
FROM findings
WHERE $is_open IS NULL OR is_open = $is_open
ORDER BY is_published, is_worse DESC, is_open DESC, n_configs DESC, round(abs(ln(ratio)), 9) DESC, finding_id, series_id

-- notes
SELECT concat('To look for the cause of the first: tunehouse diff ', baseline_run_id, ' ', run_id)
FROM (SELECT * FROM answer WHERE is_worse ORDER BY is_published, is_open DESC, n_configs DESC, abs(ln(ratio)) DESC, run_id LIMIT 1) AS worst
UNION ALL
{{ basis_note }}
UNION ALL
SELECT * FROM ({{ credibility_note }}) AS incredible

-- when empty
WITH {{ history_points(since=CAST(NULL AS DATE)) }}

{{ no_history_note(
    nothing=concat('No change', CASE $is_open WHEN true THEN ' that is open' WHEN false THEN ' that came back' END, ' stands out'),
    advice='For changes that rest on a single run, see: tunehouse query regressions'
) }}
