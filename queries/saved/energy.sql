-- How much energy does a token cost?
-- One row per group: all joules over all tokens, at the GPU boards only. Padded and nominal rates have rows of their own.
-- param by TEXT = 'workload' IN (workload, model, method, gpu_model, all): a workload is a model, method and GPU
-- example: by=all
-- lead: model, method, gpu_model, joules_per_token, kwh_per_billion_tokens
-- fixed: only the group. Batch, length and GPU count may differ, so use compare for the effect of one of them.
-- left out: runs that failed, are excluded, or lack a power figure or a credible token rate.
-- empty: No run that matches has both a power figure and a credible token rate.
WITH measured AS (
    SELECT
        CASE WHEN $by IN ('workload', 'model') THEN model END AS model,
        CASE WHEN $by IN ('workload', 'method') THEN method END AS method,
        CASE WHEN $by IN ('workload', 'gpu_model') THEN gpu_model END AS gpu_model,
        is_published,
        tokens_basis,
        doubt,
        job_power_watts,
        tokens_per_second,
        tokens_per_joule,
        runtime_seconds
    FROM _counted_runs
    WHERE tokens_per_joule IS NOT NULL AND {{ filters }}
),

totals AS (
    SELECT
        model,
        method,
        gpu_model,
        is_published,
        CASE
            WHEN count(runtime_seconds) = count(*)
                THEN sum(job_power_watts * runtime_seconds) / sum(tokens_per_second * runtime_seconds)
            ELSE sum(job_power_watts) / sum(tokens_per_second)
        END AS joules_per_token, -- All joules over all tokens.
        max(tokens_per_joule) AS best_tokens_per_joule, -- That of the most frugal run.
        CASE
            WHEN count(runtime_seconds) = count(*) THEN 'runtime' ELSE 'equal time'
        END AS weighting, -- `runtime`; or `equal time` for each run, where a runtime is unknown.
        count(*) AS n_runs, -- Runs with power and rate.
        min(tokens_basis) AS tokens_basis,
        min(doubt) AS doubt
    FROM measured
    GROUP BY model, method, gpu_model, is_published, {{ token_rank }}
)

SELECT
    model,
    method,
    gpu_model,
    joules_per_token,
    1 / joules_per_token AS tokens_per_joule, -- All tokens over all joules.
    joules_per_token * 1e9 / 3.6e6 AS kwh_per_billion_tokens, -- The same, in kilowatt-hours.
    best_tokens_per_joule,
    weighting,
    n_runs,
    is_published,
    tokens_basis,
    doubt
FROM totals
ORDER BY is_published, {{ token_rank }}, joules_per_token, model, method, gpu_model

-- notes
{{ token_notes }}
