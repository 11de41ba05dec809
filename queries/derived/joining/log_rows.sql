-- The rows of tables that describe a logged run, as a sweep's script writes them. They give it facts, and are no runs.
-- needs: trainer_logs and runs
WITH readings AS MATERIALIZED (
    SELECT
        log.row_key AS log_key,
        log.runtime_seconds AS runtime,
        log.trainer_samples_per_second AS sample_rate,
        log.grad_accum AS accumulation,
        log.log_form = 'console' AS is_rounded,
        [log.run_name, string_split(files.path, '/')[-2 - log.levels_up], parse_filename(files.path, true)] AS names
    FROM stored.trainer_logs AS log
    INNER JOIN stored.sources AS files ON log.source_id = files.source_id
    WHERE log.log_ending = 'finish' AND log.runtime_seconds IS NOT NULL
),

-- A script may round the runtime, or leave it out.
candidates AS (
    SELECT run.row_key, near.* EXCLUDE (seconds)
    FROM stored.runs AS run
    INNER JOIN (SELECT *, floor(runtime) + unnest([-1, 0, 1]) AS seconds FROM readings) AS near
        ON floor(run.runtime_seconds) = near.seconds
    WHERE abs(run.runtime_seconds - runtime) <= CASE WHEN is_rounded THEN 5e-4 * runtime ELSE 1e-9 END
        OR run.runtime_seconds IN (floor(runtime), round(runtime), round(runtime, 1), round(runtime, 2), round(runtime, 3))
    UNION ALL
    SELECT run.row_key, readings.*
    FROM stored.runs AS run
    INNER JOIN readings ON run.trainer_samples_per_second = readings.sample_rate
    WHERE run.runtime_seconds IS NULL
)

SELECT run.* EXCLUDE (settings, extra, settings_json, extra_json), settings_json AS settings, extra_json AS extra, log_key
FROM stored.runs AS run
INNER JOIN candidates ON run.row_key = candidates.row_key
WHERE coalesce(run.grad_accum = accumulation, true)
    AND (
        list_has_any(names, [
            run.run_name, run.identifier, parse_filename(rtrim(coalesce(settings_json ->> 'output_dir', extra_json ->> 'output_dir'), '/'))
        ])
        -- Without a name, it takes both of the trainer's figures, with all their digits.
        OR (run.runtime_seconds = runtime AND runtime <> round(runtime, 2) AND run.trainer_samples_per_second = sample_rate)
    )
QUALIFY row_number() OVER (PARTITION BY run.row_key ORDER BY abs(run.runtime_seconds - runtime), is_rounded, log_key) = 1
ORDER BY run.row_key
