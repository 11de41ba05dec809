-- Runs that are stored twice.
SELECT row_key
FROM stored.runs
GROUP BY row_key
HAVING count(*) > 1
