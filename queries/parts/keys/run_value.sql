-- An expression: a run's value, as text, of the column, setting or extra that $name names.
CASE $name
    WHEN 'cluster' THEN cluster WHEN 'experiment_id' THEN experiment_id WHEN 'identifier' THEN identifier
    WHEN 'job_id' THEN job_id WHEN 'run_id' THEN run_id WHEN 'run_name' THEN run_name
    ELSE coalesce(nullif({{ value_of }}, 'unset'), extra[$name], {{ value_of }})
END
