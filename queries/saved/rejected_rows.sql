-- Which rows are still rejected?
-- One row per rejected row of each file's newest version.
-- left out: rejects of a file's earlier versions, which the view `rejects` keeps.
-- empty: No file's newest version has a rejected row.
SELECT
    path,
    source_line,
    column_name,
    reason,
    raw_text,
    coalesce('column "' || column_name || '": ', '') || reason AS problem -- The column and the reason together.
FROM rejects
WHERE is_latest
ORDER BY path, source_line, column_name, reason
