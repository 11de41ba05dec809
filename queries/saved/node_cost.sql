-- What does it cost to cross nodes?
-- One row per measured crossing: the same GPUs spread over more nodes, or a scaling step that leaves one node.
-- A step also adds GPUs, so it stands beside the step before it, which stayed inside the node.
-- param mode TEXT = 'weak' IN (strong, weak): for steps, fix the samples per step, or those per GPU
-- example: mode=weak
-- fixed: all but the nodes, and for a step the GPUs and what the mode lets follow them.
-- left out: runs that failed, are excluded, or do not give their number of nodes.
-- empty: No configuration that matches ran on one node and on several. Each run needs its num_nodes.
-- column enable_roce: Whether the side with more nodes had RoCE.
WITH {{ pairing(
    axis='num_nodes', baseline=CAST(NULL AS TEXT), candidate=CAST(NULL AS TEXT), by=CAST(NULL AS TEXT),
    framework_version=NULL, enable_roce=NULL, setting=CAST(NULL AS TEXT)
) }},

points AS (
    SELECT
        *,
        lag(step_efficiency_pct) OVER (PARTITION BY curve_id ORDER BY num_gpus) AS efficiency_before,
        n_runs + lag(n_runs) OVER (PARTITION BY curve_id ORDER BY num_gpus) AS n_step_runs
    FROM ({{ curves }}) AS chosen
),

crossings AS (
    SELECT
        model,
        method,
        gpu_model,
        seq_len,
        batch_size,
        'same GPUs' AS basis, -- `same GPUs`, which isolates the nodes, or `scaling step`.
        num_gpus AS prev_num_gpus, -- GPUs before the crossing.
        num_gpus,
        CAST(baseline AS BIGINT) AS prev_num_nodes, -- Nodes before it.
        CAST(candidate AS BIGINT) AS num_nodes,
        candidate_roce AS enable_roce,
        100 * (1 - ratio) AS cost_pct, -- The share of the rate per GPU that is lost.
        CAST(NULL AS DOUBLE) AS inside_cost_pct, -- The same for the step before, inside the node.
        n_runs, -- Runs on both sides.
        is_published,
        candidate_config_id AS config_id
    FROM matches
    WHERE ratio IS NOT NULL AND baseline_place < candidate_place
    UNION ALL
    SELECT
        model, method, gpu_model, seq_len, batch_size, 'scaling step', prev_num_gpus, num_gpus, prev_num_nodes,
        num_nodes, enable_roce, 100 - step_efficiency_pct, 100 - efficiency_before, n_step_runs, is_published, config_id
    FROM points
    WHERE prev_num_nodes = 1 AND num_nodes > 1
)

SELECT *
FROM crossings
ORDER BY
    is_published, model, method, gpu_model, basis, seq_len, batch_size, num_gpus, prev_num_nodes, num_nodes,
    enable_roce, config_id, cost_pct
