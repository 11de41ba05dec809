-- Which configuration trains each model fastest?
-- One row per model, method and GPU model, the best first. Repeats count by their median.
-- Rates that count padding, nominal rates and published results have rows of their own, after the others.
-- param per_gpu BOOLEAN = false: rank tokens/s or samples/s per GPU, not for the whole job
-- example: method=full seq_len=4096
-- example: metric=peak_memory_gib
-- lead: run_name, model, method, gpu_model, num_gpus, batch_size, value, setup, doubt
-- fixed: model, method and GPU model; all else may differ.
-- left out: runs that failed, are excluded, or have no credible value of the metric.
-- empty: No run that matches has a value of the metric. Try metric=step_seconds, or see what there is:
--   tunehouse sql "FROM configs"
WITH with_metric AS (
    SELECT
        *,
        {{ chosen_metric(
            has_tokens=bool_or(tokens_basis IS NOT NULL) OVER (PARTITION BY model, method, gpu_model, is_published)
        ) }} AS metric -- What the configurations are ranked by.
    FROM ({{ chosen_configs }}) AS chosen
    WHERE outcome = 'ran'
),

measured AS (
    SELECT
        *,
        {{ metric_value(metric=metric) }} AS measure,
        CASE metric
            WHEN 'tokens_per_second' THEN tokens_per_second_per_gpu
            WHEN 'samples_per_second' THEN samples_per_second / num_gpus
            ELSE measure
        END AS measure_per_gpu,
        {{ token_rank(metric=metric) }} AS token_rank,
        CASE WHEN {{ metric_is_better_high }} THEN 1 ELSE -1 END AS direction
    FROM with_metric
),

ranked AS (
    SELECT
        *,
        CASE WHEN $per_gpu THEN measure_per_gpu ELSE measure END
            AS value, -- Its value of the metric; per GPU with `per_gpu`.
        row_number() OVER (
            PARTITION BY model, method, gpu_model, is_published, token_rank
            ORDER BY direction * value DESC NULLS LAST, direction * measure_per_gpu DESC NULLS LAST, config_id
        ) AS place,
        count(*) OVER (
            PARTITION BY model, method, gpu_model, is_published, token_rank
        ) AS n_configs -- Configurations that it was chosen from.
    FROM measured
    WHERE coalesce(measure, measure_per_gpu) IS NOT NULL
)

SELECT
    model,
    method,
    gpu_model,
    num_gpus,
    seq_len,
    batch_size,
    tokens_per_second,
    tokens_per_second_per_gpu,
    CASE WHEN {{ counts_tokens(metric=metric) }} THEN n_measured ELSE n_valid END AS n_runs, -- Runs behind the value.
    n_configs,
    dtype,
    enable_roce,
    is_published,
    run_id,
    metric,
    value,
    samples_per_second,
    tokens_basis,
    doubt,
    {{ setup_text }} AS setup, -- The rest of the configuration.
    run_name
FROM ranked
WHERE place = 1
ORDER BY is_published, metric DESC, token_rank, direction * value DESC NULLS LAST, model, method, gpu_model

-- notes
{{ figure_notes(opening='Best of ', based_on=concat(
    {{ counted(n=sum(n_configs), noun='configuration') }}, ', from ', {{ counted(n=sum(n_runs), noun='run') }}
)) }}
