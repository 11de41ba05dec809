-- A query for `gate`: the runs of its two sides. As the candidate, a branch is its newest commit.
-- As the baseline, it has no runs of uncommitted changes, unless it has no others.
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
            min(source_line) OVER one_commit AS first_line,
            bool_or(is_base AND NOT is_dirty) OVER () AS has_clean_base
        FROM (
            SELECT
                *,
                coalesce({{ short_commit(name=git_commit) }}, '') AS revision_key,
                coalesce(extra['git_dirty'] = 'true', false) AS is_dirty,
                coalesce({{ has_value(side=$baseline) }}, false) AS is_base,
                coalesce({{ has_value(side=$candidate) }}, false) AS is_named
            FROM _counted_runs
            LEFT JOIN (SELECT source_id AS file_key, ingested_at AS file_time FROM stored.sources) AS files ON source_id = file_key
        ) AS named
        WHERE is_base OR is_named
        WINDOW one_commit AS (PARTITION BY is_named, revision_key)
    ) AS timed
) AS sided
WHERE is_candidate OR (is_base AND NOT (is_dirty AND has_clean_base AND $baseline LIKE 'git_branch=%'))
