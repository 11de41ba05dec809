-- Will this configuration run, and what is the largest batch that does?
-- One row per method and GPU model that the model was tried with, or for the one that you name.
-- The verdict is that of `predict`. A harder run has no more GPUs, no shorter samples and no fewer of them per GPU; an easier one, the reverse.
-- param model TEXT: the model
-- param num_gpus INTEGER: the number of GPUs
-- param seq_len INTEGER: the sequence length
-- param batch_size INTEGER = NULL ANY: samples in one forward pass over all GPUs; without it, the largest that fits
-- param micro_batch_size INTEGER = NULL ANY: in place of batch_size, the samples in one forward pass of one replica
-- example: model=granite-3.1-8b-instruct num_gpus=16 seq_len=2048 batch_size=64
-- example: model=granite-3.1-8b-instruct num_gpus=16 seq_len=8k tp_size=1 pp_size=1
-- lead: verdict, batch_size, method, gpu_model, reason, conflict, max_batch_size, peak_memory_gib, doubt, setup
-- fixed: model, method and GPU model. Layout, version, dtype and settings may differ unless you name them.
-- left out: impossible and excluded runs; and of easier runs, those that failed for a stated cause other than memory.
-- column run_id: The run that is the evidence.
-- column batch_size: The batch that is judged: the one asked for, else the largest that fits, else the smallest.
WITH measured AS (
    {{ relevant_jobs }}
),

chosen AS (
    SELECT config_id, method, gpu_model, is_published, tp_size, pp_size, cp_size, job_ep_size AS ep_size, micro_batch, outcome
    FROM measured
    WHERE model = $model AND {{ is_present }} AND {{ workload_filters(micro_batch_size=NULL) }}
),

workloads AS (
    SELECT method AS named_method, gpu_model, is_published FROM chosen
    UNION
    SELECT coalesce($method, CASE WHEN $gpu_model IS NOT NULL THEN 'full' END), $gpu_model, coalesce($is_published, false)
    WHERE (SELECT count(*) FROM chosen) = 0
),

-- Each layout that was tried or is named, at the batch asked for and at others, to find the largest.
sizes AS (
    SELECT
        *,
        coalesce(micro_batch = coalesce($micro_batch_size, $batch_size / replicas), false) AS is_asked
    FROM (
        SELECT *, $num_gpus / tp_size / pp_size / cp_size AS replicas
        FROM (
            SELECT tp_size, pp_size, cp_size, ep_size FROM chosen
            UNION
            SELECT coalesce($tp_size, 1), coalesce($pp_size, 1), coalesce($cp_size, 1), greatest($ep_size, $fast_moe, 1)
        ) AS all_layouts
        WHERE least(tp_size, pp_size, cp_size, $num_gpus, $seq_len, $batch_size, $micro_batch_size) > 0
    ) AS layouts
    INNER JOIN (
        SELECT ceil(micro_batch) AS micro_batch FROM chosen
        UNION
        SELECT power(2, step) FROM (SELECT unnest(range(8)) AS step) AS exponents
        UNION
        SELECT coalesce($micro_batch_size, ceil($batch_size / $num_gpus * tp_size * pp_size * cp_size), 1) FROM chosen
        UNION
        SELECT coalesce(
            $micro_batch_size, ceil($batch_size / $num_gpus * coalesce($tp_size, 1) * coalesce($pp_size, 1) * coalesce($cp_size, 1)), 1
        )
    ) AS batches ON replicas = floor(replicas) AND $num_gpus % ep_size = 0 AND micro_batch > 0
    WHERE coalesce($batch_size = $micro_batch_size * replicas, true)
),

asked AS (
    SELECT
        row_number() OVER (ORDER BY is_published, named_method, gpu_model, tp_size, pp_size, cp_size, ep_size, micro_batch) AS job,
        $model AS model, coalesce(named_method, 'full') AS method, $num_gpus AS num_gpus, $seq_len AS seq_len, $num_nodes AS num_nodes,
        $grad_accum AS grad_accum, workloads.*, sizes.* EXCLUDE (replicas),
        {{ stated_settings(
            gradient_checkpointing=NULL, zero_stage=NULL, optimizer_precision=NULL, more='fast_moe=' || CAST(nullif($fast_moe, 0) AS TEXT)
        ) }} AS stated
    FROM workloads
    CROSS JOIN sizes
),

{{ judged_jobs(
    measured=measured, where=config_id IN (SELECT config_id FROM chosen), lists_all=true,
    parameters=NULL, active_parameters=NULL, hidden_size=NULL, num_layers=NULL, vocab_size=NULL
) }},

-- What is only inferred to fit stops short of a batch that does not. A layout that never ran counts only if it is the plainest.
bounded AS (
    SELECT
        *,
        max(CASE WHEN strength = 1 OR (fit_verdict = 'fits' AND coalesce(batch_size < first_failed, true)) THEN batch_size END)
            OVER (PARTITION BY named_method, gpu_model, is_published) AS largest
    FROM (
        SELECT
            job, named_method, gpu_model, is_published, is_asked, batch_size, strength, fit_verdict, reason, config_id, run_id, setup,
            traits, peak_gib, card_gib, is_modelled, tokens_per_second, basis, doubt, tp_size * pp_size * cp_size * ep_size AS splits,
            min(CASE WHEN fit_verdict = 'does not fit' THEN batch_size END) OVER (
                PARTITION BY named_method, gpu_model, is_published, tp_size, pp_size, cp_size, ep_size
            ) AS first_failed,
            min(tp_size * pp_size * cp_size * ep_size) OVER (PARTITION BY is_asked) AS fewest_splits
        FROM judged
    ) AS limited
    WHERE strength < 5 OR splits = fewest_splits
),

best AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY named_method, gpu_model, is_published
            ORDER BY
                coalesce(batch_size = largest, false) DESC, fit_verdict <> 'fits', strength IS DISTINCT FROM 1,
                strength IS DISTINCT FROM 2, splits, batch_size, job
        ) AS place
    FROM bounded
    WHERE is_asked OR coalesce($batch_size, $micro_batch_size) IS NULL
),

-- The runs for and against, and the nearest that says otherwise.
others AS (
    SELECT
        best.job, run.run_id AS conflict_run_id, run.n_runs,
        concat(
            CASE bearing.strength
                WHEN 2 THEN 'another run of this size failed' WHEN 3 THEN 'a harder one ran' ELSE 'an easier one failed'
            END,
            ': ', {{ size_text(run=run) }},
            ', with ' || nullif(array_to_string(list_filter(
                {{ traits_not_ignored(traits=run.traits) }}, lambda own: NOT list_contains(best.traits, own)
            ), ' '), '')
        ) AS conflict,
        bearing.strength % 2 <> best.strength % 2 AS is_against,
        bearing.place
    FROM best
    INNER JOIN bearing ON best.job = bearing.job AND bearing.strength < 5
    INNER JOIN tried AS run ON bearing.config_id = run.config_id
    WHERE best.place = 1
)

SELECT
    $model AS model,
    workloads.named_method AS method,
    workloads.gpu_model,
    CASE
        WHEN best.job IS NULL THEN 'impossible'
        WHEN strength = 1 THEN 'ran'
        WHEN strength = 2 THEN 'failed'
        WHEN fit_verdict = 'fits' THEN 'likely fits'
        WHEN fit_verdict = 'does not fit' THEN 'likely fails'
        WHEN is_modelled AND card_gib IS NOT NULL THEN 'unsure'
        ELSE 'untested'
    END AS verdict, -- `ran`, `failed`, `impossible`, `likely fits`, `likely fails`, `unsure`, or `untested` if nothing can tell.
    CASE
        WHEN best.job IS NOT NULL THEN reason
        WHEN $num_gpus % greatest($ep_size, $fast_moe, 1) <> 0 THEN 'the GPUs do not divide by ep_size or fast_moe'
        WHEN $num_gpus % (coalesce($tp_size, 1) * coalesce($pp_size, 1) * coalesce($cp_size, 1)) <> 0
            THEN 'the GPUs do not divide by tp × pp × cp'
        ELSE 'the batch does not divide by the replicas'
    END AS reason, -- Why.
    conflict, -- Evidence against the verdict, and how its setup differs; NULL if there is none.
    best.run_id,
    CASE WHEN strength IN (1, 3) THEN tried.gpu_memory_peak_pct END AS gpu_memory_peak_pct, -- Of that run.
    CAST(coalesce(against.n_runs, 0) AS BIGINT) AS n_runs, -- Runs that bear on the verdict, for or against.
    conflict_run_id, -- The run that says otherwise.
    CASE WHEN workloads.gpu_model IS NOT NULL OR strength < 5 THEN setup END AS setup, -- All else that the verdict takes to hold.
    workloads.is_published,
    coalesce(batch_size, $batch_size) AS batch_size,
    largest AS max_batch_size, -- The largest batch that ran or likely fits at these GPUs and this length.
    tokens_per_second / $num_gpus AS tokens_per_second_per_gpu, -- Of this job, measured or not: see `basis`.
    CASE WHEN strength = 1 THEN tried.tokens_basis END AS tokens_basis,
    CASE WHEN strength < 5 THEN best.doubt END AS doubt,
    coalesce(fit_verdict, 'does not fit') AS fit_verdict, -- The verdict in the words of `predict`.
    peak_gib AS peak_memory_gib, -- Of this job, measured or predicted.
    CASE WHEN tokens_per_second IS NOT NULL THEN basis END AS basis -- Of the speed, as in `predict`.
FROM workloads
LEFT JOIN best
    ON best.place = 1 AND workloads.named_method IS NOT DISTINCT FROM best.named_method
    AND workloads.gpu_model IS NOT DISTINCT FROM best.gpu_model AND workloads.is_published = best.is_published
LEFT JOIN tried ON best.config_id = tried.config_id
LEFT JOIN (
    SELECT
        job, sum(n_runs) AS n_runs, min_by(conflict, place) FILTER (WHERE is_against) AS conflict,
        min_by(conflict_run_id, place) FILTER (WHERE is_against) AS conflict_run_id
    FROM others
    GROUP BY job
) AS against ON best.job = against.job
WHERE least($num_gpus, $seq_len, $batch_size, $micro_batch_size, $tp_size, $pp_size, $cp_size) > 0
ORDER BY workloads.is_published, method, workloads.gpu_model

-- notes
SELECT note
FROM (
    SELECT 1 AS place, concat('Based on ', {{ counted(n=sum(n_runs), noun='run') }}, '.') AS note FROM answer HAVING sum(n_runs) > 0
    UNION ALL
    SELECT 2, note FROM ({{ unknown_name_note(parameters=NULL) }}) AS unknown
    UNION ALL
    SELECT 3, {{ prediction_pointer }} FROM answer WHERE verdict IN ('untested', 'unsure') HAVING count(*) > 0
    UNION ALL
    SELECT 4, {{ nominal_warning }} FROM answer WHERE basis LIKE '%nominal%' HAVING count(*) > 0
) AS notes
ORDER BY place, note

-- when empty
SELECT 'num_gpus, seq_len, the batch and the degrees must be at least 1.', true
