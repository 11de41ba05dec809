-- How did each configuration do, night by night or version by version?
-- One row per configuration that was run more than once, and day or version. Runs without a date count by the day
-- of their ingest.
-- param across TEXT = NULL IN (version, date): what to follow; without it, days where a configuration has several
-- example: across=version
-- example: across=date metric=tokens_per_joule
-- lead: value, measured_on, framework_version, git_commit, model, method, gpu_model, num_gpus, seq_len, batch_size
-- fixed: the whole configuration except its versions and commit.
-- left out: excluded runs, and configurations that were run at only one version or date.
-- empty: No configuration that matches was run on two days or under two versions.
WITH {{ history_points(since=CAST(NULL AS DATE), by=CAST(NULL AS TEXT)) }}

SELECT
    series_id, model, method, gpu_model, num_gpus, seq_len, batch_size, dtype,
    setup, -- The rest of the configuration.
    day AS measured_on, -- The day; NULL across versions.
    framework_version,
    place, -- 1 for the configuration's first row, and so on.
    metric, -- What `value` is.
    value, -- The median of the runs; NULL if none has a figure.
    n_runs, -- Runs of that day or version.
    n_failed, -- Those that did not run.
    run_id, -- One of them.
    is_published, tokens_basis, doubt, git_commit, git_branch,
    label -- The day, version or commit, as `regressions` names it.
FROM numbered
WHERE n_points > 1 OR is_aside
ORDER BY is_published, model, method, gpu_model, num_gpus, seq_len, batch_size, series_id, place

-- notes
{{ basis_note }}
UNION ALL
SELECT * FROM ({{ credibility_note }}) AS incredible
