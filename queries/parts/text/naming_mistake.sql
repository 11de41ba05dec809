-- Why $run does not name one run; NULL if it does.
(
    SELECT CASE
        WHEN count(*) = 0 THEN concat('No run has the id or the name "', $run, '". List them with: tunehouse query run_list')
        WHEN count(*) > 1 THEN concat(
            '"', $run, '" matches ', count(*), ' runs. Give the id of one, such as ', min(run_id), ' or ', max(run_id), '.'
        )
    END
    FROM ({{ named_runs }}) AS named
)
