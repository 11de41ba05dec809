-- The GPUs and the batch of each logged run, checked against each other and against every count that is stated.
-- needs: trainer_logs
WITH stated AS (
    SELECT
        run_id,
        arg_min(COLUMNS([
            'tp_size', 'pp_size', 'cp_size', 'grad_accum', 'global_batch_size', 'num_replicas', 'replica_batch',
            'trainer_samples_per_second', 'trainer_steps_per_second', 'runtime_seconds', 'num_epochs', 'has_step_limit',
            'total_steps_run',
            'rated_gpus', 'framework', 'framework_version', 'wrapper'
        ]), precedence),
        arg_min(num_gpus, precedence) FILTER (WHERE origin <> 'job') AS stated_gpus,
        max(TRY_CAST(settings_json ->> 'num_generations' AS INTEGER)) AS num_generations,
        max(TRY_CAST(extra_json ->> 'num_iterations' AS INTEGER)) AS num_iterations,
        bool_or((settings_json ->> 'packing') = 'true') AS is_packed,
        -- A tracker samples all the GPUs of its host. Those at work may be the run's, or another job's.
        list_distinct(flatten(list(string_split(sampled_gpus, ' ')) FILTER (WHERE gpu_compute_avg_pct >= 5))) AS busy_gpus,
        arg_min(micro_batch_size, precedence) AS stated_batch,
        arg_min(origin, precedence) FILTER (WHERE micro_batch_size IS NOT NULL) AS batch_origin,
        max(ranks_seen) AS ranks_seen,
        min(node_gpus) AS node_gpus,
        bool_or(chips_per_slice IS NOT NULL) AS has_slices,
        bool_or(trainer_samples_per_second IS NOT NULL OR replica_batch IS NOT NULL) AS has_whole_batches
    FROM stored.log_statements
    GROUP BY run_id
),

batches AS (
    SELECT
        *,
        CAST(coalesce(tp_size, 1) AS HUGEINT) * coalesce(pp_size, 1) * coalesce(cp_size, 1) AS replica_gpus,
        CASE
            WHEN batch_origin = 'override' THEN stated_batch
            -- With neither degrees nor accumulation, it would pass for the batch of each GPU.
            WHEN batch_origin = 'launch' AND coalesce(grad_accum, tp_size) IS NULL AND NOT has_whole_batches THEN NULL
            -- The trainer may have lowered the batch until it fitted.
            ELSE least(stated_batch, replica_batch)
        END AS micro_batch_size,
        CAST(micro_batch_size AS HUGEINT) * grad_accum AS share,
        -- By epochs, Trainer's samples/s counts the rows of the data set, which need not be what the batch counts.
        CASE
            WHEN has_step_limit THEN 1
            WHEN wrapper = 'axolotl' AND is_packed THEN NULL
            ELSE coalesce(num_generations * coalesce(num_iterations, 1), 1)
        END AS sample_factor,
        -- The two rates have three decimals, which for a slow run the count of its steps improves on.
        CASE
            WHEN abs(total_steps_run / runtime_seconds - trainer_steps_per_second) <= 0.0005 THEN total_steps_run / runtime_seconds
        END AS step_rate,
        trainer_samples_per_second * sample_factor / coalesce(step_rate, trainer_steps_per_second) / share AS rated,
        rated * (CAST(step_rate IS NULL AS INTEGER) * 0.0005 / trainer_steps_per_second + 0.0005 / trainer_samples_per_second + 0.001)
            AS rated_error,
        -- And an epoch may end in a short step, or in one that is not counted.
        rated_error + rated * num_epochs / (trainer_steps_per_second * runtime_seconds) AS epoch_error
    FROM stated
),

replicated AS MATERIALIZED (
    SELECT
        * EXCLUDE (num_replicas),
        nullif(TRY_CAST(CASE
            -- Before 0.7, NeMo Automodel's rate per GPU takes the GPUs of a split model for one.
            WHEN framework = 'nemo-automodel' AND coalesce(tp_size, 1) * coalesce(pp_size, 1) > 1
                AND coalesce(TRY_CAST(string_split(framework_version, '.')[:2] AS INTEGER[]) < [0, 7], true) THEN NULL
            WHEN rated_gpus % replica_gpus = 0 THEN rated_gpus // replica_gpus
            WHEN rated_error < 0.3 AND abs(rated - round(rated)) <= rated_error THEN round(rated)
            WHEN ceil(rated - epoch_error) = floor(rated + epoch_error) THEN floor(rated + epoch_error)
        END AS INTEGER), 0) AS rated_replicas,
        coalesce(num_replicas, CASE WHEN global_batch_size % share = 0 THEN global_batch_size // share END) AS stated_replicas,
        -- What follows from two rates overrules no count but that of the job, of which a run may use a part.
        coalesce(
            stated_replicas, CASE WHEN coalesce(stated_gpus % (rated_replicas * replica_gpus) = 0, true) THEN rated_replicas END
        ) AS replicas,
        replicas * replica_gpus AS computed
    FROM batches
),

counts AS MATERIALIZED (
    SELECT
        said.run_id,
        said.num_gpus,
        said.origin,
        said.precedence,
        CASE
            WHEN said.origin = 'override' THEN NULL
            WHEN said.num_gpus % run.replica_gpus <> 0 THEN format('tp × pp × cp is {}', run.replica_gpus)
            WHEN said.num_gpus < run.ranks_seen THEN format('rank {} printed a line', run.ranks_seen - 1)
            -- A replica may span GPUs without a word in the log. But a run may use only a part of its job.
            WHEN said.num_gpus <> run.computed AND (
                said.num_gpus % run.computed <> 0 OR said.origin = 'job'
                OR (run.replica_gpus > 1 AND run.stated_replicas IS NOT NULL)
            ) THEN 'the batch size suggests ' || run.computed
        END AS objection
    FROM stored.log_statements AS said
    INNER JOIN replicated AS run ON said.run_id = run.run_id
    WHERE said.num_gpus IS NOT NULL
),

weighed AS (
    SELECT
        run_id,
        arg_min(num_gpus, precedence) FILTER (WHERE objection IS NULL) AS supported,
        arg_min(origin, precedence) FILTER (WHERE objection IS NULL) AS supported_origin,
        arg_min({'gpus': num_gpus, 'origin': origin, 'objection': objection}, precedence) AS foremost,
        arg_min(num_gpus, precedence) FILTER (WHERE origin = 'recorded') AS recorded,
        max(num_gpus) FILTER (WHERE origin = 'job') AS job_gpus
    FROM counts
    GROUP BY run_id
),

decided AS MATERIALIZED (
    SELECT
        *,
        TRY_CAST(CASE
            WHEN supported IS NOT NULL THEN supported
            WHEN has_slices THEN NULL
            WHEN computed >= coalesce(ranks_seen, 1) THEN computed
            WHEN foremost IS NULL AND computed IS NULL AND node_gpus = 1 AND coalesce(ranks_seen, 1) = 1 THEN 1
        END AS INTEGER) AS num_gpus
    FROM replicated
    LEFT JOIN weighed USING (run_id)
),

nodes AS (
    SELECT said.run_id, arg_min(said.num_nodes, said.precedence) AS num_nodes
    FROM stored.log_statements AS said
    INNER JOIN decided AS run ON said.run_id = run.run_id
    -- The nodes of a launch, a job or a system are the run's only if it used all their GPUs.
    WHERE said.origin IN ('override', 'set') OR said.num_nodes = 1 OR coalesce(said.num_gpus = run.num_gpus, true)
    GROUP BY said.run_id
),

-- A tracker's figures are the run's only if no more GPUs were at work than it has.
figures AS (
    SELECT
        said.run_id,
        max(COLUMNS(['peak_memory_gib', 'gpu_memory_peak_pct', 'gpu_power_avg_watts', 'gpu_compute_avg_pct']))
    FROM stored.log_statements AS said
    INNER JOIN decided AS run ON said.run_id = run.run_id
    WHERE said.sampled_gpus IS NULL OR (
        list_has_all(run.busy_gpus, string_split(said.sampled_gpus, ' ')) AND len(run.busy_gpus) <= coalesce(run.num_gpus, 1)
    )
    GROUP BY said.run_id
)

SELECT
    run_id,
    run.num_gpus,
    nodes.num_nodes,
    TRY_CAST(replicas AS BIGINT) AS num_replicas,
    micro_batch_size,
    figures.* EXCLUDE (run_id),
    sample_factor,
    coalesce(global_batch_size, TRY_CAST(share * coalesce(replicas, run.num_gpus // replica_gpus) AS INTEGER)) AS global_batch_size,
    nullif(concat_ws(
        '; ',
        CASE
            WHEN foremost.objection IS NOT NULL THEN format(
                '{} {} GPU{}, but {}',
                CASE foremost.origin
                    WHEN 'set' THEN '--set gives' WHEN 'recorded' THEN 'the trainer states' ELSE 'its ' || foremost.origin || ' has'
                END,
                foremost.gpus, CASE WHEN foremost.gpus > 1 THEN 's' ELSE '' END, foremost.objection
            )
            WHEN supported_origin = 'system' AND recorded <> supported
                THEN format('its system has {} GPUs, and its log says {}', supported, recorded)
        END,
        CASE
            WHEN run.num_gpus <> coalesce(computed, rated_replicas * replica_gpus) THEN format(
                'it has {} GPUs, but the batch size suggests {}', run.num_gpus, coalesce(computed, rated_replicas * replica_gpus)
            )
            WHEN run.num_gpus IS NULL AND computed < ranks_seen
                THEN format('rank {} printed a line, but the batch size suggests {}', ranks_seen - 1, computed)
            WHEN global_batch_size <> share * replicas
                OR global_batch_size % (micro_batch_size * nullif(run.num_gpus // replica_gpus, 0)) <> 0
                THEN format(
                    'a batch of {} is not made of {} on each of {} replicas',
                    global_batch_size, coalesce(share, micro_batch_size), coalesce(replicas, run.num_gpus // replica_gpus)
                )
        END,
        CASE
            WHEN run.num_gpus > job_gpus AND foremost.origin <> 'job'
                THEN format('it has {} GPUs, and its job {}', run.num_gpus, job_gpus)
        END,
        CASE
            WHEN len(busy_gpus) > coalesce(run.num_gpus, 1)
                THEN format('{} GPUs of its host were at work, and no file says which are its own', len(busy_gpus))
        END,
        CASE WHEN run.num_gpus IS NULL THEN job.why_no_gpus END
    ), '') AS problem
FROM decided AS run
LEFT JOIN nodes USING (run_id)
LEFT JOIN figures USING (run_id)
LEFT JOIN (SELECT run_id, why_no_gpus FROM stored.log_jobs) AS job USING (run_id)
