-- Sources whose rows read are not the loaded, duplicate and rejected ones together.
SELECT path
FROM stored.sources
WHERE rows_read <> rows_loaded + rows_duplicate + rows_rejected OR least(rows_loaded, rows_duplicate) < 0
