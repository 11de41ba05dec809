-- What has arrived of each job of an XL-ML dashboard, and whether it is a run. One row per job id.
WITH parts AS (
    SELECT job_uuid, job_name, job_status, 0 AS is_metric, 0 AS is_metadata FROM stored.xlml_jobs
    UNION ALL
    SELECT job_uuid, NULL, NULL, 1, 0 FROM stored.xlml_metrics
    UNION ALL
    SELECT job_uuid, NULL, NULL, 0, 1 FROM stored.xlml_metadata
)

SELECT
    job_uuid,
    max(job_name) AS job_name,
    CASE
        WHEN min(job_status) IS NULL THEN 'waiting for its job row' WHEN min(job_status) = 2 THEN 'missed' ELSE 'run'
    END AS state, -- `run`, `missed`, or `waiting for its job row` where only metrics or metadata name it.
    count(*) FILTER (WHERE is_metric = 1) AS n_metrics, -- Its rows in the metric table.
    count(*) FILTER (WHERE is_metadata = 1) AS n_metadata -- Its rows in the metadata table.
FROM parts
GROUP BY job_uuid
