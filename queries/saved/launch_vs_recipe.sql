-- How does a launch differ from the recipe for its model?
-- One row per launch, beside the nearest recipe: of the same model, and of the same method and GPU model where
-- the launch's are known; then of its dtype, of the nearest number of GPUs, and the newest.
-- param job_id TEXT = NULL: only this job
-- param run_name TEXT = NULL: only this run
-- param model TEXT = NULL: only this model; a launch that names none is taken to be of it
-- param method TEXT = NULL: likewise for the method
-- param gpu_model TEXT = NULL: likewise for the GPU model
-- example: model=llama3-8b method=full gpu_model=B200
-- lead: job_id, model, verdict, differences
-- fixed: the model; the method and the GPU model where they are known.
-- left out: recipes that cannot run, and settings that the launch or the recipe does not give.
-- empty: No launch matches. Load a job's output, or see what there is: tunehouse sql "FROM launches"
WITH {{ described_launches }},

paired AS (
    SELECT
        launch.*,
        recipe.recipe_id,
        recipe.method AS recipe_method, -- The recipe's method.
        recipe.gpu_model AS recipe_gpu_model, -- The recipe's GPU model.
        recipe.num_gpus AS recipe_num_gpus, -- The recipe's number of GPUs.
        recipe.micro_batch_size AS recipe_micro_batch_size, -- The recipe's batch per replica.
        recipe.global_batch_size AS recipe_global_batch_size, -- The recipe's global batch.
        recipe.release,
        concat_ws(
            '; ',
            {{ difference_from_recipe(label='num_gpus', ours=launch.num_gpus, theirs=recipe.num_gpus) }},
            {{ difference_from_recipe(label='seq_len', ours=launch.seq_len, theirs=recipe.seq_len) }},
            {{ difference_from_recipe(label='micro_batch_size', ours=launch.micro_batch_size, theirs=recipe.micro_batch_size) }},
            {{ difference_from_recipe(label='grad_accum', ours=launch.grad_accum, theirs=recipe.whole_grad_accum) }},
            {{ difference_from_recipe(label='global_batch_size', ours=launch.global_batch_size, theirs=recipe.global_batch_size) }},
            {{ difference_from_recipe(label='dtype', ours=launch.dtype, theirs=recipe.dtype) }},
            {{ difference_from_recipe(label='tp_size', ours=launch.tp_size, theirs=recipe.tp_size) }},
            {{ difference_from_recipe(label='pp_size', ours=launch.pp_size, theirs=recipe.pp_size) }},
            {{ difference_from_recipe(label='cp_size', ours=launch.cp_size, theirs=recipe.cp_size) }},
            {{ difference_from_recipe(label='ep_size', ours=launch.ep_size, theirs=recipe.ep_size) }}
        ) AS all_differences,
        concat_ws(
            ', ',
            CASE WHEN launch.method IS NULL THEN 'method' END,
            CASE WHEN launch.gpu_model IS NULL THEN 'gpu_model' END,
            CASE WHEN launch.num_gpus IS NULL THEN 'num_gpus' END,
            CASE WHEN launch.seq_len IS NULL AND recipe.seq_len IS NOT NULL THEN 'seq_len' END,
            CASE WHEN launch.micro_batch_size IS NULL THEN 'micro_batch_size' END,
            CASE WHEN launch.global_batch_size IS NULL THEN 'global_batch_size' END,
            CASE WHEN launch.dtype IS NULL AND recipe.dtype IS NOT NULL THEN 'dtype' END,
            CASE WHEN launch.tp_size IS NULL AND recipe.tp_size > 1 THEN 'tp_size' END,
            CASE WHEN launch.pp_size IS NULL AND recipe.pp_size > 1 THEN 'pp_size' END,
            CASE WHEN launch.cp_size IS NULL AND recipe.cp_size > 1 THEN 'cp_size' END,
            CASE WHEN launch.ep_size IS NULL AND recipe.ep_size > 1 THEN 'ep_size' END
        ) AS all_unknown,
        row_number() OVER (
            PARTITION BY launch.launch_id
            ORDER BY
                coalesce(launch.dtype = recipe.dtype, false) DESC,
                greatest(launch.num_gpus, recipe.num_gpus) / least(launch.num_gpus, recipe.num_gpus),
                recipe.release DESC NULLS LAST,
                coalesce(launch.seq_len = recipe.seq_len, false) DESC,
                coalesce(launch.global_batch_size = recipe.global_batch_size, false) DESC,
                coalesce(launch.micro_batch_size = recipe.micro_batch_size, false) DESC,
                recipe.recipe_id
        ) AS place
    FROM described AS launch
    LEFT JOIN (
        SELECT *, CAST(grad_accum AS BIGINT) AS whole_grad_accum FROM recipe_metrics WHERE can_run
    ) AS recipe
        ON launch.model = recipe.model
        AND coalesce(launch.method = recipe.method, true)
        AND coalesce(launch.gpu_model = recipe.gpu_model, true)
    WHERE ($model IS NULL OR launch.model = $model)
        AND ($method IS NULL OR launch.method = $method)
        AND ($gpu_model IS NULL OR launch.gpu_model = $gpu_model)
)

SELECT
    job_id, -- The launch's job.
    run_name,
    model,
    CASE
        WHEN model IS NULL THEN 'model unknown'
        WHEN recipe_id IS NULL THEN 'no recipe'
        WHEN all_differences <> '' THEN 'differs'
        WHEN all_unknown <> '' THEN 'same where known'
        ELSE 'same'
    END AS verdict, -- `same`, `same where known`, `differs`, `no recipe` or `model unknown`.
    nullif(all_differences, '') AS differences, -- Each setting that differs, with the recipe's value.
    CASE WHEN recipe_id IS NOT NULL THEN nullif(all_unknown, '') END AS not_compared, -- What the launch does not say.
    num_gpus, -- The launch's number of GPUs.
    recipe_num_gpus,
    micro_batch_size,
    recipe_micro_batch_size,
    global_batch_size,
    recipe_global_batch_size,
    recipe_method,
    recipe_gpu_model,
    release,
    recipe_id,
    problem, -- What is wrong with the launch in itself; NULL if it is sound.
    launch_id
FROM paired
WHERE place = 1
ORDER BY job_id NULLS LAST, run_name NULLS LAST, launch_id

-- notes
SELECT concat(
    'Based on ', count(*), CASE WHEN count(*) = 1 THEN ' launch' ELSE ' launches' END, ', ', count(recipe_id),
    ' with a recipe. Recipes are advice and not measurements.',
    CASE WHEN count(*) > count(model) THEN ' For a launch that names no model, give model=NAME.' ELSE '' END
)
FROM answer
HAVING count(*) > 0
