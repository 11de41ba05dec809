-- Steps that make `judged` from `asked`: the one verdict, memory and speed of each job. One row per job.
-- `asked` has a number `job`, the columns of `job_columns`, and `stated`: a list of settings, each as `name=value`.
-- A figure is that of the job's fastest measured variant, else the arithmetic as the nearest measurements correct it.
-- $where chooses the configurations that may be the job, and $is_exact says that `stated` is its whole setup.
-- Without $keeps_failed, a job is left out if it or an easier one failed, and no time goes to predicting it.
-- default measured: ({{ relevant_jobs }})
-- default where: is_current OR $framework_version IS NOT NULL
-- default is_exact: false
-- default keeps_failed: true
-- default lists_all: false
-- default hide: CAST(NULL AS TEXT)
{{ job_evidence }},

{{ job_arithmetic }},

{{ job_neighbours }},

-- With no run near, 80% of speeds are within a factor of 1.8 of the arithmetic. Memory is in doubt by
-- 15% for a trainer's own buffers and its allocator, and by more as far as it is not the model's state.
corrected AS (
    SELECT
        job.*,
        speed.n_runs AS n_neighbours,
        speed.remoteness,
        speed.is_nominal,
        coalesce(1 - memory.doubt, 0) AS memory_trust,
        calculated_rate * exp(coalesce(speed.error * CASE WHEN is_modelled AND has_peak THEN speed.trust ELSE 1 END, 0))
            AS predicted_rate,
        exp(1.28 * sqrt(power(0.46, 2) * coalesce(speed.doubt, 1) + coalesce((1 - speed.doubt) * speed.scatter, 0)))
            AS speed_width,
        calculated_gib * exp(coalesce(memory.error * memory.trust, 0)) AS predicted_gib,
        exp(1.28 * sqrt(
            power(0.04, 2) + power(0.15 * coalesce(memory.doubt, 1), 2) + power(memory_doubt, 2) * least(2 * memory.doubt, 1)
            + coalesce((1 - memory.doubt) * memory.scatter, 0)
        )) AS memory_width,
        -- A setting whose memory neither the arithmetic nor any run knows may save any amount of memory.
        array_to_string(list_filter(
            traits, lambda trait: NOT {{ is_known_setting(trait=trait) }} AND NOT coalesce(list_contains(seen_traits, trait), false)
        ), ' ') AS unknown_traits
    FROM (
        SELECT
            job, traits, words, usual_slack, dtype, known_size, card_gib, nodes, passes, is_modelled, has_peak, assumed,
            calculated_rate, calculated_gib,
            weights_gib, gradients_gib, state_gib, state_gib + update_gib * power(update_gib / pass_gib, 3) AS optimizer_gib,
            activations_gib * power((activations_gib + logits_gib) / pass_gib, 3) AS activations_gib,
            logits_gib * power((activations_gib + logits_gib) / pass_gib, 3) AS logits_gib, overhead_gib,
            -- The share of the memory that 16-bit state and checkpointing would save, where nothing says that they are off.
            (CASE WHEN coalesce(stated_precision, usual_precision) IS NULL AND optimizer_precision = 'fp32'
                THEN state_gib * 2 / 3 ELSE 0 END
            + CASE WHEN coalesce(stated_checkpointing, usual_checkpointing) IS NULL AND checkpointing = 'false'
                THEN activations_gib ELSE 0 END)
            / calculated_gib AS assumed_share,
            CASE WHEN is_shape_assumed THEN 0.35 ELSE 0.25 END * (1 - (weights_gib + gradients_gib + state_gib) / calculated_gib)
                AS memory_doubt
        FROM calculated
        WHERE job IS NOT NULL
    ) AS job
    CROSS JOIN (
        SELECT list(DISTINCT trait) AS seen_traits
        FROM (SELECT unnest(traits) AS trait FROM described WHERE measured_gib > 0 OR outcome = 'failed') AS seen
    ) AS all_seen
    LEFT JOIN corrections AS speed ON job.job = speed.job AND speed.quantity = 'speed'
    LEFT JOIN corrections AS memory ON job.job = memory.job AND memory.quantity = 'memory'
),

weighed AS (
    SELECT
        corrected.*,
        asked.* EXCLUDE (job, num_nodes, grad_accum),
        curves.* EXCLUDE (job),
        strength, evidence.config_id, evidence.run_id, evidence.outcome_reason, evidence.n_measured, evidence.tokens_basis,
        evidence.doubt, {{ size_text(run=evidence) }} AS evidence_size, evidence.is_fast_moe_fault,
        CASE WHEN strength = 1 THEN evidence.measured_rate END AS measured_rate,
        CASE WHEN strength = 1 THEN evidence.measured_gib END AS measured_gib,
        CASE
            WHEN strength IN (1, 3) THEN 'fits'
            WHEN strength IN (2, 4) THEN CASE WHEN is_too_large THEN 'does not fit' ELSE 'unsure' END
            WHEN predicted_gib * memory_width <= card_gib THEN CASE WHEN strength = 6 THEN 'unsure' ELSE 'fits' END
            WHEN predicted_gib * (1 - assumed_share * (1 - power(memory_trust, 6))) / power(memory_width, 1.5) > card_gib
                AND coalesce(unknown_traits, '') = '' THEN 'does not fit'
            ELSE 'unsure'
        END AS fit_verdict,
        -- The runs outrank the prediction: what is known to fit needs no more than the card, and what failed needs all of it.
        CASE WHEN strength IN (1, 3) THEN card_gib END AS most_gib,
        CASE WHEN strength IN (2, 4) AND is_too_large THEN card_gib END AS least_gib
    FROM asked
    INNER JOIN corrected ON asked.job = corrected.job
    LEFT JOIN evidence ON asked.job = evidence.job
    LEFT JOIN curves ON asked.job = curves.job
),

answered AS (
    SELECT
        *,
        CASE
            WHEN measured_rate IS NOT NULL THEN concat('measured', CASE WHEN tokens_basis = 'nominal' THEN ': a nominal rate' END)
            WHEN strength = 2 THEN concat('declined: it was run, and failed', ': ' || outcome_reason)
            WHEN strength = 4 THEN 'declined: an easier configuration failed'
            WHEN fit_verdict = 'does not fit' THEN 'declined: it does not fit'
            WHEN is_within_reach THEN concat(
                'estimate: ', CASE WHEN is_extrapolated THEN 'extrapolated' ELSE 'interpolated' END, ' from ', interpolated_from
            )
            WHEN method NOT LIKE '%lora' AND method NOT IN ('full', 'pretrain')
                THEN 'declined: the method must be full, pretrain, lora or a kind of LoRA'
            WHEN NOT is_modelled
                THEN concat('declined: the size of ', model, ' is not known. Give parameters=7B, or its config.json as the model')
            WHEN NOT has_peak THEN concat('declined: the peak FLOP/s of ', coalesce(gpu_model, 'the GPU'), ' are not known')
            ELSE concat('prediction: ', CASE remoteness
                WHEN 1 THEN 'from other runs of this model on this GPU'
                WHEN 2 THEN 'from this model on other GPUs'
                WHEN 3 THEN 'from other models'
                WHEN 4 THEN 'from published runs, with no run of yours behind it'
                ELSE 'by arithmetic, with no run of yours behind it'
            END, CASE WHEN is_nominal THEN ', of nominal rates' END)
        END AS basis,
        CASE
            WHEN strength = 1 THEN 'this size ran'
            WHEN strength < 5 AND is_fast_moe_fault THEN 'fast_moe=1 fails on several GPUs, whatever the size'
            WHEN strength = 2 THEN concat('this size failed', ': ' || outcome_reason)
            WHEN strength = 3 THEN 'a harder one ran: ' || evidence_size
            WHEN strength = 4 THEN 'an easier one failed: ' || evidence_size
            WHEN card_gib IS NULL OR NOT is_modelled THEN concat(
                'no harder one ran and no easier one failed, and ',
                CASE WHEN is_modelled THEN 'the GPU''s memory is not known' ELSE 'its memory cannot be predicted' END
            )
            ELSE concat(
                'it is predicted to need ', CAST(round(predicted_gib / memory_width) AS BIGINT), ' to ',
                CAST(round(predicted_gib * memory_width) AS BIGINT), ' of ', CAST(round(card_gib) AS BIGINT), ' GiB',
                CASE WHEN strength = 6 THEN ', but every run on this many GPUs failed' END,
                CASE WHEN unknown_traits <> '' THEN ', but the effect of ' || unknown_traits || ' is not known' END,
                CASE WHEN fit_verdict = 'unsure' AND assumed_share > 0.1
                    THEN ', or less with a leaner optimizer_precision or checkpointing' END
            )
        END AS reason,
        measured_gib IS NULL AND is_modelled AND NOT list_contains(traits, 'batch=per_step') AS predicts_memory
    FROM weighed
),

judged AS (
    SELECT
        * EXCLUDE (run_id, nodes, passes),
        nodes AS num_nodes,
        passes AS grad_accum,
        CAST(round(micro_batch * num_gpus / tp_size / pp_size / cp_size) AS BIGINT) AS batch_size,
        CASE WHEN strength < 5 THEN run_id END AS run_id,
        CASE WHEN basis NOT LIKE 'declined%' THEN num_gpus * coalesce(measured_rate, predicted_rate) END AS tokens_per_second,
        CASE WHEN basis LIKE 'estimate%' OR basis LIKE 'prediction%' THEN num_gpus * predicted_rate / speed_width END
            AS low_tokens_per_second,
        CASE WHEN basis LIKE 'estimate%' OR basis LIKE 'prediction%' THEN num_gpus * predicted_rate * speed_width END
            AS high_tokens_per_second,
        CASE WHEN basis LIKE 'measured%' THEN n_measured ELSE coalesce(n_neighbours, 0) END AS n_runs,
        CASE WHEN predicts_memory THEN greatest(
            least(predicted_gib, greatest(predicted_gib / coalesce(usual_slack, 1), coalesce(card_gib, predicted_gib)), most_gib), least_gib
        ) ELSE measured_gib END AS peak_gib,
        CASE WHEN predicts_memory THEN greatest(least(predicted_gib / memory_width, most_gib), least_gib) END AS low_gib,
        CASE WHEN predicts_memory THEN greatest(least(predicted_gib * memory_width, most_gib), least_gib) END AS high_gib,
        nullif(concat_ws(
            ' ',
            CASE WHEN measured_rate IS NULL AND NOT contains(words, ' dtype=') THEN 'dtype=bf16' END,
            nullif(array_to_string(traits, ' '), ''),
            'num_nodes=' || CAST(nullif(nodes, 1) AS TEXT),
            'grad_accum=' || CAST(nullif(passes, 1) AS TEXT),
            'tp_size=' || CAST(nullif(tp_size, 1) AS TEXT),
            'pp_size=' || CAST(nullif(pp_size, 1) AS TEXT),
            'cp_size=' || CAST(nullif(cp_size, 1) AS TEXT),
            'ep_size=' || CAST(nullif(ep_size, 1) AS TEXT),
            CASE WHEN is_modelled AND measured_rate IS NULL THEN assumed END
        ), '') AS setup
    FROM answered
)
