-- The shapes in configs. One in a run's folder is that of the run's model; any other is a model of its own.
-- needs: trainer_logs
WITH shapes AS (
    SELECT
        CASE WHEN members.run_id IS NULL THEN log.shape_name ELSE run.model END AS name,
        members.run_id IS NOT NULL AS is_of_run,
        log.model_shape,
        files.path AS source,
        files.ingested_at,
        log.source_id,
        log.source_line
    FROM stored.trainer_logs AS log
    INNER JOIN stored.sources AS files ON log.source_id = files.source_id
    LEFT JOIN stored.log_members AS members ON log.row_key = members.log_key
    LEFT JOIN stored.log_facts AS run ON members.run_id = run.run_id
    WHERE log.model_shape IS NOT NULL AND (members.run_id IS NOT NULL OR NOT EXISTS (
        -- A file that a later run wrote anew is no model either.
        SELECT 1 FROM stored.log_members AS other WHERE other.path = files.path
    ))
)

SELECT name, model_shape, source, source_id, source_line
FROM shapes
-- Training may have added tokens, so a run's copy changes no model that is known.
WHERE name IS NOT NULL AND NOT (is_of_run AND name IN (SELECT name FROM shipped.models UNION SELECT name FROM stored.models))
QUALIFY row_number() OVER (PARTITION BY name ORDER BY is_of_run, ingested_at DESC, source DESC) = 1
