-- Will a job that nobody has run fit, and how fast will it be?
-- One row: its measurement if it has one, else an interpolation between its neighbours, else a prediction, even with no runs.
-- param model TEXT ANY: the model, measured or not; on the command line and in Python, also the path of a config.json
-- param method TEXT = 'full' ANY: full, pretrain, lora, qlora or gptq-lora
-- param gpu_model TEXT ANY: the accelerator
-- param num_gpus INTEGER: the number of GPUs
-- param seq_len INTEGER: the sequence length
-- param batch_size INTEGER: samples in one pass over all GPUs
-- param grad_accum INTEGER = NULL ANY: passes in a step; else as in your runs, or 4 for each stage of a pipeline
-- param num_nodes INTEGER = NULL ANY: the number of machines; else as few as hold the GPUs
-- param tp_size INTEGER = 1: the tensor-parallel degree
-- param pp_size INTEGER = 1: the pipeline-parallel degree
-- param cp_size INTEGER = 1: the context-parallel degree
-- param ep_size INTEGER = 1: the expert-parallel degree
-- example: model=mistral-7b method=lora gpu_model=A100-SXM-80GB num_gpus=4 seq_len=4096 batch_size=16
-- lead: fit_verdict, tokens_per_second, peak_memory_gib, low_tokens_per_second, high_tokens_per_second, gpu_memory_gib, basis, reason, setup
-- left out: runs that are excluded or not credible, failures of another cause than memory.
WITH asked AS (
    SELECT
        1 AS job, $model AS model, $method AS method, $gpu_model AS gpu_model, $num_gpus AS num_gpus, $seq_len AS seq_len,
        $batch_size / ($num_gpus / $tp_size / $pp_size / $cp_size) AS micro_batch,
        $tp_size AS tp_size, $pp_size AS pp_size, $cp_size AS cp_size, $ep_size AS ep_size,
        $num_nodes AS num_nodes, $grad_accum AS grad_accum, false AS is_published, {{ stated_settings }} AS stated
    WHERE {{ job_mistake }} IS NULL
),

{{ judged_jobs }},

nearest AS (
    SELECT
        first(run_id ORDER BY place) AS nearest_run,
        string_agg(concat(model, ' ', method, ' on ', gpu_model, ' (', n_runs, ')'), ', ' ORDER BY place) AS learnt_from
    FROM (
        SELECT model, method, gpu_model, min(place) AS place, first(run_id ORDER BY place) AS run_id, sum(neighbours.n_runs) AS n_runs
        FROM neighbours
        INNER JOIN described USING (config_id)
        WHERE quantity = 'speed'
        GROUP BY model, method, gpu_model
    ) AS grouped
),

-- Weights and gradients are arithmetic. The other parts share the rest of the peak.
parted AS (
    SELECT
        *,
        (peak_gib - kept * (weights_gib + gradients_gib)) / (calculated_gib - weights_gib - gradients_gib) AS scale
    FROM (SELECT *, CASE WHEN is_modelled THEN least(1, peak_gib / nullif(weights_gib + gradients_gib, 0)) END AS kept FROM judged) AS job
    CROSS JOIN nearest
)

SELECT
    model,
    method,
    gpu_model,
    num_gpus,
    seq_len,
    batch_size,
    fit_verdict, -- `fits` or `does not fit` if runs show it or the range of memory is well on one side; else `unsure`.
    tokens_per_second, -- Whole job; NULL if declined. Only a `basis` of `measured` is a measurement.
    low_tokens_per_second, -- Lower end of the 80% range; NULL for a measurement.
    high_tokens_per_second, -- Upper end.
    peak_gib AS peak_memory_gib, -- On the fullest GPU. Above the card's memory, it is what the job would need.
    low_gib AS low_peak_memory_gib, -- Lower end of the 80% range.
    high_gib AS high_peak_memory_gib, -- Upper end.
    card_gib AS gpu_memory_gib, -- What the card has.
    weights_gib * kept AS weights_gib, -- The GPU's share of the weights. The six parts add up to the peak.
    gradients_gib * kept AS gradients_gib, -- Of the gradients.
    optimizer_gib * scale AS optimizer_gib, -- Of the optimizer's state and its working copy.
    activations_gib * scale AS activations_gib, -- What a pass keeps for its backward half.
    logits_gib * scale AS logits_gib, -- The logits and the loss.
    overhead_gib * scale AS overhead_gib, -- The CUDA context, and the layers that sharding gathers.
    basis, -- Of the speed: `measured`, `estimate:`, `prediction:`, or `declined:` and why.
    CASE
        WHEN measured_gib IS NOT NULL THEN 'measured' WHEN memory_trust > 0 THEN 'prediction' WHEN is_modelled THEN 'arithmetic'
    END AS memory_basis, -- `measured`, `prediction`, or `arithmetic` if no run corrects it.
    n_runs, -- Runs that the speed rests on.
    learnt_from, -- The nearest runs, which correct the arithmetic, and how many of each.
    coalesce(run_id, nearest_run) AS run_id, -- The run that decides the verdict, else the nearest.
    setup, -- All else that the answer takes to hold, whether you stated it or not.
    known_size AS parameters, -- The size of the model.
    CASE WHEN tokens_per_second IS NOT NULL THEN basis LIKE 'prediction%' END
        AS is_predicted, -- Whether the speed is a prediction; NULL if it is declined.
    reason -- Why the verdict is what it is.
FROM parted

-- notes
SELECT note
FROM (
    SELECT 1 AS place, concat(
        CASE WHEN n_runs = 0 THEN 'Based on arithmetic alone.' ELSE concat('Based on ', {{ counted(n=n_runs, noun='run') }}, '.') END,
        CASE WHEN is_predicted AND n_runs > 0 THEN ' A prediction is not a measurement. To test it: tunehouse query predict_accuracy' END
    ) AS note
    FROM answer
    UNION ALL
    SELECT 2, note FROM ({{ unknown_name_note }}) AS unknown
    UNION ALL
    SELECT 3, 'The shape of the model is a guess from its size. Its config.json gives a narrower range of memory.'
    FROM answer
    WHERE setup LIKE '%shape=typical%'
    UNION ALL
    SELECT 4, 'To see what would fit: tunehouse query recommend --help' FROM answer WHERE fit_verdict = 'does not fit'
    UNION ALL
    SELECT 5, concat('To narrow the range most, run 30 steps of ', {{ short_run }}, '. Ingest the result and ask again.')
    FROM answer
    WHERE is_predicted
) AS notes
ORDER BY place, note

-- when empty
SELECT {{ job_mistake }}, true
