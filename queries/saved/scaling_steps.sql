-- How efficient is each doubling of the GPU count?
-- One row per doubling, with the median efficiency of all the curves that have it. A step that two curves share, as
-- those with and without RoCE do inside a node, counts once.
-- param mode TEXT = 'strong' IN (strong, weak, best): fix the samples per step, those per GPU, or nothing
-- param by TEXT = NULL: a column or a key of settings to break the answer down by; a step has its larger run's value
-- example: mode=weak
-- example: mode=weak by=gpu_model
-- lead: breakdown, prev_num_gpus, num_gpus, median_efficiency_pct, n_curves
-- fixed: along each curve, what `scaling` holds fixed. The curves of a row differ in all else.
-- left out: runs that failed or are excluded, and steps that are no doubling.
-- empty: No configuration that matches ran on a GPU count and on twice as many in this mode. Try mode=weak or mode=best.
WITH points AS (
    {{ scaling_points(by=$by) }}
),

doublings AS (
    SELECT DISTINCT
        smaller.config_id AS smaller_config_id,
        larger.config_id,
        smaller.num_gpus AS prev_num_gpus, -- The step starts here.
        larger.num_gpus, -- It ends at twice as many GPUs.
        100 * larger.merit_per_gpu / smaller.merit_per_gpu AS efficiency_pct,
        smaller.n_runs + larger.n_runs AS n_runs,
        larger.mode,
        larger.breakdown,
        larger.is_published,
        larger.metric,
        larger.is_nominal,
        CASE WHEN {{ counts_tokens(metric=larger.metric) }} THEN least(smaller.tokens_basis, larger.tokens_basis) END
            AS tokens_basis,
        coalesce(larger.doubt, smaller.doubt) AS doubt
    FROM points AS smaller
    INNER JOIN points AS larger ON smaller.curve_id = larger.curve_id AND 2 * smaller.num_gpus = larger.num_gpus
    WHERE $by IS NULL OR $by IN ({{ axis_names }})
)

SELECT
    mode,
    breakdown, -- The value of `by`.
    prev_num_gpus,
    num_gpus,
    median(efficiency_pct) AS median_efficiency_pct, -- Half of the curves keep more than this.
    count(*) AS n_curves, -- Curves with this step.
    percentile_cont(0.25) WITHIN GROUP (ORDER BY efficiency_pct) AS q1_efficiency_pct, -- A quarter of them keep less.
    percentile_cont(0.75) WITHIN GROUP (ORDER BY efficiency_pct) AS q3_efficiency_pct, -- A quarter of them keep more.
    CAST(sum(n_runs) AS BIGINT) AS n_runs, -- Runs at both ends of the steps.
    is_published,
    metric,
    min(tokens_basis) AS tokens_basis,
    min(doubt) AS doubt
FROM doublings
GROUP BY mode, breakdown, prev_num_gpus, num_gpus, is_published, metric, is_nominal
ORDER BY is_published, metric DESC, is_nominal, try_cast(breakdown AS DOUBLE), breakdown NULLS FIRST, prev_num_gpus

-- notes
{{ figure_notes(based_on={{ counted(n=sum(n_curves), noun='step') }}, num_gpus=NULL, batch_size=NULL) }}

-- when empty
{{ unknown_axis_note(name=$by) }}
