-- A query: the rows of `_measured_jobs` that bear on jobs of $model, or on any if it is NULL.
-- A question reads that view once, since the shell has to plan all of it again for each place that does.
SELECT * FROM _measured_jobs WHERE $model IS NULL OR shelf IN ('', $model)
