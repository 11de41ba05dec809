-- Each configuration in the present tense, as a job that can be judged. One row per configuration.
-- One that a newer version has replaced is not `is_current`, and counts only if its version is asked for.
WITH present AS (
    {{ combined_runs(runs=_current_runs) }}
),

listed AS (
    SELECT *, true AS is_current FROM present
    UNION ALL
    SELECT *, false FROM configs WHERE config_id NOT IN (SELECT config_id FROM present)
)

SELECT
    config_id, run_id, n_runs, n_measured, is_current,
    {{ configuration_columns }},
    settings, outcome, outcome_reason, tokens_basis, doubt, gpu_memory_peak_pct,
    coalesce(method, 'full') AS job_method,
    greatest(ep_size, fast_moe) AS job_ep_size,
    coalesce(micro_batch_size, coalesce(batch_size, global_batch_size) / num_gpus * tp_size * pp_size * cp_size) AS micro_batch,
    -- A step of unknown accumulation may be many passes, so it says nothing of memory.
    coalesce(micro_batch_size, batch_size) IS NOT NULL AS has_pass,
    concat_ws(' ', CASE WHEN is_published THEN 'published' END, framework) AS harness,
    -- The rest of the setup, each as `name=value`. The layout, the commit and the model's shape are no part of it.
    list_sort(list_filter(
        list_concat(
            string_split(concat_ws(
                chr(31), {{ shown_columns_key }}, CASE WHEN coalesce(micro_batch_size, batch_size) IS NULL THEN 'batch=per_step' END
            ), chr(31)),
            list_transform(map_entries(settings), lambda entry: entry.key || '=' || entry.value)
        ),
        lambda trait: NOT regexp_matches(
            trait, '^($|[tpce]p_size=|git_|hidden_|intermediate_|vocab_|tie_word|max_pos|num_[a-z_]*(layers|heads|params))'
        )
    )) AS traits,
    {{ may_be_out_of_memory }} AS is_too_large,
    coalesce({{ is_fast_moe_fault }}, false) AS is_fast_moe_fault,
    tokens_per_second_per_gpu AS measured_rate,
    peak_memory_gib AS measured_gib,
    runtime_seconds * tokens_per_second / seq_len AS run_samples
FROM listed
WHERE outcome <> 'impossible' AND model IS NOT NULL AND num_gpus >= tp_size * pp_size * cp_size AND seq_len > 0
    AND coalesce(micro_batch_size, batch_size, global_batch_size) > 0
