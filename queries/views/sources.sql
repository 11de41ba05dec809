-- What was ingested, and where each of its rows went. One row per version of a file.
SELECT
    * EXCLUDE (reader_version, written_at),
    version = max(version) OVER (PARTITION BY path) AS is_latest, -- Whether it is the path's newest version.
    reader_version
FROM stored.sources
