-- What changed in the recipes between two dates, or between two systems?
-- One row per recipe that was changed, added or removed. Where a workload has several recipes, those with the
-- same layout are paired first, then those with the same number of GPUs. A filter keeps a pair if either side
-- passes it.
-- param across TEXT = 'release' IN (release, gpu_model): compare two dates, or two systems at each date
-- param baseline TEXT = NULL LIKE across: the first of the two; for dates, by default the one before the candidate
-- param candidate TEXT = NULL LIKE across: the second; for dates, by default the newest
-- param unchanged BOOLEAN = false: list the recipes that are the same, too
-- example: across=gpu_model baseline=b200 candidate=gb200
-- example: baseline=2025-07 candidate=2025-09 model=llama3-70b
-- lead: change, model, method, dtype, differences
-- fixed: model, method, dtype, and the system or the date.
-- left out: switches that only one of the two tables has; systems or dates for which only one side has a table.
-- empty: Nothing differs, or there are no two tables to compare. Across gpu_model, give baseline and candidate.
--   See what there is: tunehouse sql "SELECT DISTINCT release, gpu_model FROM recipes"
-- column baseline: The first date or system.
-- column candidate: The second.
-- column gpu_model: The system; NULL across systems.
-- column release: The date; NULL across dates.
-- column change: `changed`, `added` (only the candidate has it), `removed` or `same`.
-- column differences: Each as `name baseline → candidate`.
WITH {{ paired_recipes }},

compared AS (
    SELECT
        coalesce(ours.model, theirs.model) AS model,
        coalesce(ours.method, theirs.method) AS method,
        coalesce(ours.dtype, theirs.dtype) AS dtype,
        nullif(coalesce(ours.held, theirs.held), '') AS held,
        coalesce(ours.baseline, theirs.baseline) AS baseline,
        coalesce(ours.candidate, theirs.candidate) AS candidate,
        ours.num_gpus AS baseline_num_gpus, -- GPUs of the baseline's recipe.
        theirs.num_gpus AS candidate_num_gpus, -- GPUs of the candidate's.
        ours.recipe_id AS baseline_recipe_id, -- The baseline's recipe; see `recipes`.
        theirs.recipe_id AS candidate_recipe_id, -- The candidate's.
        CASE
            WHEN ours.pair = theirs.pair
                THEN concat_ws('; ', nullif({{ layout_differences }}, ''), nullif({{ switch_differences }}, ''))
        END AS differences
    FROM (SELECT * FROM paired WHERE NOT is_candidate) AS ours
    FULL JOIN (SELECT * FROM paired WHERE is_candidate) AS theirs
        ON ours.workload = theirs.workload AND ours.pair = theirs.pair
    WHERE ours.is_wanted OR theirs.is_wanted
)

SELECT
    model,
    method,
    dtype,
    CASE WHEN $across = 'release' THEN held END AS gpu_model,
    CASE WHEN $across <> 'release' THEN held END AS release,
    CASE
        WHEN baseline_recipe_id IS NULL THEN 'added'
        WHEN candidate_recipe_id IS NULL THEN 'removed'
        WHEN differences = '' THEN 'same'
        ELSE 'changed'
    END AS change,
    nullif(differences, '') AS differences,
    baseline,
    candidate,
    baseline_num_gpus,
    candidate_num_gpus,
    baseline_recipe_id,
    candidate_recipe_id
FROM compared
WHERE $unchanged OR differences IS NULL OR differences <> ''
ORDER BY
    model, method, dtype, held, coalesce(baseline_num_gpus, candidate_num_gpus), baseline_recipe_id, candidate_recipe_id

-- notes
SELECT concat(
    'From ', min(baseline), ' to ', min(candidate), ': ', count(*) FILTER (WHERE change = 'changed'), ' changed, ',
    count(*) FILTER (WHERE change = 'added'), ' added, ', count(*) FILTER (WHERE change = 'removed'), ' removed. ',
    'Based on ', count(baseline_recipe_id) + count(candidate_recipe_id), ' recipes, which are advice and not measurements.'
)
FROM answer
HAVING count(*) > 0
