-- A query for `gate`: the runs of its two sides. As the candidate, a branch is its newest commit.
SELECT *
FROM (
    SELECT
        * EXCLUDE (is_named, first_measured, first_line),
        is_named AND (split_part($candidate, '=', 1) <> 'git_branch' OR revision_key = first_value(revision_key) OVER (
            PARTITION BY is_named ORDER BY first_measured DESC, first_line DESC, revision_key
        )) AS is_candidate
    FROM (
        SELECT
            *,
            min(coalesce(measured_at, file_time)) OVER one_commit AS first_measured,
            min(source_line) OVER one_commit AS first_line
        FROM (
            SELECT
                *,
                coalesce({{ short_commit(name=git_commit) }}, '') AS revision_key,
                coalesce({{ has_value(side=$baseline) }}, false) AS is_base,
                coalesce({{ has_value(side=$candidate) }}, false) AS is_named
            FROM _counted_runs
            LEFT JOIN (SELECT source_id AS file_key, ingested_at AS file_time FROM stored.sources) AS files ON source_id = file_key
        ) AS named
        WHERE is_base OR is_named
        WINDOW one_commit AS (PARTITION BY is_named, revision_key)
    ) AS timed
) AS sided
WHERE is_base OR is_candidate
