-- The rows of `_measured_jobs` that correct the predictions for other models: at most 4,000.
-- Each model, method and GPU count gives one before any gives a second. Ids are hashes, so the draw is fair.
-- kept: It sorts all configurations.
SELECT * EXCLUDE (turn)
FROM (
    SELECT
        *,
        row_number() OVER (PARTITION BY harness, model, method, gpu_model, num_gpus, outcome ORDER BY config_id) AS turn
    FROM _measured_jobs
    WHERE is_current AND (outcome = 'ran' OR is_too_large) AND NOT is_fast_moe_fault
) AS dealt
ORDER BY turn, config_id
LIMIT 4000
