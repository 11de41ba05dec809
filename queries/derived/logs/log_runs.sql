-- The runs of trainer logs and of goodput records, with the columns of `runs`.
-- needs: log_facts, goodput_records
WITH flos_parameters AS (
    {{ flos_parameters }}
),

-- A run that the latest version of MLflow's store calls deleted is gone, with all its files.
deleted AS (
    SELECT members.run_id
    FROM stored.log_members AS members
    INNER JOIN stored.trainer_logs AS log ON members.log_key = log.row_key
    WHERE log.tracker_id IN (
        SELECT stage.tracker_id
        FROM stored.trainer_logs AS stage
        INNER JOIN stored.sources AS files ON coalesce(stage.reread_in, stage.source_id) = files.source_id
        WHERE stage.log_form = 'mlflow stage'
        GROUP BY stage.tracker_id
        HAVING max((files.ingested_at, files.version, coalesce(stage.is_deleted, false)))[3]
    )
),

joined AS (
    SELECT
        facts AS fact,
        rates AS rate,
        power,
        coalesce(rates.token_rate, rates.device_rate, rates.sample_rate, rates.step_seconds) IS NOT NULL AS is_steady,
        -- After a resumption the trainer's totals count the earlier sessions, and its runtime does not.
        facts.runtime_seconds IS NOT NULL AND coalesce(facts.is_resumed, restart.attempt IS NOT NULL) AS has_mixed_totals,
        CASE WHEN NOT has_mixed_totals THEN facts.runtime_seconds END AS whole_seconds,
        -- The steps that the trainer's own rates count. Older versions count those planned, even if it stopped early.
        facts.trainer_steps_per_second * whole_seconds AS rated_steps,
        0.0005 * whole_seconds + 0.002 * rated_steps AS rated_error,
        -- Its last epoch shows that, though a console prints only two decimals of it.
        (facts.num_epochs + 0.005) * facts.steps_per_epoch < 0.95 * (rated_steps - rated_error) AS stopped_early,
        coalesce(
            facts.total_steps_run,
            CASE WHEN stopped_early AND facts.num_epochs >= 0.1 THEN CAST(facts.num_epochs * facts.steps_per_epoch AS BIGINT) END,
            CASE WHEN rated_steps - facts.last_step <= rated_error THEN nullif(facts.last_step, 0) END,
            CASE WHEN abs(rated_steps - facts.planned_steps) <= rated_error AND stopped_early IS NOT true THEN facts.planned_steps END
        ) AS whole_steps,
        -- torchtune counts only the tokens that have a label, which are all only if no prompt is masked.
        facts.framework = 'torchtune' AND facts.extra['train_on_input'] IS DISTINCT FROM 'true' AND coalesce(
            rates.device_rate * rates.step_seconds * coalesce(facts.tp_size, 1) * coalesce(facts.cp_size, 1)
            < 0.9 * facts.micro_batch_size * facts.grad_accum * facts.seq_len,
            facts.micro_batch_size IS NOT NULL
        ) AS counts_too_few,
        -- The share of the runtime that did not go to evaluations.
        coalesce(1 - CASE WHEN facts.evaluation_seconds < facts.runtime_seconds THEN facts.evaluation_seconds / facts.runtime_seconds END, 1)
            AS training_share,
        flos.parameters,
        flos.is_proven,
        flos.may_be_sharded,
        rates.run_id IS NOT NULL OR facts.last_step IS NOT NULL AS has_stepped,
        'step ' || facts.last_step || coalesce(' of ' || facts.planned_steps, '') AS step_reached,
        CASE
            WHEN facts.log_ending = 'finish' THEN NULL
            WHEN facts.log_ending = 'abort' THEN 'it did not reach the target quality'
            -- What goes wrong after the last step, as in saving or a last evaluation, says nothing against the configuration.
            WHEN facts.last_step >= facts.planned_steps THEN NULL
            WHEN facts.log_ending = 'out_of_memory' THEN 'out of memory'
            WHEN facts.log_ending = 'host_out_of_memory' THEN 'out of memory on the host'
            WHEN facts.job_state = 'OUT_OF_MEMORY' THEN 'out of memory on the host'
            WHEN facts.log_ending IN ('interrupt', 'stop') AND NOT has_stepped THEN 'it was stopped before its first logged step'
            WHEN facts.log_ending = 'crash' THEN concat(
                'it crashed', CASE WHEN NOT has_stepped THEN ' before its first logged step' END, ': ' || facts.failure_reason
            )
        END AS failure
    FROM stored.log_facts AS facts
    LEFT JOIN stored.log_rates AS rates ON facts.run_id = rates.run_id
    LEFT JOIN stored.log_power AS power ON facts.run_id = power.run_id
    LEFT JOIN stored.log_attempts AS restart ON facts.run_id = restart.run_id AND restart.attempt = 2
    LEFT JOIN flos_parameters AS flos ON facts.run_id = flos.run_id
    WHERE facts.run_id NOT IN (SELECT run_id FROM deleted)
),

-- DuckDB writes out an alias wherever its own SELECT uses it, so a long chain of them takes several steps.
with_samples AS (
    SELECT
        *,
        CASE
            WHEN coalesce(rated_steps - whole_steps <= rated_error, NOT stopped_early, whole_seconds IS NOT NULL)
                THEN fact.trainer_samples_per_second * fact.sample_factor
        END AS rated_samples,
        -- The last batch of an epoch may be short, but none is longer than stated. The trainer's rate has three decimals.
        rated_samples * whole_seconds / whole_steps AS rated_batch,
        CASE
            WHEN rated_samples >= 0.1 AND coalesce(rated_batch < 0.99 * fact.global_batch_size, true)
                THEN coalesce(rated_batch, fact.global_batch_size)
            ELSE fact.global_batch_size
        END AS step_samples,
        CASE
            WHEN rated_batch > 1.01 * step_samples THEN step_samples * whole_steps / whole_seconds ELSE rated_samples
        END AS whole_sample_rate
    FROM joined
),

with_flos AS (
    SELECT
        *,
        -- `total_flos` gives the tokens of a run that counts none, if they fit its samples.
        CASE
            WHEN coalesce(fact.num_tokens, fact.counted_step_tokens, rate.step_tokens, rate.token_rate) IS NULL
                THEN 6 * parameters
        END AS unchecked_flos,
        coalesce(fact.step_flos / step_samples, fact.total_flos / (whole_sample_rate * whole_seconds)) / unchecked_flos
        / {{ sequences_per_sample(json=fact.settings_json) }} AS sample_tokens,
        CASE
            WHEN sample_tokens >= CASE WHEN fact.settings['packing'] = 'true' THEN coalesce(0.8 * fact.seq_len, 16) ELSE 16 END
                AND coalesce(sample_tokens <= 1.05 * fact.seq_len, true)
                OR (sample_tokens IS NULL AND is_proven)
                THEN unchecked_flos
        END AS checked_flos,
        -- A count of one shard would be too low by the number of GPUs.
        may_be_sharded AND coalesce(sample_tokens * fact.num_gpus <= 1.02 * fact.seq_len, true) AS may_be_shard
    FROM with_samples
),

with_rates AS (
    SELECT
        *,
        CASE WHEN NOT may_be_shard THEN checked_flos END AS token_flos,
        coalesce(fact.num_tokens * fact.token_factor, fact.total_flos / token_flos) AS whole_tokens,
        coalesce(fact.counted_step_tokens * fact.token_factor, rate.step_tokens, fact.step_flos / token_flos)
            AS mean_step_tokens,
        coalesce(
            rate.token_rate,
            CASE WHEN whole_seconds IS NOT NULL THEN whole_tokens / whole_steps / rate.step_seconds END,
            mean_step_tokens / rate.step_seconds
        ) AS steady_token_rate,
        CASE
            WHEN steady_token_rate IS NULL THEN coalesce(whole_tokens, mean_step_tokens * whole_steps) / whole_seconds / training_share
        END AS whole_token_rate,
        CASE
            WHEN NOT is_steady THEN coalesce(
                whole_seconds / whole_steps,
                -- The batch gives a finer figure than a few digits of steps a second, unless some batches are short.
                CASE
                    WHEN whole_sample_rate IS NOT NULL AND (
                        rated_error < 0.01 * rated_steps
                        OR rated_steps - whole_sample_rate * whole_seconds / fact.global_batch_size > rated_error
                    ) THEN whole_seconds / rated_steps
                END
            ) * training_share
        END AS whole_step_seconds,
        coalesce(whole_token_rate, whole_step_seconds, CASE WHEN NOT is_steady THEN whole_sample_rate END) IS NOT NULL AS is_whole
    FROM with_flos
),

-- MLPerf's clock runs from one event to the other.
timed AS (
    SELECT
        blocks.run_id,
        min(records.logged_at) AS first_event_at,
        bool_or(records.record_kind = 'start') AS has_header,
        epoch(
            max(records.logged_at) FILTER (WHERE records.record_kind IN ('finish', 'abort'))
            - min(records.logged_at) FILTER (WHERE records.record_kind = 'run_start')
        ) AS seconds
    FROM stored.log_records AS records
    INNER JOIN stored.log_blocks AS blocks ON records.block_key = blocks.block_key
    WHERE blocks.gives_events AND records.record_kind <> 'step'
    GROUP BY blocks.run_id
),

logged AS MATERIALIZED (
    SELECT
        fact.* EXCLUDE (
            file_job_id, num_replicas, chips_per_slice, devices_per_chip, is_resumed, total_steps_run, mlperf_benchmark,
            mlperf_system, settings, extra, settings_json, extra_json, log_ending, path, is_utc, job_state,
            warmup_records, is_averaged, logs_totals, wrapper, wrapper_version, replica_batch, ranks_seen, node_gpus,
            planned_steps, logging_steps, steps_per_epoch, counts_every_rank, model_shape, last_step, token_factor,
            begins_late, num_epochs, has_step_limit, rated_gpus, counted_step_tokens, total_flos, step_flos, evaluation_seconds,
            n_evaluations, max_length, default_dtype, sums_memory, sampled_gpus, sample_factor, would_show_end, scope_doubt,
            named_gpu, num_parameters, evaluations, mean_loss, summed_loss, is_unsharded
        ) REPLACE (
            coalesce(fact.gpu_model, power.gpu_model, fact.named_gpu) AS gpu_model,
            coalesce(rate.num_gpus, fact.num_gpus, CAST(fact.chips_per_slice AS BIGINT)) AS num_gpus,
            coalesce(rate.logged_batch, fact.global_batch_size) AS global_batch_size,
            coalesce(fact.is_valid, failure IS NULL) AS is_valid,
            coalesce(failure, CASE WHEN NOT fact.is_valid THEN fact.failure_reason END) AS failure_reason,
            -- Steps that all have as many tokens are of samples of one length.
            coalesce(
                fact.seq_len,
                CASE
                    WHEN rate.is_even AND rate.step_tokens % fact.global_batch_size = 0
                        THEN TRY_CAST(rate.step_tokens / fact.global_batch_size AS INTEGER)
                END
            ) AS seq_len,
            TRY_CAST(whole_tokens AS BIGINT) AS num_tokens,
            coalesce(steady_token_rate, whole_token_rate, fact.tokens_per_second) AS tokens_per_second,
            CASE
                WHEN counts_too_few IS NOT true
                    THEN coalesce(rate.device_rate, fact.tokens_per_second_per_gpu * coalesce(fact.token_factor, 1))
            END AS tokens_per_second_per_gpu,
            coalesce(
                rate.sample_rate,
                CASE WHEN NOT is_steady THEN whole_sample_rate / training_share WHEN fact.logs_totals THEN step_samples / rate.step_seconds END,
                fact.samples_per_second
            ) AS samples_per_second,
            coalesce(rate.step_seconds, whole_step_seconds, fact.step_seconds) AS step_seconds,
            coalesce(fact.runtime_seconds, timed.seconds, rate.stepping_seconds) AS runtime_seconds,
            CASE WHEN is_whole THEN whole_steps WHEN is_steady THEN rate.n_steps END AS n_steps,
            CASE WHEN is_whole THEN 'whole run' WHEN is_steady THEN 'steady state' END AS rate_basis,
            coalesce(rate.device_tflops, fact.tflops_per_gpu) AS tflops_per_gpu,
            coalesce(rate.mfu_pct, fact.reported_mfu_pct) AS reported_mfu_pct,
            -- Samples cover only the steady steps, and may miss a peak.
            coalesce(
                CASE WHEN power.peak_memory_gib IS NOT NULL THEN greatest(power.peak_memory_gib, fact.peak_memory_gib) END,
                rate.memory_gib,
                CASE WHEN fact.sums_memory IS NOT true THEN fact.peak_memory_gib END
            ) AS peak_memory_gib,
            coalesce(power.gpu_memory_peak_pct, fact.gpu_memory_peak_pct) AS gpu_memory_peak_pct,
            coalesce(power.gpu_compute_avg_pct, fact.gpu_compute_avg_pct) AS gpu_compute_avg_pct,
            coalesce(power.gpu_power_avg_watts, fact.gpu_power_avg_watts) AS gpu_power_avg_watts,
            coalesce(power.gpu_power_min_watts, fact.gpu_power_min_watts) AS gpu_power_min_watts,
            coalesce(power.gpu_power_max_watts, fact.gpu_power_max_watts) AS gpu_power_max_watts,
            coalesce(least(timed.first_event_at, rate.first_logged_at), fact.measured_at) AS measured_at,
            nullif(concat_ws(
                '; ',
                CASE WHEN rate.n_bad_losses > 0 THEN concat('the loss is NaN or infinite', ' from step ' || rate.first_bad_step) END,
                CASE WHEN rate.is_all_warmup AND fact.log_ending IS NULL THEN 'only warm-up steps are logged' END,
                CASE
                    WHEN failure IS NOT NULL OR fact.log_ending IN ('finish', 'stop') THEN NULL
                    WHEN fact.log_ending = 'crash' THEN 'the log ends in a traceback'
                    WHEN fact.log_ending LIKE '%out_of_memory' THEN 'it ran out of memory after its training had ended'
                    WHEN fact.last_step >= fact.planned_steps THEN NULL
                    WHEN fact.log_ending = 'interrupt' THEN concat('it was interrupted', ' at ' || step_reached)
                    WHEN fact.job_state IN ('CANCELLED', 'TIMEOUT', 'FAILED', 'NODE_FAIL', 'PREEMPTED', 'DEADLINE')
                        THEN concat('its job ended as ', fact.job_state, ' at ' || step_reached)
                    -- The last steps of a run may not be logged.
                    WHEN fact.would_show_end OR fact.last_step + coalesce(fact.logging_steps, 1) <= fact.planned_steps
                        THEN concat('it has no end', ' after ' || step_reached, ', so it was killed or is still running')
                END,
                CASE
                    WHEN fact.token_factor IS NULL AND coalesce(fact.num_tokens, fact.counted_step_tokens) IS NOT NULL THEN concat(
                        'its count of tokens is not used, as some versions count a shared batch on each GPU. Give --set ',
                        CASE WHEN fact.counts_every_rank THEN 'framework_version' ELSE 'trl_version' END, '=VERSION'
                    )
                    WHEN checked_flos IS NOT NULL AND may_be_shard AND fact.settings['fsdp'] IS NULL
                        THEN 'its total_flos is not used, as it may be of one shard. Ingest training_args.bin, or give --set fsdp=false'
                END,
                CASE
                    WHEN fact.n_evaluations > 2 AND fact.evaluation_seconds IS NULL AND (is_whole OR is_steady)
                        THEN 'its rate includes evaluations, whose time no file gives'
                END,
                CASE WHEN has_mixed_totals AND NOT is_steady THEN 'it was resumed, so its totals give no rate' END,
                -- Only the trainer's header or its last saved state would show a resumption.
                CASE
                    WHEN is_whole AND fact.total_steps_run IS NULL AND timed.has_header IS NOT true
                        AND fact.begins_late IS NOT false
                        THEN 'if it was resumed, which its files do not show, the rate is too high'
                END,
                CASE WHEN rate.was_resized AND is_steady THEN concat(
                    'its size changed: the rate is that ',
                    coalesce('on ' || rate.slices || ' slices', 'at a batch of ' || rate.logged_batch, 'of some steps')
                ) END,
                CASE
                    WHEN fact.framework = 'torchtune' AND rate.device_rate IS NOT NULL AND fact.micro_batch_size IS NULL
                        THEN 'its token rate leaves out any masked prompts'
                END,
                power.problem,
                rate.scope_doubt,
                fact.problem
            ), '') AS problem
        ),
        fact.settings_json AS settings,
        fact.extra_json AS extra,
        CAST(token_flos / 6 AS BIGINT) AS flos_parameters,
        -- TRL counts the tokens of the samples. The other counters of Trainer count the padding of a batch too.
        CASE
            WHEN 'true' IN (fact.settings['packing'], fact.settings['padding_free']) THEN NULL
            WHEN fact.counts_every_rank AND fact.extra['include_num_input_tokens_seen'] = 'non_padding' THEN NULL
            WHEN (token_flos IS NOT NULL OR fact.counts_every_rank) AND coalesce(steady_token_rate, whole_token_rate) IS NOT NULL THEN 'true'
        END AS counts_padding
    FROM with_rates
    LEFT JOIN timed ON fact.run_id = timed.run_id
),

recorded_sizes AS (
    SELECT
        run_id,
        any_value(num_gpus) AS num_gpus,
        median(seconds) FILTER (WHERE is_whole AND step_place > 1) AS step_seconds,
        nullif(count(seconds) FILTER (WHERE is_whole AND step_place > 1), 0) AS n_steps,
        CASE WHEN n_steps > 0 THEN 'steady state' END AS rate_basis,
        sum(sum(seconds)) OVER (PARTITION BY run_id) AS runtime_seconds,
        CASE
            WHEN count(*) OVER (PARTITION BY run_id) > 1
                THEN 'its size changed: the rate is that on ' || live_slices || ' slices'
        END AS problem
    FROM stored.goodput_pieces
    WHERE attempt IS NOT NULL AND run_id NOT IN (SELECT run_id FROM stored.log_facts)
    GROUP BY run_id, live_slices
    QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY n_steps IS NULL, live_slices DESC NULLS LAST) = 1
),

recorded_facts AS (
    SELECT
        run_id,
        arg_max(COLUMNS(* EXCLUDE (
            run_id, record_kind, is_end, clock_seconds, step_count, live_slices, planned_slices, chips_per_slice,
            num_gpus, settings, settings_json, source_id, source_line, row_key
        )), clock_seconds),
        arg_max(nullif(settings_json, '{}'), clock_seconds) AS settings,
        arg_min(COLUMNS(['source_id', 'source_line']), (clock_seconds, source_line)),
        make_timestamp(CAST(min(clock_seconds) * 1e6 AS BIGINT)) AS measured_at,
        true AS is_valid
    FROM _goodput_records
    GROUP BY run_id
),

repeats AS (
    SELECT run_id, extra, hash({{ each_column(sql=$column) }}, settings) AS configuration
    FROM logged
    WHERE model IS NOT NULL AND seq_len IS NOT NULL AND extra IS NOT NULL
),

-- A key that is not known to decide speed may do so all the same.
differences AS (
    SELECT configuration, string_agg(key, ', ' ORDER BY key) AS keys
    FROM (
        SELECT configuration, key
        FROM (
            SELECT configuration, unnest(map_entries(CAST(CAST(extra AS JSON) AS MAP (TEXT, TEXT))), recursive := true)
            FROM (SELECT DISTINCT configuration, extra FROM repeats)
        )
        GROUP BY configuration, key
        HAVING min(value) <> max(value)
    )
    CROSS JOIN (SELECT CAST(NULL AS TEXT) AS dtype, CAST(NULL AS TEXT) AS framework, false AS is_on_one_node)
    WHERE {{ is_harmless_setting(key=key, value='') }} IS NOT true
        -- These say only what is done besides training.
        AND NOT regexp_matches(key, '^(do|eval|per_device_eval|save|hub|push_to|logging|overwrite|load_best|metric_for|greater_is)_')
        AND key NOT IN ('owner', 'host', 'exit_status', 'wall_seconds', 'stopped_by', 'repeat', 'command', 'given')
    GROUP BY configuration
),

-- `--override` outweighs what the steps measure, too.
overridden AS (
    SELECT
        run_id,
        arg_min(COLUMNS([
            'global_batch_size', 'tokens_per_second', 'tokens_per_second_per_gpu', 'samples_per_second', 'step_seconds',
            'peak_memory_gib', 'gpu_power_avg_watts', 'measured_at'
        ]), precedence) AS "given_\0" -- noqa
    FROM stored.log_statements
    WHERE origin = 'override'
    GROUP BY run_id
),

all_runs AS (
    SELECT
        logged.* REPLACE (
            coalesce(given_global_batch_size, global_batch_size) AS global_batch_size,
            coalesce(given_tokens_per_second, given_tokens_per_second_per_gpu * num_gpus, tokens_per_second) AS tokens_per_second,
            coalesce(given_tokens_per_second_per_gpu, tokens_per_second_per_gpu) AS tokens_per_second_per_gpu,
            coalesce(given_samples_per_second, samples_per_second) AS samples_per_second,
            coalesce(given_step_seconds, step_seconds) AS step_seconds,
            coalesce(given_peak_memory_gib, peak_memory_gib) AS peak_memory_gib,
            coalesce(given_gpu_power_avg_watts, gpu_power_avg_watts) AS gpu_power_avg_watts,
            coalesce(given_measured_at, measured_at) AS measured_at,
            nullif(concat_ws('; ', problem, 'its repeats differ in ' || keys), '') AS problem
        )
    FROM logged
    LEFT JOIN overridden USING (run_id)
    LEFT JOIN repeats USING (run_id)
    LEFT JOIN differences USING (configuration)
    UNION ALL BY NAME
    SELECT * FROM recorded_sizes INNER JOIN recorded_facts USING (run_id)
)

SELECT
    * EXCLUDE (flos_parameters, counts_padding) REPLACE (
        -- Runs of unknown models are no repeats of each other, unless they were recorded with one command.
        CASE
            WHEN model IS NULL THEN CAST(json_merge_patch(
                coalesce(settings, '{}'), json_object('unnamed_run', coalesce(left(md5(extra ->> 'command'), 16), run_id))
            ) AS TEXT)
            ELSE coalesce(settings, '{}')
        END AS settings,
        CAST(json_merge_patch(
            coalesce(extra, '{}'), json_object('flos_parameters', CAST(flos_parameters AS TEXT), 'counts_padding', counts_padding)
        ) AS TEXT) AS extra
    )
FROM all_runs
ORDER BY run_id
