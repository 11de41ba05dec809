-- How fast is a recipe, where somebody measured it?
-- One row per recipe, with the result of its very configuration, or else the nearest result and what differs.
-- Of equally near results the newest version counts. A recipe's `fp8` matches any flavour of FP8.
-- param is_published BOOLEAN = NULL: only published results (true), or only your own (false)
-- param all_results BOOLEAN = false: one row for every result of the recipe's model, method and GPU model
-- example: model=llama3-70b method=pretrain
-- example: all_results=true num_gpus=128
-- lead: model, gpu_model, num_gpus, match, tokens_per_second_per_gpu, differences
-- fixed: model, method and GPU model.
-- left out: runs that failed, are excluded, or give no credible token rate.
-- empty: No recipe matches. Load a recipe table, or see what there is: tunehouse sql "FROM recipes"
-- column match: `exact`; `nearest` if something differs; `none` without a result for the model, method and GPU.
-- column tokens_per_second: The measured rate of the whole job. NULL unless the match is exact.
-- column tokens_per_second_per_gpu: The same per GPU.
-- column differences: Each as `name recipe → result`.
WITH chosen AS (
    SELECT *
    FROM recipe_metrics
    WHERE {{ recipe_filters }}
),

{{ results_of_recipes }},

ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY recipe_id
            ORDER BY
                differences = '' DESC,
                has_same_size DESC NULLS LAST,
                has_same_dtype DESC,
                {{ n_differences(text=differences) }},
                version_key DESC NULLS LAST,
                has_same_flavour DESC NULLS LAST,
                tokens_per_second_per_gpu DESC,
                config_id
        ) AS place
    FROM compared
)

SELECT
    recipe.model,
    recipe.method,
    recipe.gpu_model,
    recipe.dtype,
    recipe.num_gpus,
    CASE WHEN result.differences = '' THEN 'exact' WHEN result.differences <> '' THEN 'nearest' ELSE 'none' END AS match,
    CASE WHEN result.differences = '' THEN result.tokens_per_second END AS tokens_per_second,
    CASE WHEN result.differences = '' THEN result.tokens_per_second_per_gpu END AS tokens_per_second_per_gpu,
    CASE
        WHEN result.differences <> '' THEN result.tokens_per_second_per_gpu
    END AS nearest_tokens_per_second_per_gpu, -- The rate of a result that differs: not the recipe's.
    nullif(result.differences, '') AS differences,
    result.not_stated,
    result.dtype AS result_dtype, -- The result's dtype, with its flavour.
    result.num_gpus AS result_num_gpus, -- The result's number of GPUs.
    result.framework_version,
    result.is_published,
    coalesce(result.n_measured, 0) AS n_runs, -- Runs behind the result.
    result.run_id,
    recipe.seq_len,
    recipe.release,
    recipe.recipe_id,
    result.tokens_basis,
    result.doubt
FROM chosen AS recipe
LEFT JOIN ranked AS result ON recipe.recipe_id = result.recipe_id AND ($all_results OR result.place = 1)
ORDER BY
    recipe.model, recipe.method, recipe.gpu_model, recipe.num_gpus, recipe.dtype, recipe.release DESC,
    recipe.recipe_id, result.place

-- notes
SELECT concat(
    'Based on ', {{ counted(n=max(all_runs), noun='run') }}, ' and ', {{ counted(n=count(DISTINCT recipe_id), noun='recipe') }},
    ': ', count(DISTINCT recipe_id) FILTER (WHERE match = 'exact'), ' with an exact result, ',
    count(*) FILTER (WHERE match = 'none'), ' with none near.'
)
FROM answer CROSS JOIN (SELECT sum(n_runs) AS all_runs FROM (SELECT DISTINCT run_id, n_runs FROM answer))
HAVING count(*) > 0
UNION ALL
SELECT {{ nominal_warning }} FROM answer HAVING bool_or(tokens_basis = 'nominal')
UNION ALL
{{ unmatchable_note }}
