-- Each attempt of a logged run: which of its steps are warm-up, and which were done again later.
-- needs: log_blocks
WITH attempts AS (
    SELECT
        blocks.run_id,
        records.attempt + blocks.attempt_offset AS attempt,
        bool_or(records.record_kind IN ('start', 'restore')) AS shows_start,
        min(records.step) FILTER (WHERE records.step_place = 1) AS first_step,
        min(records.steps_since) FILTER (WHERE records.step_place = 2) AS first_interval
    FROM stored.log_records AS records
    INNER JOIN stored.log_blocks AS blocks ON records.block_key = blocks.block_key
    WHERE blocks.gives_steps AND coalesce(records.step_place, 0) <= 2
    GROUP BY ALL
)

SELECT
    run_id,
    attempt,
    -- An excerpt from the middle of a log has no warm-up.
    CASE
        -- A notebook keeps only the last drawing of torchtune's bar.
        WHEN facts.framework = 'torchtune' AND facts.is_resumed IS NOT true AND first_step >= 10 AND first_interval IS NULL THEN 0
        WHEN shows_start OR attempt > 1 OR coalesce(first_step <= coalesce(first_interval, 1), true)
            THEN facts.warmup_records
        ELSE 0
    END AS warmup_records,
    CASE WHEN first_step BETWEEN 1 AND first_interval THEN first_step ELSE first_interval END AS first_interval,
    min(first_step) OVER (
        PARTITION BY run_id ORDER BY attempt DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS lost_from_step
FROM attempts
INNER JOIN stored.log_facts AS facts USING (run_id)
