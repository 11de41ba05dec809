-- Sources whose count of rejected rows is not what `rejects` holds.
WITH held AS (
    SELECT source_id, count(*) AS n_rows FROM stored.rejects GROUP BY source_id
)

SELECT coalesce(files.path, held.source_id) AS source
FROM stored.sources AS files
FULL JOIN held ON files.source_id = held.source_id
WHERE files.rows_rejected IS DISTINCT FROM coalesce(held.n_rows, 0)
