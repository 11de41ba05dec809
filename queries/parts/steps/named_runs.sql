-- A query: the runs that $run names, in the surest way that names any: by id, by name, by a folder or a file, or by
-- the start of an id. $path is $run as an absolute path, where the current folder is known.
-- default path: $run
SELECT run_id, min(run_name) AS run_name, min(path) AS path
FROM (
    SELECT *, min(way) OVER () AS best_way
    FROM (
        SELECT
            runs.run_id,
            runs.run_name,
            files.path,
            CASE
                WHEN runs.run_id = $run THEN 1
                WHEN runs.run_name = $run OR runs.identifier = $run THEN 2
                WHEN starts_with(coalesce(members.path, files.path) || '/', rtrim($path, '/') || '/') AND $path <> '' THEN 3
                WHEN regexp_extract(members.path, '([^/]*)[.][^./]*$', 1) = $run AND $run <> '' THEN 3
                WHEN length($run) >= 6 AND starts_with(runs.run_id, $run) THEN 4
                WHEN contains(coalesce(members.path, files.path) || '/', '/' || trim($run, '/') || '/') AND contains($run, '/') THEN 5
            END AS way
        FROM _runs AS runs
        LEFT JOIN sources AS files ON runs.source_id = files.source_id
        LEFT JOIN stored.log_members AS members ON runs.run_id = members.run_id
    ) AS candidates
) AS named
WHERE way = best_way
GROUP BY run_id
