-- Each configuration, with its repeats combined. One row per configuration; excluded runs do not count.
-- Every comparison starts here, so that no repeat counts twice. Figures are those of the credible runs that ran.
-- kept: Most questions start from it.
-- column settings: The settings that tell configurations apart: no harmless ones, and no results.
{{ combined_runs(runs=_counted_runs) }}
-- In this order, a question on one model skips the rest of the file.
ORDER BY model
