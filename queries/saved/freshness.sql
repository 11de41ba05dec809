-- Which files were loaded, and when did each last bring new rows?
-- One row per file, over all its versions, the freshest first.
-- left out: files that were skipped or could not be read, which ingest names as it runs.
-- empty: No file has been ingested.
SELECT
    path,
    max(CASE WHEN is_latest THEN format END) AS format, -- What its newest version was recognised as.
    count(*) AS n_versions, -- Contents that it has had.
    CAST(sum(rows_loaded) AS BIGINT) AS rows_loaded, -- Rows that the warehouse shows from any of them.
    max(CASE WHEN is_latest THEN rows_duplicate END) AS rows_duplicate, -- Of its newest version, those already held.
    max(CASE WHEN is_latest THEN rows_rejected END) AS rows_rejected, -- Of its newest version, those rejected.
    max(CASE WHEN rows_loaded > 0 THEN ingested_at END) AS last_new_rows_at, -- When it last brought rows, in UTC.
    CAST(
        floor((epoch(current_timestamp) - epoch(max(CASE WHEN rows_loaded > 0 THEN ingested_at END))) / 86400) AS BIGINT
    ) AS age_days -- Whole days since then.
FROM sources
GROUP BY path
ORDER BY last_new_rows_at DESC NULLS LAST, path

-- notes
SELECT concat('Files: ', count(*), '. Rows loaded: ', sum(rows_loaded), '. Rejected: ', sum(rows_rejected), '.')
FROM answer
HAVING count(*) > 0
