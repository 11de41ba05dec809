-- A query for `(note, is_mistake)` on `points`: that $nothing in them, or that no configuration has a history.
SELECT
    CASE
        WHEN count(*) > 0
            THEN concat($nothing, ' in the history of ', {{ counted(n=count(*), noun='configuration') }}, '. ', $advice)
        ELSE 'No configuration that matches was run on two days or under two versions. A file without dates takes '
            || '--set measured_at=2026-04-15. For what else differs: tunehouse query compare axis=framework_version'
    END AS note,
    false AS is_mistake
FROM (SELECT series FROM points GROUP BY series HAVING count(*) > 1) AS followed_series
UNION ALL
SELECT * FROM ({{ unknown_axis_note(name=nullif($by, 'cluster')) }}) AS unknown
