-- What got slower, or began to fail?
-- One row per configuration and day, version or commit, set against the one before. Where `change_points` has a change,
-- the figures are those of the two levels. A failure has one row, at its start. Undated runs count by their ingest.
-- param across TEXT = NULL IN (version, date): what to follow; without it, days where a configuration has several
-- param baseline TEXT = NULL: compare against this version, commit, branch or day (2026-04-15), not the one before
-- param candidate TEXT = NULL: judge only this version, commit, branch or day
-- param since DATE = NULL: compare all runs from this day on with all before it
-- param latest BOOLEAN = false: judge only each configuration's newest version or day
-- param threshold_pct DOUBLE = 5: the smallest change that counts
-- param verdict TEXT = NULL IN (confirmed, unconfirmed, ran then failed, within noise, same, faster, any): only
--   this verdict; without it, the first three
-- param is_open BOOLEAN = NULL: only slow-downs and failures that still last (true), or only the other rows (false)
-- example: across=version
-- example: across=date latest=true verdict=confirmed
-- lead: verdict, ratio, candidate, what_changed, is_open, model, method, gpu_model, num_gpus, seq_len, batch_size
-- fixed: the whole configuration except its versions and commit.
-- left out: excluded runs, and configurations that were run at only one version or date.
-- column config_id: The candidate's configuration.
-- column verdict: `confirmed`: worse beyond the noise, by repeats, by the next night or by other configurations;
--   `unconfirmed`: worse, but that may be chance; `ran then failed`; and on request `within noise`, `same` and
--   `faster` (or the metric's word for better).
WITH {{ history_levels(across={{ named_across }}, baseline=$baseline, needs_run=true) }},

{{ history_changes }},

judged AS (
    SELECT
        paired.*,
        kind, -- `step` or `drift`, if `change_points` has it.
        finding_id, old_value, new_value, noise_pct, has_history, shared_variance, is_shared, is_outlier,
        coalesce(old_spot.place, earlier.place) AS earlier_place,
        old_spot.n_runs AS n_old_runs,
        n_new_runs,
        coalesce(shift, paired.level - earlier.level) AS size,
        NOT coalesce(best_later_level - earlier.level > -{{ back_within(change=size) }}, false) AS is_still_down,
        CASE
            WHEN NOT has_run THEN 'ran then failed'
            WHEN kind IS NULL AND NOT {{ passes_threshold(change=size, direction=paired.direction) }} THEN 'same'
            WHEN kind IS NOT NULL OR (is_jump AND NOT is_neighbour) THEN 'confirmed'
            WHEN (has_repeats OR has_history) AND z < 1.645 AND NOT is_shared THEN 'within noise'
            -- Among many nights, some differ from the night before by chance.
            WHEN has_history AND is_neighbour AND paired.is_by_time AND NOT (is_outlier OR is_jump) AND NOT (
                is_still_down AND size < 0 AND expected_level - levelled.level > 2 * sqrt(shared_variance + own_variance)
            ) THEN 'within noise'
            WHEN NOT {{ passes_threshold(change=change, direction=paired.direction) }} AND weekday_effect <> 0 THEN 'within noise'
            ELSE 'unconfirmed'
        END AS certainty,
        is_followed AND CASE
            WHEN $baseline IS NOT NULL THEN is_latest
            WHEN NOT has_run THEN n_ran_before = max(n_ran_before) OVER (PARTITION BY paired.series_id)
            ELSE coalesce(is_still_open, is_still_down)
        END AS is_lasting,
        paired.place = min(paired.place) OVER one_spell AS opens_spell,
        CASE WHEN has_run THEN is_latest ELSE bool_or(is_latest) OVER one_spell END AS reaches_latest,
        sum(n_failed) OVER one_spell AS n_spell_runs,
        max(last_day) OVER (PARTITION BY paired.series_id) AS last_seen_at -- The configuration's newest day.
    FROM (SELECT *, count(CASE WHEN has_run THEN 1 END) OVER (PARTITION BY series_id ORDER BY place) AS n_ran_before FROM paired) AS paired
    LEFT JOIN levelled ON paired.series_id = levelled.series_id AND paired.place = levelled.place
    LEFT JOIN changes ON paired.series_id = line AND paired.place = first_spot.place AND $baseline IS NULL
    WINDOW one_spell AS (PARTITION BY paired.series_id, has_run, n_ran_before)
),

verdicts AS (
    SELECT
        CASE WHEN size > 0 AND certainty LIKE '%confirmed' THEN 'faster' ELSE certainty END AS verdict,
        later.model, later.method, later.gpu_model, later.num_gpus, later.seq_len, later.batch_size, later.dtype,
        former.shown_label AS baseline, -- The earlier day, version or commit.
        later.shown_label AS candidate, -- The later one.
        coalesce(new_value / old_value, later.value / former.value) AS ratio, -- The candidate's value over the baseline's.
        former.tokens_per_second * CASE WHEN later.metric = 'tokens_per_second' THEN coalesce(old_value / former.value, 1) ELSE 1 END
            AS baseline_tokens_per_second, -- Whole job.
        later.tokens_per_second * CASE WHEN later.metric = 'tokens_per_second' THEN coalesce(new_value / later.value, 1) ELSE 1 END
            AS candidate_tokens_per_second, -- Whole job.
        noise_pct, -- Standard deviation of repeats, else of the history; NULL if there is neither.
        coalesce(n_old_runs, former.n_measured) AS n_baseline_runs, -- Runs with a figure behind the baseline.
        coalesce(n_new_runs, later.n_measured) AS n_candidate_runs, -- Runs with a figure behind the candidate.
        CAST(CASE
            WHEN later.has_run THEN coalesce(n_old_runs + n_new_runs, former.n_runs + later.n_runs) ELSE n_spell_runs
        END AS BIGINT) AS n_runs, -- Runs on both sides; of a failure, the runs that failed.
        later.outcome_reason,
        former.run_id AS baseline_run_id, -- One of the baseline's runs.
        later.run_id AS candidate_run_id, -- One of the candidate's runs.
        later.framework_version, -- The candidate's; with `since`, its newest.
        later.config_id,
        reaches_latest AS is_latest, -- Whether the candidate, or the failure that it began, is the configuration's newest.
        later.is_published,
        later.metric, -- What `ratio` is of.
        coalesce(old_value, former.value) AS baseline_value, -- The median of its runs, or its level.
        coalesce(new_value, later.value) AS candidate_value, -- Likewise.
        count(*) OVER (PARTITION BY coalesce(
            finding_id, CASE WHEN is_shared THEN concat(later.pool, later.label, size > 0) END, later.point
        )) AS n_configs, -- Configurations that changed together with it, itself included.
        CASE WHEN has_history THEN 100 * sqrt(shared_variance) END
            AS shared_noise_pct, -- Standard deviation of what all runs of a night or version share; NULL in a short history.
        later.setup, -- The rest of the configuration.
        later.tokens_basis, later.doubt, judged.series_id, kind, finding_id, last_seen_at,
        is_lasting AND verdict IN ('confirmed', 'unconfirmed', 'ran then failed') AS is_open, -- Whether it is worse, and still lasts.
        former.framework_version AS baseline_version, -- The baseline's.
        {{ changed_facts(old=former.facts, new=later.facts) }} AS what_changed, -- Each recorded fact that differs: version, commit, driver, host.
        judged.place,
        size,
        CASE WHEN $candidate IS NULL THEN later.has_run OR opens_spell ELSE is_candidate END AS is_asked
    FROM judged
    INNER JOIN numbered AS before ON judged.earlier.line = before.series_id AND earlier_place = before.place
    INNER JOIN (SELECT *, {{ is_at(name=$candidate) }} AS is_candidate FROM points) AS later ON judged.point = later.point
    INNER JOIN points AS former ON before.point = former.point
    WHERE (size IS NOT NULL OR NOT later.has_run) AND (before.turn < judged.turn OR (before.turn > judged.turn AND $candidate IS NOT NULL))
)

SELECT * EXCLUDE (place, size, is_asked) REPLACE (CASE WHEN verdict = 'faster' THEN {{ better_word(metric=metric) }} ELSE verdict END AS verdict)
FROM verdicts
WHERE is_asked AND (is_latest OR NOT $latest) AND ($is_open IS NULL OR is_open = $is_open)
    AND CASE WHEN $verdict IS NULL THEN verdict IN ('confirmed', 'unconfirmed', 'ran then failed') ELSE $verdict IN ('any', verdict) END
ORDER BY
    is_published, is_open DESC, coalesce(list_position(['confirmed', 'ran then failed', 'unconfirmed'], verdict), 4),
    round(size, 9), model, method, gpu_model, num_gpus, seq_len, batch_size, series_id, place

-- notes
SELECT note
FROM (
    SELECT 1 AS place, concat('Based on ', {{ counted(n=sum(n_runs), noun='run') }}, '.') AS note FROM answer HAVING count(*) > 0
    UNION ALL
    SELECT 2, concat(
        count(*), ' configurations got worse together at ', min(candidate), ', to a median ratio of ',
        CAST(median(ratio) AS DECIMAL(38, 2)), '. For what they share: tunehouse query change_points'
    )
    FROM answer
    WHERE verdict = 'confirmed' AND n_configs > 1
    GROUP BY coalesce(finding_id, candidate)
    UNION ALL
    SELECT 3, * FROM ({{ basis_note }}) AS basis
    UNION ALL
    SELECT 4, * FROM ({{ credibility_note }}) AS incredible
) AS notes
ORDER BY place, note

-- when empty
WITH {{ history_points(across={{ named_across }}) }},

known AS (
    SELECT label, framework_version, git_commit, git_branch FROM points
    UNION
    SELECT CASE WHEN {{ named_across }} = 'date' THEN CAST(day AS TEXT) ELSE coalesce(revision, version) END, version, commit_id, branch FROM dated
)

SELECT
    concat('No run that matches is at "', named, '". There are: ', array_to_string(list_sort(list_distinct(list(label))), ', '), '.')
        AS note,
    true AS is_mistake
FROM (SELECT $baseline AS named UNION SELECT $candidate) AS given
CROSS JOIN known
WHERE named IS NOT NULL
GROUP BY named
HAVING NOT coalesce(bool_or({{ is_at(name=named) }}), false)
UNION ALL
SELECT * FROM ({{ no_history_note(nothing='Nothing to list', advice='To see all, give verdict=any.') }}) AS no_history
