-- Steps that make `judged` for the measured jobs of $jobs, each without the runs that $hide hides, and with its true figures.
-- default measured: _measured_jobs
-- default stated: traits
-- default is_exact: true
-- default label: CAST(NULL AS TEXT)
asked AS (
    SELECT
        row_number() OVER (ORDER BY config_id) AS job, {{ job_columns }}, $stated AS stated, $label AS label, n_runs AS n_hidden,
        outcome = 'ran' AS has_run, num_gpus * measured_rate AS true_rate, measured_gib AS true_gib
    FROM $jobs AS hidden_jobs
),

{{ judged_jobs(
    measured=$measured, hide=$hide, is_exact=$is_exact, model=NULL, framework_version=NULL,
    parameters=NULL, active_parameters=NULL, hidden_size=NULL, num_layers=NULL, vocab_size=NULL
) }}
