-- Runs that a user told every answer to leave out. One row per run.
SELECT *
FROM stored.exclusions
