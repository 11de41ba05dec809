-- The runs behind each configuration's current level and outcome, with the columns of `_counted_runs`.
SELECT *
FROM _counted_runs
