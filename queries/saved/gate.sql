-- Is a candidate, such as a pull request, worse than its baseline?
-- One row per configuration of either side. Each side is its current level. `tunehouse gate` gives this answer with
--   an exit status.
-- param baseline TEXT: its runs, as key=value with any column or setting, such as git_branch=main
-- param candidate TEXT: likewise; a branch means its newest commit
-- param threshold_pct DOUBLE = 5: the smallest change that counts
-- example: baseline=method=full candidate=method=lora
-- lead: verdict, model, method, gpu_model, num_gpus, seq_len, batch_size, baseline_value, candidate_value, change_pct, is_confirmed
-- fixed: the whole configuration except the two keys, its versions and its commit.
-- left out: excluded runs.
-- empty: No run that matches is on either side.
WITH {{ history_levels(
    runs=({{ gated_runs }}), is_last=is_candidate, keeps_all=true, across=CAST(NULL AS TEXT), since=CAST(NULL AS DATE), by=CAST(NULL AS TEXT),
    ignore=concat_ws(
        ',', $ignore, regexp_extract($baseline, '^(git_.*|framework_version=|([^=]*))', 2),
        regexp_extract($candidate, '^(git_.*|framework_version=|([^=]*))', 2)
    )
) }},

-- Side 0 is the baseline's present. The candidate's last commit may have run under several versions, each a side.
sides AS (
    SELECT *, CASE WHEN NOT is_last THEN 0 WHEN is_current THEN 1 ELSE 1 + place END AS side
    FROM (
        SELECT *, first_value({'git_commit': git_commit, 'stack': stack}) OVER (PARTITION BY series_id ORDER BY place DESC) AS newest
        FROM ({{ current_points }}) AS present
    ) AS ended
    WHERE is_current OR (is_last AND git_commit = newest.git_commit AND stack <> newest.stack)
),

-- The mean of a few repeats varies less than their median. A run that is 10% from the median does not count in it.
figures AS (
    SELECT
        series_id, side, model, method, gpu_model, num_gpus, seq_len, batch_size, dtype, metric, direction,
        min(setup) AS setup,
        round(exp(coalesce(avg(CASE WHEN abs(logarithm - middle) < 0.1 THEN logarithm END), min(middle))), 9) AS figure,
        count(logarithm) AS n_figures,
        bool_or(outcome = 'ran') AS has_run,
        count(CASE WHEN outcome <> 'ran' THEN 1 END) AS n_failed,
        min(run_reason) AS outcome_reason,
        max_by(own_run_id, concat(outcome = 'ran', lpad(CAST(place AS TEXT), 9, '0'), own_run_id)) AS run_id,
        max_by(facts, place) AS facts,
        min(tokens_basis) AS tokens_basis,
        power(coalesce(min(noise_pct), 2) / 100, 2) AS run_variance,
        -- What repeats do not average away: the noise that a night's runs share, and what the history shows beyond it.
        avg(shared_variance + CASE
            WHEN has_history THEN greatest(0, own_variance - 1.45e0 * power(noise_pct / 100, 2) / n_measured) ELSE 0
        END) / nullif({{ n_distinct(value=CASE WHEN logarithm IS NOT NULL THEN place END) }}, 0) AS night_variance,
        min(shared_freedom) AS shared_freedom,
        min(own_freedom) AS own_freedom,
        min(noise_pct) AS noise_pct
    FROM (
        SELECT
            point, series_id, side, place, own_run_id, outcome, run_reason, logarithm, noise_pct, has_history, shared_variance,
            own_variance, shared_freedom, own_freedom, median(logarithm) OVER (PARTITION BY series_id, side) AS middle
        FROM sides
        INNER JOIN (
            SELECT point AS run_point, run_id AS own_run_id, outcome, outcome_reason AS run_reason, ln(value) AS logarithm FROM labelled
        ) AS runs ON point = run_point
    ) AS measured
    INNER JOIN points ON measured.point = points.point
    GROUP BY series_id, side, model, method, gpu_model, num_gpus, seq_len, batch_size, dtype, metric, direction
),

gists AS (
    SELECT
        *,
        {
            'figure': figure, 'n_figures': n_figures, 'night_variance': night_variance, 'has_run': has_run, 'run_id': run_id, 'facts': facts
        } AS gist
    FROM figures
),

-- One row for each side of the candidate, and for a baseline that has none.
both_sides AS (
    SELECT gists.*, base.gist AS former, CASE WHEN gists.side > 0 THEN gists.gist END AS later
    FROM gists
    LEFT JOIN gists AS base ON gists.series_id = base.series_id AND base.side = 0
    WHERE gists.side > 0 OR gists.series_id NOT IN (SELECT series_id FROM gists WHERE side > 0)
),

not_run AS (
    SELECT DISTINCT model FROM both_sides WHERE side = 0
),

matched AS (
    SELECT
        *,
        direction * ln(later.figure / former.figure) AS change,
        coalesce({{ passes_threshold(change=change) }}, false) AS has_moved,
        former.night_variance + later.night_variance AS shared_part,
        run_variance * (1e0 / nullif(former.n_figures, 0) + 1e0 / nullif(later.n_figures, 0)) AS own_part,
        -- A run that crashes early does not show all its settings, and so matches no baseline.
        former IS NULL AND NOT has_run AND CASE
            WHEN model IS NULL THEN (SELECT count(*) FROM not_run) > 0 ELSE coalesce(model IN (SELECT model FROM not_run), false)
        END AS hides_match
    FROM both_sides
    CROSS JOIN (
        SELECT {{ normal_quantile(chance=0.05e0 / greatest(count(later.figure / former.figure), 1)) }} AS critical_z FROM both_sides
    ) AS tests
),

judged AS (
    SELECT
        *,
        coalesce(side > 0 AND NOT has_run AND (former.has_run OR hides_match), false) AS now_fails,
        CASE
            WHEN now_fails THEN n_failed > 1 OR coalesce(outcome_reason, '') = 'out of memory'
            WHEN has_moved THEN least(former.n_figures, later.n_figures) > 1
                AND {{ normal_score(change=change, shared=shared_part, own=own_part, own_freedom=own_freedom) }} > critical_z
        END AS is_confirmed, -- Whether a change or a failure is beyond chance.
        -- The variance that the repeats may leave, by Student's t for about 20 degrees of freedom.
        change * change / (20 * (exp(critical_z * critical_z / 19.5) - 1)) - shared_part AS room
    FROM matched
)

SELECT
    CASE
        WHEN now_fails THEN 'now fails'
        WHEN side = 0 THEN 'not run'
        WHEN former IS NULL THEN 'no baseline'
        WHEN NOT former.has_run THEN CASE WHEN has_run THEN 'now runs' ELSE 'still fails' END
        WHEN change IS NULL THEN 'no figure'
        WHEN NOT has_moved THEN 'same'
        WHEN change < 0 THEN {{ worse_word(metric=metric) }}
        ELSE {{ better_word(metric=metric) }}
    END AS verdict, -- `slower`, `now fails`, `same`, `faster` (or the metric's words), or why the two were not compared.
    model, method, gpu_model, num_gpus, seq_len, batch_size, dtype,
    setup, -- The rest of the configuration.
    former.figure AS baseline_value, -- The geometric mean of its runs, less any that is 10% from their median.
    later.figure AS candidate_value, -- Likewise.
    100 * (later.figure / former.figure - 1) AS change_pct, -- Of the metric, from the baseline to the candidate.
    now_fails OR (has_moved AND change < 0) AS is_worse, -- Whether it fails the gate.
    is_confirmed,
    CAST(CASE
        WHEN is_confirmed OR NOT is_worse THEN NULL
        WHEN now_fails THEN 2
        WHEN room > run_variance / 50 THEN greatest(ceil(2 * run_variance / room), least(former.n_figures, later.n_figures) + 1)
    END AS BIGINT) AS n_runs_to_settle, -- The runs on each side that would confirm it; NULL if only runs on other days can.
    metric, -- What the values are.
    former.n_figures AS n_baseline_runs, -- Runs with a figure behind the baseline.
    later.n_figures AS n_candidate_runs, -- Likewise.
    CASE WHEN side > 0 THEN n_failed END AS n_failed, -- The candidate's runs that did not run.
    CASE WHEN side > 0 THEN outcome_reason END AS outcome_reason, -- Why.
    noise_pct, -- Standard deviation of repeats, else of the history; NULL if there is neither.
    CASE WHEN former IS NOT NULL AND side > 0 THEN {{ changed_facts(old=former.facts, new=later.facts) }} END
        AS what_changed, -- Each recorded fact that differs: version, commit, driver, host.
    former.run_id AS baseline_run_id, -- One of the baseline's newest runs.
    later.run_id AS candidate_run_id, -- One of the candidate's.
    tokens_basis
FROM judged
ORDER BY is_worse DESC, change IS NULL AND NOT now_fails, round(change, 9) NULLS FIRST, verdict, series_id, side

-- notes
{{ basis_note }}
