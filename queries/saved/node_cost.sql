-- What does it cost to cross nodes?
-- One row per measured crossing: the same GPUs spread over more nodes, or a scaling step that leaves one node.
-- A step also adds GPUs, so it stands beside the step before it, which stayed inside the node.
-- param mode TEXT = 'weak' IN (strong, weak): for steps, fix the samples per step, or those per GPU
-- param num_nodes INTEGER = NULL: only crossings to this number of nodes
-- example: mode=weak
-- lead: cost_pct, inside_cost_pct, model, basis, prev_num_nodes, num_nodes, num_gpus, enable_roce
-- fixed: every setting except the node count; in a scaling step, the GPU count and the batch change too.
-- left out: runs that failed, are excluded, or do not give their numbers of GPUs and nodes.
-- empty: No configuration that matches ran on one node and on several. Each run needs its num_nodes.
-- column enable_roce: Whether the side with more nodes had RoCE.
WITH measured AS (
    SELECT
        *,
        concat({{ pair_key(axis='num_nodes') }}, {{ token_kind }}) AS pair_key,
        {{ network_key }} AS network,
        {{ setup_text }} AS setup
    FROM ({{ chosen_configs(num_nodes=NULL) }}) AS chosen
    WHERE tokens_per_second IS NOT NULL AND num_gpus IS NOT NULL
),

points AS (
    SELECT
        *,
        lag(CASE WHEN prev_num_nodes = 1 THEN step_efficiency_pct END) OVER (
            PARTITION BY curve_id ORDER BY num_gpus
        ) AS efficiency_before,
        n_runs + lag(n_runs) OVER (PARTITION BY curve_id ORDER BY num_gpus) AS n_step_runs
    FROM ({{ scaling_points(metric='tokens_per_second', num_nodes=NULL) }}) AS chosen
),

crossings AS (
    SELECT
        b.model,
        b.method,
        b.gpu_model,
        b.seq_len,
        b.batch_size,
        'same GPUs' AS basis, -- `same GPUs`, which isolates the nodes, or `scaling step`.
        a.num_gpus AS prev_num_gpus, -- GPUs before the crossing.
        b.num_gpus,
        a.num_nodes AS prev_num_nodes, -- Nodes before it.
        b.num_nodes,
        b.enable_roce,
        100 * (1 - max(b.tokens_per_second) / max(a.tokens_per_second)) AS cost_pct, -- The share of the rate per GPU that is lost.
        CAST(NULL AS DOUBLE) AS inside_cost_pct, -- The same for the step before, inside the node.
        CAST(sum(a.n_runs) + max(b.n_runs) AS BIGINT) AS n_runs, -- Runs on both sides.
        b.is_published,
        b.config_id,
        min(b.setup) AS setup, -- The rest of the configuration.
        min(b.tokens_basis) AS tokens_basis,
        coalesce(min(b.doubt), min(a.doubt)) AS doubt
    FROM measured AS a
    INNER JOIN measured AS b ON a.pair_key = b.pair_key AND a.num_nodes < b.num_nodes
    WHERE coalesce(a.network = b.network, true)
    -- One node may have run with and without RoCE. The faster counts, as on a scaling curve.
    GROUP BY
        b.config_id, b.model, b.method, b.gpu_model, b.seq_len, b.batch_size, a.num_gpus, b.num_gpus, a.num_nodes,
        b.num_nodes, b.enable_roce, b.is_published
    UNION ALL
    SELECT
        model, method, gpu_model, seq_len, batch_size, 'scaling step', prev_num_gpus, num_gpus, prev_num_nodes,
        num_nodes, enable_roce, 100 - step_efficiency_pct, 100 - efficiency_before, n_step_runs, is_published, config_id,
        setup, tokens_basis, doubt
    FROM points
    WHERE prev_num_nodes = 1 AND num_nodes > 1
)

SELECT *
FROM crossings
WHERE $num_nodes IS NULL OR num_nodes = $num_nodes
ORDER BY
    is_published, model, method, gpu_model, basis, seq_len, batch_size, num_gpus, prev_num_nodes, num_nodes,
    enable_roce, config_id, cost_pct

-- notes
{{ token_notes(num_gpus=NULL, num_nodes=NULL, batch_size=NULL) }}
