-- Sources of runs that `sources` does not list.
SELECT DISTINCT source_id
FROM stored.runs
EXCEPT
SELECT source_id
FROM stored.sources
