-- Which runs look wrong?
-- One row per run and doubt. A figure that is not credible counts in no answer. Any other doubt leaves the run in;
--   to leave it out: tunehouse exclude RUN_ID --reason WHY
-- param tolerance_pct DOUBLE = 10: how far the trainer's rate may be from the real one, or a repeat from its median
-- param straggler_pct DOUBLE = 20: how many points of utilisation the GPUs of one run may be apart
-- lead: doubt, model, observed, expected, run_id
-- example: tolerance_pct=5
-- left out: runs that did not run, and excluded ones.
-- empty: No run that matches raises a doubt. A check is silent where a run lacks its figures.
WITH rated AS (
    SELECT
        *,
        CASE WHEN has_credible_rate THEN coalesce(tokens_per_second, tokens_per_second_per_gpu) END AS rate
    FROM ({{ chosen_runs(runs=run_metrics) }}) AS chosen
    LEFT JOIN (SELECT run_id AS dated_run_id, expected_value, is_unsettled FROM _run_history) AS history ON run_id = dated_run_id
    WHERE outcome = 'ran' AND NOT is_excluded
),

-- A run is set against its repeats at the level that their history had then. A real change is no doubt.
ran AS (
    SELECT
        *,
        coalesce(expected_value, 1) * median(rate / coalesce(expected_value, 1)) OVER repeats AS median_rate,
        count(rate) OVER repeats AS n_repeats
    FROM rated
    WINDOW repeats AS (PARTITION BY config_id, expected_value IS NULL, coalesce(rate_basis, '') = 'whole run', {{ token_kind }})
),

suspicions AS (
    SELECT
        run_id,
        'trainer rate disagrees' AS doubt,
        coalesce(trainer_tokens_per_second, trainer_tokens_per_second_per_gpu * num_gpus) AS observed,
        tokens_per_second AS expected,
        tokens_per_second * $tolerance_pct / 100 AS allowed,
        'tokens/s: the trainer''s estimate, and the real rate' AS figures
    FROM ran
    UNION ALL
    SELECT
        run_id, 'straggler GPU', gpu_compute_min_pct, coalesce(gpu_compute_max_pct, gpu_compute_avg_pct),
        $straggler_pct, '% utilisation: the least and the most busy GPU'
    FROM ran
    WHERE num_gpus IS DISTINCT FROM 1
    UNION ALL
    SELECT run_id, 'MFU above 100', greatest(mfu_pct, reported_mfu_pct), 100, 0, '% of the dense peak, and its limit'
    FROM ran
    WHERE mfu_pct > 100 OR reported_mfu_pct > 100
    UNION ALL
    SELECT run_id, 'not credible', NULL, NULL, NULL, split_part(doubt, '; ', 1)
    FROM ran
    WHERE NOT has_credible_rate AND NOT coalesce(mfu_pct > 100, false)
    UNION ALL
    SELECT run_id, 'memory above 100', gpu_memory_peak_pct, 100, NULL, '% of the card''s memory, and its limit'
    FROM ran
    WHERE NOT has_credible_memory
    UNION ALL
    -- Tables round both figures, some to whole tokens.
    SELECT
        run_id, 'per-GPU rate contradicts total', stated_tokens_per_second_per_gpu, tokens_per_second_per_gpu,
        1 + tokens_per_second_per_gpu / 50, 'tokens/s per GPU: as stated, and the total over the GPUs'
    FROM ran
    UNION ALL
    SELECT
        run_id, 'per-GPU rate contradicts total', trainer_tokens_per_second_per_gpu,
        trainer_tokens_per_second / num_gpus, 1 + trainer_tokens_per_second / num_gpus / 50,
        'the trainer''s tokens/s per GPU: as stated, and its total over the GPUs'
    FROM ran
    UNION ALL
    SELECT
        run_id, CASE WHEN n_repeats = 2 THEN 'repeats disagree' ELSE 'outlier among repeats' END,
        rate, median_rate, median_rate * $tolerance_pct / 100, 'tokens/s: this run, and the median of its repeats'
    FROM ran
    WHERE n_repeats = 2 OR NOT coalesce(is_unsettled, false)
    UNION ALL
    SELECT run_id, 'has a problem', NULL, NULL, NULL, problem
    FROM ran
    WHERE problem IS NOT NULL
)

SELECT
    suspicions.doubt, -- What looks wrong.
    model,
    method,
    gpu_model,
    num_gpus,
    seq_len,
    batch_size,
    observed, -- The figure in doubt.
    expected, -- What it is set against.
    observed / nullif(expected, 0) AS ratio, -- The first over the second.
    figures, -- What the two are, or the problem.
    ran.run_id,
    is_published,
    is_credible,
    run_name
FROM suspicions
INNER JOIN ran ON suspicions.run_id = ran.run_id
WHERE abs(observed - expected) > allowed OR suspicions.doubt IN ('has a problem', 'not credible', 'memory above 100')
ORDER BY suspicions.doubt, abs(observed / nullif(expected, 0) - 1) DESC, ran.run_id, figures

-- notes
SELECT concat(
    'Based on ', {{ counted(n=count(*), noun='run') }}, ' that ran; in doubt: ',
    (SELECT count(DISTINCT run_id) FROM answer), '.'
)
FROM run_metrics
WHERE outcome = 'ran' AND NOT is_excluded AND {{ filters }} AND EXISTS (SELECT 1 FROM answer)
HAVING count(*) > 0
