-- Which combinations has a sweep not tried?
-- One row per combination of GPUs, length and batch that a sweep has the values for, and never tried.
-- Those whose outcome is open come first.
-- param likely_fails BOOLEAN = false: also list the holes where an easier configuration failed
-- param num_gpus INTEGER = NULL: only holes at this number of GPUs
-- param seq_len INTEGER = NULL: only holes at this sequence length
-- param batch_size INTEGER = NULL: only holes at this batch size
-- example: model=granite-3.1-8b-instruct
-- lead: verdict, model, method, gpu_model, num_gpus, seq_len, batch_size
-- fixed: in a sweep, every setting except the GPU and node counts, the network, the length and the batch.
-- left out: impossible combinations, likely failures unless you ask, and published results unless is_published=true.
-- empty: No sweep that matches has a hole that could run. To see likely failures too, give likely_fails=true.
WITH tried AS (
    SELECT
        *,
        concat_ws(chr(31), {{ setup_key(axis='') }}, 'grad_accum=' || CAST(grad_accum AS TEXT)) AS sweep,
        coalesce({{ network_key }}, '') AS network
    FROM ({{ chosen_configs(num_gpus=NULL, seq_len=NULL, batch_size=NULL) }}) AS chosen
    WHERE is_published = coalesce($is_published, false)
        AND num_gpus IS NOT NULL AND seq_len IS NOT NULL AND batch_size IS NOT NULL
),

placements AS (
    SELECT DISTINCT
        sweep, model, method, gpu_model, dtype, framework_version, tp_size, pp_size, cp_size, fast_moe, num_gpus,
        num_nodes, network
    FROM tried
    WHERE coalesce(num_gpus % num_nodes, 0) = 0 AND ($num_gpus IS NULL OR num_gpus = $num_gpus)
),

grid AS (
    SELECT placements.* EXCLUDE (tp_size, pp_size, cp_size, fast_moe), lengths.seq_len, batches.batch_size
    FROM placements
    INNER JOIN (SELECT DISTINCT sweep, seq_len FROM tried) AS lengths ON placements.sweep = lengths.sweep
    INNER JOIN (SELECT DISTINCT sweep, batch_size FROM tried) AS batches ON placements.sweep = batches.sweep
    WHERE {{ layout_divides(gpus=num_gpus, batch=batch_size) }}
        AND ($seq_len IS NULL OR seq_len = $seq_len)
        AND ($batch_size IS NULL OR batch_size = $batch_size)
),

holes AS (
    SELECT DISTINCT grid.*
    FROM grid
    LEFT JOIN tried
        ON grid.sweep = tried.sweep AND grid.num_gpus = tried.num_gpus AND grid.network = tried.network
        AND coalesce(grid.num_nodes, 0) = coalesce(tried.num_nodes, 0) AND grid.seq_len = tried.seq_len
        AND grid.batch_size = tried.batch_size
    WHERE tried.sweep IS NULL
),

-- Of each GPU count and length, only the largest batch that ran and the smallest that failed bear on a hole.
edges AS (
    SELECT
        sweep,
        num_gpus,
        seq_len,
        outcome,
        CASE
            WHEN outcome = 'ran' THEN max(batch_size) ELSE min(batch_size) FILTER (WHERE {{ may_be_out_of_memory }})
        END AS batch_size,
        bool_or({{ is_fast_moe_fault }}) AS is_fast_moe_fault,
        sum(n_runs) AS n_runs
    FROM tried
    GROUP BY sweep, num_gpus, seq_len, outcome
),

expected AS (
    SELECT
        holes.*,
        CASE
            WHEN bool_or(is_fast_moe_fault AND holes.num_gpus > 1) THEN 'likely fails'
            WHEN bool_or(outcome = 'ran' AND {{ needs_as_much_memory(a=edges, b=holes) }}) THEN 'likely fits'
            WHEN bool_or(
                outcome = 'failed' AND NOT coalesce(is_fast_moe_fault, false) AND {{ needs_as_much_memory(a=holes, b=edges) }}
            ) THEN 'likely fails'
            ELSE 'untested'
        END AS verdict, -- From this sweep: `likely fits`, `likely fails`, or `untested` if it is open.
        CAST(sum(edges.n_runs) AS BIGINT) AS n_sweep_runs -- Runs that the sweep has.
    FROM holes
    INNER JOIN edges ON holes.sweep = edges.sweep
    GROUP BY ALL
)

SELECT
    model,
    method,
    gpu_model,
    num_gpus,
    num_nodes,
    seq_len,
    batch_size,
    CASE network WHEN 'true' THEN true WHEN 'false' THEN false END AS enable_roce,
    verdict,
    n_sweep_runs,
    dtype,
    framework_version,
    replace(sweep, chr(31), ' ') AS setup -- All that the sweep holds fixed.
FROM expected
WHERE $likely_fails OR verdict <> 'likely fails'
ORDER BY
    CASE verdict WHEN 'untested' THEN 1 WHEN 'likely fits' THEN 2 ELSE 3 END,
    model, method, gpu_model, sweep, num_gpus, num_nodes, network, seq_len, batch_size

-- notes
SELECT concat('Based on ', sum(n_sweep_runs), ' runs in ', {{ counted(n=count(*), noun='sweep') }}, ' with holes.')
FROM (SELECT DISTINCT setup, n_sweep_runs FROM answer) AS sweeps
HAVING count(*) > 0
