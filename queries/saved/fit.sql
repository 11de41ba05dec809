-- Will this configuration run?
-- One row per method and GPU model that the model was tried with, and the run that is the evidence.
-- A harder run has no more GPUs, no shorter samples and no fewer of them per GPU; an easier one, the reverse.
-- param model TEXT: the model
-- param num_gpus INTEGER: the number of GPUs
-- param seq_len INTEGER: the sequence length
-- param batch_size INTEGER: samples in one forward pass over all GPUs
-- example: model=granite-3.1-8b-instruct num_gpus=16 seq_len=2048 batch_size=64
-- fixed: model, method and GPU model. Version, dtype and settings may differ unless you name them.
-- left out: impossible and excluded runs; and of easier runs, those that failed for a stated cause other than memory.
-- column run_id: The run that is the evidence.
WITH asked AS (
    SELECT $num_gpus AS num_gpus, $seq_len AS seq_len, $batch_size AS batch_size
    WHERE least($num_gpus, $seq_len, $batch_size) > 0
),

tried AS (
    SELECT
        * EXCLUDE (is_published),
        coalesce(is_published, false) AS is_published,
        {{ divides(gpus=$num_gpus, batch=$batch_size) }} AS is_possible,
        coalesce(num_gpus = $num_gpus AND seq_len = $seq_len AND batch_size = $batch_size, false) AS is_same
    FROM run_metrics
    WHERE NOT is_excluded AND {{ workload_filters }}
),

weighed AS (
    SELECT
        tried.*,
        CASE
            WHEN is_same AND outcome = 'ran' THEN 1
            WHEN is_same AND outcome = 'failed' THEN 2
            WHEN is_possible AND outcome = 'ran' AND {{ is_harder(a=tried, b=asked) }} THEN 3
            WHEN is_possible AND {{ may_be_memory }} AND {{ is_harder(a=asked, b=tried) }} THEN 4
            WHEN is_same THEN 5
            ELSE 6
        END AS strength,
        abs(ln(tried.num_gpus / asked.num_gpus)) + abs(ln(tried.seq_len / asked.seq_len))
        + abs(ln(tried.batch_size / tried.num_gpus * asked.num_gpus / asked.batch_size)) AS distance,
        concat(tried.num_gpus, ' GPUs, length ', tried.seq_len, ', batch ', tried.batch_size) AS size
    FROM tried
    CROSS JOIN asked
),

ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY method, gpu_model, is_published ORDER BY strength, distance, version_key DESC, run_id
        ) AS place,
        row_number() OVER (
            PARTITION BY method, gpu_model, is_published, outcome ORDER BY strength, distance, version_key DESC, run_id
        ) AS place_of_outcome,
        sum(CASE WHEN strength < 5 THEN 1 ELSE 0 END) OVER (PARTITION BY method, gpu_model, is_published) AS n_bearing,
        bool_or(is_possible OR (outcome = 'impossible' AND $batch_size % $num_gpus = 0)) OVER (
            PARTITION BY method, gpu_model, is_published
        ) AS has_layout
    FROM weighed
),

verdicts AS (
    SELECT
        best.*,
        CASE
            WHEN best.strength = 1 THEN 'ran'
            WHEN best.strength = 2 THEN 'failed'
            WHEN best.strength = 3 THEN 'likely fits'
            WHEN best.strength = 4 THEN 'likely fails'
            WHEN best.strength = 5 OR NOT coalesce(best.has_layout, $batch_size % $num_gpus = 0) THEN 'impossible'
            ELSE 'untested'
        END AS verdict, -- `ran`, `failed`, `impossible`, `likely fits`, `likely fails` or `untested`.
        other.run_id AS conflict_run_id, -- The run that says otherwise.
        CASE other.strength
            WHEN 2 THEN 'another run of this size failed'
            WHEN 3 THEN 'a harder one ran: ' || other.size
            WHEN 4 THEN 'an easier one failed: ' || other.size
        END AS conflict -- Evidence against the verdict; NULL if there is none.
    FROM asked
    LEFT JOIN ranked AS best ON best.place = 1
    LEFT JOIN (SELECT * FROM ranked WHERE place_of_outcome = 1 AND place > 1 AND strength < 5) AS other
        ON best.method IS NOT DISTINCT FROM other.method AND best.gpu_model IS NOT DISTINCT FROM other.gpu_model
        AND best.is_published = other.is_published
)

SELECT
    $model AS model,
    coalesce(method, $method) AS method,
    coalesce(gpu_model, $gpu_model) AS gpu_model,
    verdict,
    CASE
        WHEN strength = 1 THEN 'this size ran'
        WHEN strength = 2 THEN 'this size failed' || coalesce(': ' || outcome_reason, '')
        WHEN strength = 3 THEN 'a harder one ran: ' || size
        WHEN strength = 4 THEN 'an easier one failed: ' || size
        WHEN strength = 5 THEN outcome_reason
        WHEN verdict = 'impossible' THEN 'the batch or the GPUs do not divide by the replicas'
        WHEN strength = 6 THEN 'no harder one ran and no easier one failed'
        ELSE 'no run matches'
    END AS reason, -- Why.
    conflict,
    CASE WHEN strength < 6 THEN run_id END AS run_id,
    CASE WHEN strength IN (1, 3) THEN gpu_memory_peak_pct END AS gpu_memory_peak_pct, -- Of that run.
    CAST(coalesce(n_bearing, 0) AS BIGINT) AS n_runs, -- Runs that bear on the verdict, for or against.
    conflict_run_id,
    CASE WHEN strength < 6 THEN replace({{ setup(axis='model') }}, chr(31), ' ') END AS setup, -- That of the evidence.
    coalesce(is_published, $is_published, false) AS is_published
FROM verdicts
ORDER BY is_published, method, gpu_model

-- notes
SELECT concat('Rests on ', {{ counted(n=sum(n_runs), noun='run') }}, '.') FROM answer HAVING count(*) > 0
UNION ALL
SELECT concat('No run matches. The nearest that were tried: ', array_to_string(list_sort(list(workload)), '; '), '.')
FROM (
    SELECT concat_ws(' ', model, method, gpu_model) AS workload
    FROM (SELECT DISTINCT model, method, gpu_model FROM _runs) AS workloads
    WHERE EXISTS (SELECT 1 FROM answer WHERE reason = 'no run matches')
    ORDER BY levenshtein(model, $model), workload
    LIMIT 3
) AS nearest
HAVING count(*) > 0

-- when empty
SELECT 'num_gpus, seq_len and batch_size must be at least 1.', true
