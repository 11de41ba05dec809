-- How long will it take to train on a number of tokens, and what will it cost?
-- One row per model, method, length, GPU model, dtype and GPU count, at its fastest measured configuration.
-- Each model's cheapest comes first.
-- param tokens COUNT: how many tokens, such as 2e9 or 2B
-- param deadline_hours DOUBLE = NULL: only what finishes within this time
-- example: tokens=2B model=granite-7b-base deadline_hours=48
-- lead: hours, usd, gpu_hours, is_cheapest, num_gpus, gpu_model, model, method, seq_len, batch_size, doubt, setup
-- fixed: the rate as it is now, from the first token to the last.
-- left out: queueing, start-up, checkpoints, evaluation and restarts; energy beyond the GPU boards; failed and
--   excluded runs.
WITH ranked AS (
    SELECT
        *,
        {{ token_rank }} AS token_rank,
        $tokens / tokens_per_second / 3600 AS hours, -- Training time.
        $tokens / tokens_per_second_per_gpu / 3600 AS gpu_hours, -- That times the GPUs.
        row_number() OVER (
            PARTITION BY model, method, seq_len, gpu_model, dtype, num_gpus, is_published, {{ token_rank }}
            ORDER BY tokens_per_second DESC, config_id
        ) AS place
    FROM ({{ present_configs }}) AS chosen
    WHERE tokens_per_second IS NOT NULL AND $tokens > 0
),

options AS (
    SELECT
        *,
        gpu_hours * usd_per_gpu_hour AS usd, -- At the lowest current price; NULL without one.
        count(usd_per_gpu_hour) OVER (PARTITION BY model, method, seq_len, is_published) > 0 AS has_prices
    FROM ranked
    WHERE place = 1 AND ($deadline_hours IS NULL OR hours <= $deadline_hours)
),

costed AS (
    SELECT *, CASE WHEN has_prices THEN usd ELSE gpu_hours END AS cost FROM options
)

SELECT
    model,
    method,
    seq_len,
    gpu_model,
    dtype,
    num_gpus,
    batch_size,
    hours,
    gpu_hours,
    hours * job_power_watts / 1000 AS kwh, -- GPU boards only; NULL without a power figure.
    usd,
    CASE WHEN cost IS NOT NULL THEN
        cost = min(cost) OVER (PARTITION BY model, method, seq_len, is_published, token_rank, cost IS NULL ORDER BY hours)
        AND hours = min(hours) OVER (PARTITION BY model, method, seq_len, is_published, token_rank, cost IS NULL ORDER BY cost)
    END AS is_pareto, -- No option for its model, method and length is better in time and cost; NULL if unpriced.
    CASE WHEN has_prices THEN 'usd' ELSE 'gpu_hours' END AS pareto_basis, -- The cost that `is_pareto` goes by.
    tokens_per_second,
    n_measured AS n_runs, -- Runs behind the rate.
    is_published,
    run_id,
    cost IS NOT NULL AND row_number() OVER (
        PARTITION BY model, method, seq_len, is_published ORDER BY cost IS NULL, token_rank, cost, hours, config_id
    ) = 1 AS is_cheapest, -- The cheapest for its model, method and length. A padded or nominal rate wins only where no better one can.
    {{ setup_text }} AS setup, -- The rest of the configuration.
    tokens_basis,
    doubt
FROM costed
ORDER BY is_published, model, token_rank, usd NULLS LAST, gpu_hours NULLS LAST, hours, config_id

-- notes
SELECT note
FROM (
    SELECT 1 AS place, concat('Based on ', {{ counted(n=sum(n_runs), noun='run') }}, '.') AS note
    FROM answer
    HAVING count(*) > 0
    UNION ALL
    SELECT 2, * FROM ({{ price_note }}) AS unpriced
    UNION ALL
    SELECT 3, concat(
        'Cheapest', CASE WHEN n_jobs > 1 THEN ' of any method and length' END, ': ',
        concat_ws(', ', method, 'length ' || CAST(seq_len AS TEXT), 'batch ' || CAST(batch_size AS TEXT)), ' on ',
        num_gpus, ' × ', coalesce(gpu_model, 'an unknown GPU'), ', ', CASE WHEN tokens_basis = 'nominal' THEN 'at least ' END,
        CAST(hours AS DECIMAL(38, 1)), ' hours and ',
        coalesce('$' || CAST(CAST(usd AS DECIMAL(38, 2)) AS TEXT), CAST(CAST(gpu_hours AS DECIMAL(38, 1)) AS TEXT) || ' GPU-hours'),
        '.', ' Its setup: ' || nullif(setup, '')
    )
    FROM (
        SELECT
            *,
            count(*) OVER (PARTITION BY is_published) AS n_jobs,
            row_number() OVER (
                ORDER BY is_published, {{ token_rank }}, usd NULLS LAST, gpu_hours, hours, run_id
            ) AS place
        FROM answer
        WHERE is_cheapest AND (SELECT count(DISTINCT model) FROM answer) <= 1
    ) AS cheapest
    WHERE place = 1
    UNION ALL
    SELECT 4, {{ nominal_warning }} || ' Its time and cost are lower limits.'
    FROM answer
    WHERE tokens_basis = 'nominal'
    HAVING count(*) > 0
    UNION ALL
    SELECT 5, * FROM ({{ credibility_note }}) AS incredible
) AS notes
ORDER BY place

-- when empty
SELECT note, $tokens <= 0 AND place = 1
FROM (
    SELECT
        1 AS place,
        CASE
            WHEN $tokens <= 0 THEN 'tokens must be above 0.'
            WHEN max(tokens_per_second) IS NULL THEN 'No run that matches has a credible token rate for the whole job.'
            ELSE concat(
                'Nothing measured meets the deadline. The fastest needs ',
                CAST($tokens / max(tokens_per_second) / 3600 AS DECIMAL(38, 1)), ' hours.'
            )
        END AS note
    FROM ({{ present_configs }}) AS chosen
    UNION ALL
    SELECT 2, * FROM ({{ credibility_note }}) AS incredible
    UNION ALL
    SELECT 3, {{ prediction_pointer }}
) AS notes
ORDER BY place
