-- A query: the configurations of $runs, which are rows like those of `_counted_runs`.
-- With this many groups, DuckDB runs a CASE in an aggregate much faster than a FILTER.
SELECT
    {{ config_id }} AS config_id,
    {{ configuration_columns }},
    {{ json_as_map(json=fixed_settings_json) }} AS settings,
    fixed_settings_json AS settings_json,
    CASE WHEN framework_version IS NOT NULL THEN min(runs.version_key) END AS version_key,
    count(*) AS n_runs, -- Runs of it, failed ones too.
    count(CASE WHEN is_valid THEN 1 END) AS n_valid, -- Runs of it that ran.
    CAST(coalesce(
        {{ of_best_basis(aggregate=sum, figure=CASE WHEN tokens_basis IS NOT NULL THEN 1 END) }}, 0
    ) AS BIGINT) AS n_measured, -- Those that its token rate rests on.
    CASE
        WHEN bool_or(is_valid) THEN 'ran' ELSE min(outcome)
    END AS outcome, -- `ran` if any run of it ran; else `failed` or `impossible`.
    CASE
        WHEN bool_or(outcome_reason = 'out of memory') THEN 'out of memory' ELSE min(outcome_reason)
    END AS outcome_reason, -- Why a run of it did not run; `out of memory` comes before any other cause.
    coalesce(
        min(CASE WHEN tokens_basis <> 'nominal' THEN run_id END),
        min(CASE WHEN is_valid AND is_credible THEN run_id END),
        min(CASE WHEN is_valid THEN run_id END),
        min(run_id)
    ) AS run_id, -- A run with that outcome.
    {{ of_best_basis(aggregate=median, figure=tokens_per_second) }} AS tokens_per_second, -- Median, whole job.
    {{ of_best_basis(aggregate=median, figure=tokens_per_second_per_gpu) }} AS tokens_per_second_per_gpu, -- Median.
    {{ of_best_basis(aggregate=min, figure=tokens_per_second) }} AS min_tokens_per_second, -- The slowest repeat.
    {{ of_best_basis(aggregate=max, figure=tokens_per_second) }} AS max_tokens_per_second, -- The fastest repeat.
    100 * (max_tokens_per_second - min_tokens_per_second) / CASE
        WHEN n_measured > 1 THEN {{ of_best_basis(aggregate=median, figure=tokens_per_second) }}
    END AS spread_pct, -- Fastest less slowest repeat, over the median; NULL for a single run.
    median(job_power_watts) AS job_power_watts, -- Median draw of all GPU boards.
    max(peak_memory_gib) AS peak_memory_gib, -- Highest of any repeat.
    max(gpu_memory_peak_pct) AS gpu_memory_peak_pct, -- Highest of any repeat.
    {{ of_best_basis(aggregate=median, figure=mfu_pct) }} AS mfu_pct, -- Median.
    min(usd_per_gpu_hour) AS usd_per_gpu_hour,
    min(measured_at) AS first_measured_at, -- When it was first run.
    max(measured_at) AS last_measured_at, -- When it was last run.
    {{ of_steady_runs(aggregate=median, figure=samples_per_second) }} AS samples_per_second, -- Median, whole job.
    {{ of_steady_runs(aggregate=median, figure=step_seconds) }} AS step_seconds, -- Median.
    median(runtime_seconds) AS runtime_seconds, -- Median.
    {{ of_best_basis(aggregate=median, figure=tokens_per_joule) }} AS tokens_per_joule, -- Median.
    coalesce(bool_or(CASE WHEN is_valid THEN is_credible END), true) AS is_credible, -- False if no run that ran is credible.
    max(tokens_basis) AS tokens_basis, -- The best of its runs'. A nominal rate counts only where there is no other.
    CASE
        WHEN NOT bool_or(is_valid AND is_credible) THEN min(CASE WHEN is_valid THEN doubt END)
        ELSE coalesce(
            min(CASE WHEN is_valid AND is_credible THEN doubt END),
            CASE WHEN n_measured = 2 AND spread_pct > 20 THEN 'its two repeats disagree' END
        )
    END AS doubt, -- A doubt on one of the runs behind its figures, or that its only two are over 10% from their mean.
    coalesce(min(CASE WHEN is_valid THEN run_name END), min(run_name)) AS run_name, -- The name of one of its runs.
    coalesce(
        min(CASE WHEN tokens_basis <> 'nominal' THEN rate_basis END),
        min(CASE WHEN tokens_basis = 'nominal' THEN rate_basis END),
        min(CASE WHEN is_valid THEN rate_basis END)
    ) AS rate_basis -- That of its rate. A `whole run` rate counts only where there is no `steady state` one.
FROM $runs AS runs
GROUP BY {{ configuration_columns }}, fixed_settings_json, lone_run_id
