-- What each logged run's statements agree on.
-- needs: trainer_logs
WITH merged AS MATERIALIZED (
    SELECT
        run_id,
        -- `arg_min` passes over NULLs: each value is that of the first statement that has one.
        arg_min(COLUMNS(* EXCLUDE (
            run_id, origin, path, precedence, settings, extra, settings_json, extra_json, problem, measured_at,
            peak_memory_gib, gpu_memory_peak_pct, gpu_power_avg_watts, gpu_compute_avg_pct, failure_reason, dtype, summed_loss
        )), precedence),
        -- A wrapper that computes in FP8 leaves the trainer inside it at bf16.
        arg_min(dtype, (origin <> 'override', dtype <> 'fp8' OR origin NOT IN ('recorded', 'config'), precedence)) AS dtype,
        arg_min(measured_at, (origin <> 'override', origin = 'set', measured_at)) AS measured_at,
        arg_min(failure_reason, precedence) FILTER (WHERE origin IN ('override', 'set')) AS failure_reason,
        max(summed_loss) AS summed_loss,
        string_agg(DISTINCT problem, '; ' ORDER BY problem) AS problem,
        arg_min(origin, precedence) FILTER (WHERE method IS NOT NULL) AS method_origin,
        arg_min(origin, precedence) FILTER (WHERE framework IS NOT NULL) = 'override' AS is_framework_given,
        arg_min(framework_version, precedence) FILTER (WHERE origin IN ('override', 'set')) AS given_version
    FROM stored.log_statements
    GROUP BY run_id
),

said_settings AS (
    SELECT run_id, precedence, origin, unnest(map_entries(settings), recursive := true) FROM stored.log_statements
    UNION ALL
    -- The version of the trainer inside a wrapper decides its speed too.
    SELECT run_id, 1e9, 'implied', framework || '_version', framework_version
    FROM merged
    WHERE wrapper IS NOT NULL AND framework IS NOT NULL AND framework_version IS DISTINCT FROM given_version
),

settings AS (
    SELECT run_id, CAST(to_json(map(list(key ORDER BY key), list(value ORDER BY key))) AS TEXT) AS settings
    FROM (
        SELECT
            run_id,
            key,
            -- A wrapper may switch on what the arguments of the trainer inside it leave off.
            arg_min(value, (origin <> 'override', wrapper IS NOT NULL AND value = 'false', precedence)) AS value
        FROM said_settings
        INNER JOIN (SELECT run_id, wrapper FROM merged) USING (run_id)
        GROUP BY run_id, key
    )
    GROUP BY run_id
),

extras AS (
    SELECT run_id, list_reduce(list(extra ORDER BY precedence DESC), lambda a, b: CAST(json_merge_patch(a, b) AS TEXT)) AS extra -- noqa
    FROM (
        SELECT run_id, extra_json AS extra, min(precedence) AS precedence
        FROM stored.log_statements
        WHERE extra_json IS NOT NULL
        GROUP BY run_id, extra_json
    )
    GROUP BY run_id
),

files AS (
    SELECT
        members.run_id,
        arg_min(COLUMNS(['is_utc', 'warmup_records', 'is_averaged']), attempt_offset),
        arg_min(log.logs_totals, attempt_offset) AS logs_totals,
        arg_min({'file': path, 'id': source_id, 'line': source_line}, (NOT gives_steps, attempt_offset, precedence)) AS main,
        coalesce(
            any_value(log_ending) FILTER (WHERE gives_ending), CASE WHEN bool_or(has_caught_oom AND is_latest) THEN 'out_of_memory' END
        ) AS log_ending,
        any_value(failure_reason) FILTER (WHERE gives_ending) AS cause,
        arg_min(string_split(path, '/')[-2 - levels_up], precedence) FILTER (WHERE is_evidence) AS folder_name,
        bool_or(begins_late) AS begins_late,
        bool_or(resumed_keys IS NOT NULL AND origin = 'recorded') AS names_checkpoint,
        max(members.doubt) AS doubt,
        bool_or(log_form IN ('wandb', 'mlflow')) AS would_show_end,
        max(last_step) AS last_step
    FROM stored.log_members AS members
    INNER JOIN stored.trainer_logs AS log ON members.log_key = log.row_key
    WHERE members.is_superseded IS NOT true
    GROUP BY members.run_id
),

versions AS (
    SELECT
        run_id,
        -- `tunehouse run` records the version of each package.
        coalesce(framework_version, extra ->> (framework || '_version')) AS inner_version,
        coalesce(wrapper_version, given_version, extra ->> (replace(wrapper, '-', '_') || '_version')) AS outer_version,
        TRY_CAST(string_split(inner_version, '.')[:2] AS INTEGER[]) AS inner_release,
        TRY_CAST(string_split(coalesce(settings ->> 'trl_version', extra ->> 'trl_version'), '.')[:2] AS INTEGER[]) AS trl_release
    FROM merged
    LEFT JOIN extras USING (run_id)
    LEFT JOIN settings USING (run_id)
)

SELECT
    gpus.* EXCLUDE (run_id, problem),
    merged.* EXCLUDE (
        method_origin, is_framework_given, given_version, num_gpus, num_nodes, num_replicas, micro_batch_size, global_batch_size
    ) REPLACE (
        coalesce(job.job_id, merged.job_id) AS job_id,
        coalesce(merged.run_name, nullif(files.folder_name, '')) AS run_name,
        CASE
            WHEN merged.method = 'lora' AND method_origin <> 'override'
                AND ((settings.settings ->> 'quantization_bits') = '4' OR merged.model ILIKE '%bnb-4bit')
                THEN 'qlora'
            ELSE merged.method
        END AS method,
        CASE WHEN is_framework_given THEN merged.framework ELSE coalesce(wrapper, merged.framework) END AS framework,
        CASE WHEN wrapper IS NULL THEN inner_version ELSE outer_version END AS framework_version,
        coalesce(merged.dtype, default_dtype) AS dtype,
        coalesce(total_flos / total_steps_run, step_flos, CASE WHEN files.last_step = planned_steps THEN total_flos / planned_steps END)
            AS step_flos,
        -- Before version 5, Trainer divides the last session's loss by all steps, so it is less than a checkpoint shows.
        coalesce(
            is_resumed, nullif(files.names_checkpoint OR mean_loss * greatest(planned_steps, total_steps_run) < 0.98 * summed_loss, false)
        ) AS is_resumed,
        coalesce(
            seq_len, CASE WHEN coalesce(settings.settings ->> 'packing', settings.settings ->> 'stage') IS NOT NULL THEN max_length END
        ) AS seq_len,
        coalesce(files.cause, merged.failure_reason) AS failure_reason,
        nullif(concat_ws('; ', files.doubt, gpus.problem, merged.problem), '') AS problem
    ),
    settings.settings,
    extras.extra,
    files.* EXCLUDE (run_id, main, cause, doubt, folder_name, names_checkpoint),
    files.main.file AS path,
    files.main.id AS source_id,
    files.main.line AS source_line,
    job.job_state,
    -- The scope of each counter of tokens: how often it counts a batch that several GPUs share. NULL if that depends on
    -- a version that no file gives.
    1 / CASE
        WHEN coalesce(tp_size, 1) = 1 THEN 1
        -- The releases of torchtune without context parallelism.
        WHEN merged.framework = 'torchtune' AND cp_size IS NULL THEN tp_size
        WHEN coalesce(merged.framework, '') <> 'transformers' THEN 1
        WHEN counts_every_rank OR trl_release < list_value(1, 13) THEN tp_size
        WHEN trl_release IS NOT NULL THEN 1
    END / CASE
        -- TRL counts after the sequences are split, and Ulysses splits them in the data loader.
        WHEN coalesce(cp_size, 1) = 1 OR counts_every_rank IS NOT true THEN 1
        WHEN (settings.settings ->> 'sequence_parallel') = 'ulysses' THEN 1
        WHEN wrapper IN ('axolotl', 'ms-swift') OR inner_release < list_value(5, 3) THEN cp_size
        WHEN inner_release IS NOT NULL THEN 1
    END
    -- MaxText counts one of a sample's two sequences.
    * CASE WHEN merged.framework = 'maxtext' AND (settings.settings ->> 'stage') = 'dpo' THEN 2 ELSE 1 END AS token_factor
FROM merged
INNER JOIN files ON merged.run_id = files.run_id
INNER JOIN stored.log_gpus AS gpus ON merged.run_id = gpus.run_id
INNER JOIN stored.log_jobs AS job ON merged.run_id = job.run_id
INNER JOIN versions ON merged.run_id = versions.run_id
LEFT JOIN settings ON merged.run_id = settings.run_id
LEFT JOIN extras ON merged.run_id = extras.run_id
