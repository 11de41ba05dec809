-- What could not be loaded, and why. One row per rejected row.
SELECT
    sources.path,
    rejected.source_line,
    rejected.column_name,
    rejected.reason,
    rejected.raw_text,
    rejected.source_id,
    sources.is_latest -- Whether it comes from the file's newest version.
FROM stored.rejects AS rejected
INNER JOIN sources ON rejected.source_id = sources.source_id
