-- Steps that make `described` from `asked`: each job with its whole setup, and the run that bears most on it.
-- Beside the jobs stand the measurements that may correct them, which have an `outcome`.
tried AS (
    SELECT
        {{ job_columns }}, config_id, run_id, n_runs, n_measured, dtype_family, harness, traits, has_pass, outcome, outcome_reason,
        is_too_large, is_fast_moe_fault, measured_rate, measured_gib, tokens_basis, doubt, gpu_memory_peak_pct, is_sampled,
        usual_runs, usual_traits, usual_stage, usual_checkpointing, usual_precision, usual_error, usual_slack,
        is_current OR framework_version = $framework_version AS teaches,
        $where AS is_chosen
    FROM $measured AS measured_jobs
    WHERE is_sampled
        OR concat_ws(chr(31), model, job_method, gpu_model) IN (SELECT concat_ws(chr(31), model, method, gpu_model) FROM asked)
),

usual_setups AS (
    SELECT DISTINCT
        harness, method, is_published, usual_runs, usual_traits, usual_stage, usual_checkpointing, usual_precision, usual_error, usual_slack
    FROM tried
    WHERE is_sampled AND outcome = 'ran'
),

-- Many jobs differ only in size, so their settings are matched once.
keyed AS (
    SELECT *, dense_rank() OVER (ORDER BY model, method, gpu_model, is_published, stated) AS workload FROM asked
),

wanted AS (
    SELECT DISTINCT workload, model, method, gpu_model, is_published, stated FROM keyed
),

-- Of the runs that differ only in settings which the job leaves open, the first in `turn` stands for all, unless $lists_all.
matching AS (
    SELECT
        wanted.workload, config_id, num_gpus, seq_len, micro_batch, tp_size, pp_size, cp_size, ep_size, num_nodes, grad_accum, has_pass,
        outcome, outcome_reason, is_too_large, is_fast_moe_fault, measured_rate, tokens_basis, tried.model, tried.method, tried.gpu_model,
        list_contains(traits, 'fast_moe=1') AS needs_one_gpu,
        row_number() OVER (
            PARTITION BY
                wanted.workload, num_gpus, seq_len, micro_batch, tp_size, pp_size, cp_size, ep_size, num_nodes, grad_accum, has_pass,
                outcome, outcome_reason, is_too_large, is_fast_moe_fault, list_contains(traits, 'fast_moe=1')
            ORDER BY {{ token_rank }}, measured_rate DESC NULLS LAST, config_id
        ) AS turn
    FROM wanted
    INNER JOIN tried
        ON wanted.model = tried.model AND wanted.method = tried.method AND wanted.is_published = tried.is_published
        AND wanted.gpu_model IS NOT DISTINCT FROM tried.gpu_model
    WHERE is_chosen AND (has_pass OR list_contains(stated, 'batch=per_step'))
        AND (NOT is_fast_moe_fault OR list_contains(stated, 'fast_moe=1'))
        AND CASE WHEN len(stated) = 0 THEN true ELSE len(list_filter(stated, lambda trait: NOT (
            list_contains(traits, trait) OR trait = 'dtype=' || coalesce(dtype_family, 'bf16')
            OR (trait LIKE 'enable_roce=%' AND coalesce(num_nodes, num_gpus) = 1)
            OR (trait LIKE '%=unset' AND strpos(' ' || array_to_string(traits, ' '), ' ' || replace(trait, '=unset', '=')) = 0)
        ))) = 0 END
        AND (NOT $is_exact OR len(list_filter(
            traits, lambda trait: NOT list_contains(stated, trait) AND trait NOT LIKE 'enable_roce=%'
        )) = 0)
),

-- A harder run has no more GPUs, no shorter samples and no fewer of them in a pass. An easier one is the reverse.
-- `strength`: this size ran (1) or failed (2), a harder one ran (3), an easier one failed (4), another size ran on no more
-- GPUs (5), or failed on these for no known want of memory (6), or ran on more (7).
bearing AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY job ORDER BY strength, distance, token_rank, measured_rate DESC NULLS LAST, is_too_large DESC, config_id
        ) AS place
    FROM (
        SELECT
            job.job, run.config_id, run.measured_rate, run.is_too_large,
            {{ token_rank(basis=run.tokens_basis) }} AS token_rank,
            abs(ln(run.num_gpus / job.num_gpus)) + abs(ln(run.seq_len / job.seq_len)) + abs(ln(run.micro_batch / job.micro_batch))
                AS distance,
            CASE
                WHEN run.num_gpus = job.num_gpus AND run.seq_len = job.seq_len AND run.micro_batch = job.micro_batch
                    AND coalesce(job.num_nodes = run.num_nodes, true) AND coalesce(job.grad_accum = run.grad_accum, true)
                    THEN CASE WHEN run.outcome = 'ran' THEN 1 ELSE 2 END
                WHEN run.outcome = 'ran' THEN CASE
                    WHEN run.has_pass AND run.num_gpus <= job.num_gpus AND run.seq_len >= job.seq_len
                        AND run.micro_batch >= job.micro_batch THEN 3
                    WHEN run.num_gpus <= job.num_gpus THEN 5
                    ELSE 7
                END
                WHEN run.is_fast_moe_fault OR (
                    run.is_too_large AND run.has_pass AND run.num_gpus >= job.num_gpus AND run.seq_len <= job.seq_len
                    AND run.micro_batch <= job.micro_batch
                ) THEN 4
                WHEN run.num_gpus = job.num_gpus AND coalesce(run.outcome_reason, '') <> 'out of memory' THEN 6
            END AS strength
        FROM keyed AS job
        INNER JOIN (SELECT * FROM matching WHERE turn = 1 OR $lists_all) AS run
            ON job.workload = run.workload AND job.tp_size = run.tp_size AND job.pp_size = run.pp_size
            AND job.cp_size = run.cp_size AND job.ep_size = run.ep_size
        -- With fast_moe=1, one GPU and several say nothing of each other.
        WHERE (NOT run.needs_one_gpu OR (run.num_gpus = 1) = (job.num_gpus = 1))
            AND NOT {{ is_hidden(job=job, run=run) }}
    ) AS compared
    WHERE strength IS NOT NULL
),

evidence AS (
    SELECT bearing.job, bearing.strength, tried.* FROM bearing INNER JOIN tried USING (config_id) WHERE place = 1
),

-- A job with no run of its own is set up as its framework always is. Fine-tuning takes nothing from pretraining.
frameworks AS (
    SELECT
        wanted.workload,
        coalesce(usual.harness, regexp_extract(' ' || array_to_string(stated, ' '), ' framework=([^ ]*)', 1)) AS harness,
        list_filter(usual_traits, lambda trait: usual.method = wanted.method OR trait LIKE 'framework%') AS traits,
        row_number() OVER (
            PARTITION BY wanted.workload
            ORDER BY usual.method = wanted.method DESC, usual_runs DESC, usual.harness, usual.method
        ) AS place
    FROM wanted
    LEFT JOIN usual_setups AS usual
        ON wanted.is_published = usual.is_published AND (wanted.method = 'pretrain') = (usual.method = 'pretrain')
        AND (
            list_contains(stated, 'framework=' || replace(usual.harness, 'published ', ''))
            OR strpos(' ' || array_to_string(stated, ' '), ' framework=') = 0
        )
),

completed AS (
    SELECT
        job.job, CAST(NULL AS TEXT) AS config_id, job.model, job.method, job.gpu_model, job.num_gpus, job.seq_len, job.micro_batch,
        job.tp_size, job.pp_size, job.cp_size, job.ep_size,
        coalesce(job.num_nodes, CASE WHEN evidence.num_gpus = job.num_gpus THEN evidence.num_nodes END) AS num_nodes,
        coalesce(job.grad_accum, CASE WHEN strength < 3 OR job.pp_size = 1 THEN evidence.grad_accum END) AS grad_accum,
        coalesce(evidence.harness, frameworks.harness) AS harness,
        list_sort(list_concat(stated, list_filter(
            CASE WHEN $is_exact THEN stated ELSE coalesce(evidence.traits, frameworks.traits, stated) END,
            lambda trait: strpos(' ' || coalesce(array_to_string(stated, ' '), ''), ' ' || split_part(trait, '=', 1) || '=') = 0
                AND (trait NOT LIKE 'enable_roce=%' OR strength = 1 OR coalesce(job.num_nodes > 1, job.num_gpus > 8))
        ))) AS traits,
        CAST(NULL AS TEXT) AS outcome, CAST(NULL AS TEXT) AS outcome_reason, true AS has_pass, CAST(NULL AS DOUBLE) AS measured_rate,
        CAST(NULL AS DOUBLE) AS measured_gib, CAST(NULL AS TEXT) AS tokens_basis, CAST(NULL AS BIGINT) AS n_runs,
        CAST(NULL AS TEXT) AS run_id, false AS is_sampled
    FROM keyed AS job
    LEFT JOIN evidence ON job.job = evidence.job
    INNER JOIN frameworks ON job.workload = frameworks.workload AND frameworks.place = 1
    WHERE $keeps_failed OR coalesce(strength NOT IN (2, 4), true)
    UNION ALL
    SELECT
        NULL, config_id, model, method, gpu_model, num_gpus, seq_len, micro_batch, tp_size, pp_size, cp_size, ep_size,
        num_nodes, grad_accum, harness, traits, outcome, outcome_reason, has_pass, measured_rate, measured_gib, tokens_basis, n_runs,
        run_id, is_sampled
    FROM tried
    WHERE teaches AND (outcome = 'ran' OR is_too_large) AND NOT is_fast_moe_fault
),

described AS (
    SELECT completed.*, usual_stage, usual_checkpointing, usual_precision, usual_error, usual_slack
    FROM completed
    LEFT JOIN usual_setups AS usual ON completed.harness = usual.harness AND completed.method = usual.method
)
