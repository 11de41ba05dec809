-- Steps that match configurations along $axis: `sides`, `comparisons` and `pairs`.
-- param axis TEXT: the column or the key of settings that differs
-- param baseline TEXT = NULL LIKE axis: the value to compare against
-- param candidate TEXT = NULL LIKE axis: the value to judge
-- param by TEXT = NULL: a column or a key of settings to break the answer down by
{{ comparison_sides }},

matches AS (
    SELECT
        comparisons.*,
        a.breakdown,
        a.is_published,
        CASE WHEN a.model = b.model THEN a.model END AS model,
        CASE WHEN a.method = b.method THEN a.method END AS method,
        CASE WHEN a.gpu_model = b.gpu_model THEN a.gpu_model END AS gpu_model,
        CASE WHEN a.num_gpus = b.num_gpus THEN a.num_gpus END AS num_gpus,
        CASE WHEN a.seq_len = b.seq_len THEN a.seq_len END AS seq_len,
        CASE WHEN a.batch_size = b.batch_size THEN a.batch_size END AS batch_size,
        a.config_id AS baseline_config_id,
        b.config_id AS candidate_config_id,
        a.run_id AS baseline_run_id, -- A run of the baseline's configuration.
        b.run_id AS candidate_run_id, -- A run of the candidate's.
        a.outcome AS baseline_outcome, -- `ran`, `failed` or `impossible`.
        b.outcome AS candidate_outcome, -- The same for the candidate.
        a.tokens_per_second AS baseline_tokens_per_second, -- Median of its repeats, whole job.
        b.tokens_per_second AS candidate_tokens_per_second, -- The same for the candidate.
        a.measure AS baseline_measure,
        b.measure AS candidate_measure,
        a.samples_per_second AS baseline_samples,
        b.samples_per_second AS candidate_samples,
        -- A whole run's rate includes the start-up, and a steady one does not.
        coalesce(a.rate_basis <> b.rate_basis, false) AS has_mixed_timing,
        CASE
            WHEN a.is_nominal = b.is_nominal AND coalesce(a.token_kind = b.token_kind, true) AND NOT has_mixed_timing
                THEN coalesce(b.measure / a.measure, b.measure_per_gpu / a.measure_per_gpu)
        END AS measure_ratio,
        a.is_nominal OR b.is_nominal AS is_nominal,
        least(a.tokens_basis, b.tokens_basis) AS weaker_basis,
        coalesce(a.doubt, b.doubt) AS doubt,
        a.n_runs + b.n_runs AS n_runs,
        a.setup_key,
        a.size_key,
        a.settings_key,
        coalesce(a.network, b.network) AS network,
        CASE WHEN a.grad_accum = b.grad_accum THEN 4 WHEN a.pass_size = b.pass_size THEN 2 ELSE 0 END
        + CASE WHEN a.network = b.network OR a.adapter = b.adapter THEN 1 ELSE 0 END AS likeness,
        CASE WHEN a.outcome = 'ran' THEN 1 ELSE 0 END + CASE WHEN b.outcome = 'ran' THEN 1 ELSE 0 END AS n_ran,
        'impossible' IN (a.outcome, b.outcome) AS is_impossible,
        a.merit + b.merit AS merit
    FROM (SELECT * FROM sides WHERE side IN (SELECT baseline FROM comparisons)) AS a
    INNER JOIN (SELECT * FROM sides WHERE side IN (SELECT candidate FROM comparisons)) AS b
        ON a.setup_key = b.setup_key AND a.size_key = b.size_key AND a.settings_key = b.settings_key
        AND a.breakdown = b.breakdown
    INNER JOIN comparisons ON a.side = comparisons.baseline AND b.side = comparisons.candidate
    -- What only one side can have follows the axis; where both have it, it is held fixed.
    WHERE 'ran' IN (a.outcome, b.outcome)
        AND coalesce(a.network = b.network, true)
        AND coalesce(a.adapter = b.adapter, true)
        -- Samples per step = per pass × passes. One of the three stays, where more than one is known.
        AND (
            a.pass_size = b.pass_size OR a.grad_accum = b.grad_accum OR a.global_batch_size = b.global_batch_size
            OR (coalesce(a.grad_accum, b.grad_accum) IS NULL AND (
                coalesce(a.pass_size, b.pass_size) IS NULL OR coalesce(a.global_batch_size, b.global_batch_size) IS NULL
            ))
        )
),

-- A configuration with several matches counts once: two are a pair if each is the other's first choice.
choices AS (
    SELECT
        *,
        concat_ws(' ', baseline_place, candidate_place, is_published, breakdown) AS comparison,
        row_number() OVER (
            PARTITION BY baseline_config_id, candidate_place
            ORDER BY n_ran DESC, is_impossible, measure_ratio IS NULL, likeness DESC, merit DESC, candidate_config_id
        ) AS baseline_choice,
        row_number() OVER (
            PARTITION BY candidate_config_id, baseline_place
            ORDER BY n_ran DESC, is_impossible, measure_ratio IS NULL, likeness DESC, merit DESC, baseline_config_id
        ) AS candidate_choice
    FROM matches
),

-- All the pairs of a comparison are measured in one way, the best that any of them allows.
figures AS (
    SELECT
        comparison,
        count(weaker_basis) > 0 AS has_tokens,
        count(measure_ratio) FILTER (WHERE NOT is_nominal) > 0 AS has_counted_rates
    FROM choices
    WHERE baseline_choice = 1 AND candidate_choice = 1
    GROUP BY comparison
),

measures AS (
    SELECT *, $metric IS NULL AND NOT has_tokens AS is_by_samples FROM figures
),

pairs AS (
    SELECT
        choices.*,
        {{ chosen_metric(has_tokens=has_tokens) }} AS metric, -- What the ratio is of.
        CASE
            WHEN has_mixed_timing THEN NULL
            WHEN is_by_samples THEN candidate_samples / baseline_samples
            WHEN NOT (is_nominal AND has_counted_rates) THEN measure_ratio
        END AS ratio, -- The candidate's value of the metric over the baseline's.
        CASE WHEN is_by_samples THEN baseline_samples ELSE baseline_measure END
            AS baseline_value, -- The baseline's value of the metric.
        CASE WHEN is_by_samples THEN candidate_samples ELSE candidate_measure END AS candidate_value, -- The candidate's.
        CASE WHEN {{ counts_tokens }} THEN weaker_basis END AS tokens_basis
    FROM choices
    INNER JOIN measures ON choices.comparison = measures.comparison
    WHERE baseline_choice = 1 AND candidate_choice = 1
)
