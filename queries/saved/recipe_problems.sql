-- Which recipes cannot run, or contradict themselves?
-- One row per recipe with a problem; those that cannot run come first.
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param release TEXT = NULL: only the tables of this date
-- example: gpu_model=h100
SELECT
    model,
    method,
    gpu_model,
    dtype,
    num_gpus,
    tp_size,
    pp_size,
    cp_size,
    ep_size,
    dp_size,
    can_run,
    problem,
    release,
    path,
    source_line
FROM recipe_metrics
WHERE problem IS NOT NULL
    AND ($model IS NULL OR model = $model)
    AND ($method IS NULL OR method = $method)
    AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
    AND ($release IS NULL OR release = $release)
ORDER BY can_run, path, source_line, recipe_id

-- notes
SELECT concat('Of ', count(*), ' recipes, ', count(problem), ' have a problem.')
FROM recipe_metrics
WHERE ($model IS NULL OR model = $model)
    AND ($method IS NULL OR method = $method)
    AND ($gpu_model IS NULL OR gpu_model = $gpu_model)
    AND ($release IS NULL OR release = $release)
