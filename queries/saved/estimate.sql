-- What rate can I expect of a configuration that was never run?
-- One row per setup of the model (method, GPU model, dtype, version, settings, network), answered or declined.
-- param model TEXT: the model
-- param num_gpus INTEGER: the number of GPUs
-- param seq_len INTEGER: the sequence length
-- param batch_size INTEGER: samples in one pass over all GPUs; per step, where the runs give only that
-- example: model=granite-7b-base num_gpus=4 seq_len=2048 batch_size=24
-- lead: tokens_per_second, low_tokens_per_second, high_tokens_per_second, method, gpu_model, basis, setup
-- fixed: every setting except the GPU count, the length and the batch. Nothing is inferred across models, methods or GPU models.
-- left out: runs that failed, are excluded, or lack a credible token rate, a GPU count, a length or a batch size.
-- column tokens_per_second: The estimate, whole job; NULL if declined. Only a `basis` of `measured` is a measurement.
-- column enable_roce: Whether the setup's runs on several nodes had RoCE.
WITH measured AS (
    {{ relevant_jobs }}
),

chosen AS (
    SELECT
        config_id, {{ job_columns }}, method AS named_method, dtype, framework_version, tokens_basis, doubt,
        micro_batch * num_gpus / tp_size / pp_size / cp_size AS batch_size,
        -- A run on one node is evidence for each network.
        list_filter(
            {{ traits_not_ignored }},
            lambda own: own NOT LIKE 'enable_roce=%' OR coalesce($num_nodes > 1, $num_gpus > num_gpus / num_nodes, true)
        ) AS stated
    FROM measured
    WHERE model = $model AND {{ is_present }} AND {{ workload_filters }} AND measured_rate IS NOT NULL
),

asked AS (
    SELECT
        *,
        row_number() OVER (ORDER BY is_published, named_method, gpu_model, stated, tp_size, pp_size, cp_size, ep_size, grad_accum) AS job,
        $num_gpus AS num_gpus, $seq_len AS seq_len, $num_nodes AS num_nodes,
        $batch_size / $num_gpus * tp_size * pp_size * cp_size AS micro_batch
    FROM (
        SELECT
            model, method, named_method, gpu_model, is_published, stated, tp_size, pp_size, cp_size, ep_size, grad_accum,
            {{ if_shared(column=dtype) }} AS named_dtype, {{ if_shared(column=framework_version) }} AS framework_version,
            max(tokens_basis) AS curve_basis, min(doubt) AS curve_doubt, max(micro_batch * seq_len) AS most_tokens,
            concat(
                min(num_gpus), ' to ', max(num_gpus), ' GPUs, lengths ', min(seq_len), ' to ', max(seq_len), ', batches ',
                CAST(min(batch_size) AS BIGINT), ' to ', CAST(max(batch_size) AS BIGINT)
            ) AS extent
        FROM chosen
        GROUP BY model, method, named_method, gpu_model, is_published, stated, tp_size, pp_size, cp_size, ep_size, grad_accum
    ) AS setups
    WHERE least($num_gpus, $seq_len, $batch_size) > 0
),

{{ judged_jobs(
    measured=measured, where={{ is_present }}, is_exact=$ignore IS NULL,
    parameters=NULL, active_parameters=NULL, hidden_size=NULL, num_layers=NULL, vocab_size=NULL
) }},

-- It says only what runs of the same setup surround.
said AS (
    SELECT
        * EXCLUDE (basis),
        CASE
            WHEN $num_gpus % (tp_size * pp_size * cp_size) <> 0 OR $num_gpus % ep_size <> 0 OR micro_batch <> floor(micro_batch)
                THEN 'declined: the batch or the GPUs do not divide by the replicas'
            WHEN basis LIKE 'measured%' OR basis LIKE 'estimate%' OR fit_verdict = 'does not fit' OR strength IN (2, 4) THEN basis
            ELSE concat(
                'declined: outside the evidence, which has ', extent, ', and at most ', CAST(round(most_tokens) AS BIGINT),
                ' tokens in a pass of one replica'
            )
        END AS basis
    FROM judged
)

SELECT
    model,
    named_method AS method,
    gpu_model,
    CASE WHEN basis NOT LIKE 'declined%' THEN tokens_per_second END AS tokens_per_second,
    CASE WHEN basis LIKE 'estimate%' THEN low_tokens_per_second END AS low_tokens_per_second, -- Lower end of the 80% range.
    CASE WHEN basis LIKE 'estimate%' THEN high_tokens_per_second END AS high_tokens_per_second, -- Upper end.
    basis, -- `estimate:` and how it was made, `measured` if it was run after all, or `declined:` and why.
    CASE WHEN basis LIKE 'estimate%' THEN 'the distance and scatter of the nearest runs' END AS range_basis, -- What the range rests on.
    CASE WHEN basis LIKE 'declined%' THEN 0 ELSE n_runs END AS n_runs, -- Runs that the rate rests on.
    basis LIKE 'estimate%' AS is_estimate, -- Whether the rate is an estimate.
    named_dtype AS dtype,
    framework_version,
    CASE WHEN list_contains(stated, 'enable_roce=true') THEN true WHEN list_contains(stated, 'enable_roce=false') THEN false END
        AS enable_roce,
    CASE WHEN grad_accum > 1 THEN grad_accum END AS grad_accum,
    is_published,
    setup, -- All that is held fixed.
    CASE WHEN measured_rate IS NULL THEN curve_basis ELSE tokens_basis END AS tokens_basis,
    CASE WHEN measured_rate IS NULL THEN curve_doubt ELSE doubt END AS doubt -- Of that run, or of any on the curve.
FROM said
ORDER BY is_published, CASE WHEN basis NOT LIKE 'declined%' THEN round(ln(said.tokens_per_second), 9) END DESC NULLS LAST, job

-- notes
SELECT note
FROM (
    SELECT 1 AS place, concat(
        'Based on ', {{ counted(n=sum(n_runs), noun='run') }}, '.',
        CASE
            WHEN bool_or(is_estimate)
                THEN ' An estimate is not a measurement. To test it: tunehouse query estimate_accuracy'
        END
    ) AS note
    FROM answer
    HAVING count(*) > 0
    UNION ALL
    SELECT 2, {{ prediction_pointer }} FROM answer HAVING count(*) > 0 AND count(tokens_per_second) = 0
    UNION ALL
    SELECT 3, {{ nominal_warning }} FROM answer WHERE tokens_basis = 'nominal' HAVING count(*) > 0
    UNION ALL
    SELECT 4, * FROM ({{ credibility_note(num_gpus=NULL, seq_len=NULL, batch_size=NULL) }}) AS incredible
) AS notes
ORDER BY place

-- when empty
SELECT note, is_mistake
FROM (
    SELECT 1 AS place, 'num_gpus, seq_len and batch_size must be at least 1.' AS note, true AS is_mistake
    WHERE least($num_gpus, $seq_len, $batch_size) < 1
    UNION ALL
    SELECT 2, 'No run that matches has a credible token rate, a GPU count, a length and a batch size.', false
    UNION ALL
    SELECT 3, *, false FROM ({{ credibility_note(num_gpus=NULL, seq_len=NULL, batch_size=NULL) }}) AS incredible
    UNION ALL
    SELECT 4, {{ prediction_pointer }}, false
) AS notes
ORDER BY place
