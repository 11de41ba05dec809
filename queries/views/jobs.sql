-- Scheduler jobs in their most advanced state. One row per attempt: a requeued job has several.
SELECT *
FROM stored.jobs
