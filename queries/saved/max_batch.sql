-- What is the largest batch that ran?
-- One row per sweep: configurations that differ only in their batch size.
-- example: model=granite-3.1-8b-instruct
-- lead: max_batch_size, first_failed_batch_size, model, method, gpu_model, num_gpus, seq_len
-- fixed: the whole configuration except the batch size and the passes per step.
-- left out: impossible runs, which say nothing of memory, and excluded ones.
-- empty: No run that matches has a batch size.
WITH sweeps AS (
    SELECT
        *,
        concat_ws(chr(31), {{ pair_key(axis='batch_size') }}, {{ network_key }}) AS sweep
    FROM ({{ present_configs(batch_size=NULL) }}) AS chosen
    WHERE outcome <> 'impossible' AND batch_size IS NOT NULL
        AND NOT coalesce({{ is_fast_moe_fault }} AND $fast_moe IS NULL, false)
),

limits AS (
    SELECT sweep, max(batch_size) AS largest FROM sweeps WHERE outcome = 'ran' GROUP BY sweep
)

SELECT
    model,
    method,
    gpu_model,
    num_gpus,
    seq_len,
    largest AS max_batch_size, -- The largest batch that ran; NULL if none did.
    min(batch_size) FILTER (
        WHERE outcome = 'failed' AND batch_size > coalesce(largest, 0)
    ) AS first_failed_batch_size, -- The next larger batch, which failed; NULL if the sweep ended first.
    count(*) FILTER (
        WHERE outcome = 'failed' AND batch_size < largest
    ) AS n_smaller_failed, -- Smaller batches that failed all the same.
    max(gpu_memory_peak_pct) FILTER (WHERE batch_size = largest) AS gpu_memory_peak_pct, -- At the largest batch.
    CAST(sum(n_runs) AS BIGINT) AS n_runs, -- Runs in the sweep.
    num_nodes,
    bool_or(enable_roce) AS enable_roce,
    dtype,
    framework_version,
    bool_or(is_published) AS is_published,
    {{ json_as_map(json=settings_json) }} AS settings,
    min_by(outcome_reason, batch_size) FILTER (
        WHERE outcome = 'failed' AND batch_size > coalesce(largest, 0)
    ) AS outcome_reason, -- Why the nearest larger batch that gives a reason failed.
    max(tokens_per_second) FILTER (WHERE batch_size = largest) AS tokens_per_second, -- At the largest batch.
    min(tokens_basis) FILTER (WHERE batch_size = largest) AS tokens_basis,
    min(doubt) FILTER (WHERE batch_size = largest) AS doubt,
    min({{ setup_text }}) FILTER (WHERE coalesce(batch_size = largest, true)) AS setup -- The rest of that configuration.
FROM sweeps
LEFT JOIN limits USING (sweep)
GROUP BY
    sweep, model, method, gpu_model, num_gpus, num_nodes, seq_len, dtype, framework_version, settings_json, largest
ORDER BY is_published, model, method, gpu_model, num_gpus, seq_len, enable_roce, min(version_key), sweep

-- notes
SELECT note
FROM (
    SELECT note FROM ({{ token_notes(batch_size=NULL) }}) AS on_rates
    UNION ALL
    SELECT concat(
        'No GPU count is known for ', {{ counted(n=sum(n_runs), noun='failed run') }},
        ', so no other sweep shows that failure. Give it with: tunehouse ingest PATH --set num_gpus=N'
    )
    FROM answer
    WHERE num_gpus IS NULL AND max_batch_size IS NULL
    HAVING count(*) > 0
) AS notes
ORDER BY note NOT LIKE 'Based on%', note
