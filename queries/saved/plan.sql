-- How long will it take to train on a number of tokens, and what will it cost?
-- One row per model, method, length, GPU model, dtype and GPU count, at its fastest measured configuration.
-- param tokens COUNT: how many tokens, such as 2e9 or 2B
-- param deadline_hours DOUBLE = NULL: only what finishes within this time
-- example: tokens=2B model=granite-7b-base deadline_hours=48
-- fixed: the measured rate, from the first token to the last.
-- left out: queueing, start-up, checkpoints, evaluation and restarts; energy beyond the GPU boards; failed and
--   excluded runs.
WITH ranked AS (
    SELECT
        * EXCLUDE (is_published),
        coalesce(is_published, false) AS is_published,
        $tokens / tokens_per_second / 3600 AS hours, -- Training time.
        $tokens / tokens_per_second_per_gpu / 3600 AS gpu_hours, -- That times the GPUs.
        row_number() OVER (
            PARTITION BY model, method, seq_len, gpu_model, dtype, num_gpus, coalesce(is_published, false)
            ORDER BY tokens_per_second DESC, config_id
        ) AS place
    FROM configs
    WHERE tokens_per_second IS NOT NULL AND $tokens > 0 AND {{ filters }}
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
        cost = min(cost) OVER (PARTITION BY model, method, seq_len, is_published, cost IS NULL ORDER BY hours)
        AND hours = min(hours) OVER (PARTITION BY model, method, seq_len, is_published, cost IS NULL ORDER BY cost)
    END AS is_pareto, -- No option for its model, method and length is better in time and cost; NULL if unpriced.
    CASE WHEN has_prices THEN 'usd' ELSE 'gpu_hours' END AS pareto_basis, -- The cost that `is_pareto` goes by.
    tokens_per_second,
    n_measured AS n_runs, -- Runs behind the rate.
    is_published,
    run_id
FROM costed
ORDER BY is_published, model, method, seq_len, hours, gpu_hours, config_id

-- notes
SELECT note
FROM (
    SELECT 1 AS place, concat('Rests on ', {{ counted(n=sum(n_runs), noun='run') }}, '.') AS note
    FROM answer
    HAVING count(*) > 0
    UNION ALL
    SELECT 2, concat(
        'No price for ', array_to_string(list_sort(list(DISTINCT coalesce(gpu_model, 'an unknown GPU'))), ', '),
        '. Write a file with the columns gpu_model, usd_per_gpu_hour and date, then: tunehouse ingest prices.csv'
    )
    FROM answer
    WHERE usd IS NULL AND gpu_hours IS NOT NULL
    HAVING count(*) > 0
) AS notes
ORDER BY place

-- when empty
SELECT
    CASE
        WHEN $tokens <= 0 THEN 'tokens must be above 0.'
        WHEN best IS NULL THEN 'No run that matches has a real token rate for the whole job.'
        ELSE concat(
            'Nothing measured meets the deadline. The fastest needs ',
            CAST($tokens / best / 3600 AS DECIMAL(38, 1)), ' hours.'
        )
    END,
    $tokens <= 0
FROM (SELECT max(tokens_per_second) AS best FROM configs WHERE {{ filters }}) AS quickest
