-- Have new results stopped arriving?
-- One row if no file has brought a new row for some days; none otherwise.
-- param days DOUBLE = 7: how long is too long
-- param folder TEXT = NULL: only files whose absolute path starts with this
-- example: days=2
-- left out: the shipped examples, and ingests that brought only duplicates or rejects.
-- empty: New rows have arrived within that time, or no file of yours has brought any yet.
WITH newest AS (
    SELECT
        max(ingested_at) AS last_new_rows_at, -- When a file last brought rows, in UTC.
        count(DISTINCT path) AS n_files -- Files that have brought rows.
    FROM sources
    WHERE rows_loaded > 0 AND NOT is_example AND ($folder IS NULL OR starts_with(path, $folder))
),

aged AS (
    SELECT *, (epoch(current_timestamp) - epoch(last_new_rows_at)) / 86400 AS days_since
    FROM newest
)

SELECT
    last_new_rows_at,
    CAST(floor(days_since) AS BIGINT) AS age_days, -- Whole days since then.
    n_files
FROM aged
WHERE days_since > $days
