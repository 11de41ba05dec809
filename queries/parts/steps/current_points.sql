-- A query: the points of `numbered`, and whether each is part of its line's present. That is its last level under its
-- newest versions, or else the failures since. One lone crash may be the machine's fault, and changes nothing.
SELECT
    *,
    CAST(sum(CASE WHEN is_since THEN n_failed ELSE 0 END) OVER one_line AS BIGINT) AS n_failed_since,
    n_failed_since > 1 OR coalesce(
        bool_or(is_since AND (last_ran IS NULL OR stack <> last_ran.stack OR outcome_reason = 'out of memory')) OVER one_line, false
    ) AS fails_now,
    CASE WHEN fails_now THEN is_since ELSE place >= coalesce(last_ran.level_from, 0) AND stack = last_ran.stack END AS is_current
FROM (
    SELECT
        numbered.*, expected_level, levelled.level AS even_level, weekday_effect, is_outlier, best_later_level,
        shared_variance, own_variance, shared_freedom, own_freedom, noise_pct, has_history,
        max(CASE WHEN is_baseline THEN {'place': numbered.place, 'level_from': level_from, 'stack': stack} END) OVER its_line AS last_ran,
        numbered.place > coalesce(max(CASE WHEN has_run THEN numbered.place END) OVER its_line, 0) AS is_since
    FROM numbered
    LEFT JOIN levelled ON numbered.series_id = levelled.series_id AND numbered.place = levelled.place
    WINDOW its_line AS (PARTITION BY numbered.series_id, is_last)
) AS placed
WINDOW one_line AS (PARTITION BY series_id, is_last)
