-- A query for a note: that $model or $gpu_model is not known, and the nearest names that are.
SELECT concat('No ', kind, ' "', given, '" is known. The nearest are: ', string_agg(name, ', ' ORDER BY place), '.') AS note
FROM (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY kind ORDER BY NOT contains(lower(name), lower(given)), levenshtein(lower(name), lower(given)), name
        ) AS place,
        bool_or(name = given) OVER (PARTITION BY kind) AS is_known
    FROM (
        SELECT 'model' AS kind, $model AS given, name FROM models WHERE $parameters IS NULL AND (quantised_from IS NULL OR name = $model)
        UNION
        SELECT 'model', $model, model FROM (SELECT DISTINCT model FROM _runs) AS run_models WHERE $parameters IS NULL AND model IS NOT NULL
        UNION
        SELECT 'GPU', $gpu_model, name FROM accelerators
    ) AS known
    WHERE given IS NOT NULL
) AS ranked
WHERE place <= 3 AND NOT is_known
GROUP BY kind, given
