-- A query: `chosen_configs`, from `present_runs`.
-- default keep: ['']
-- default where: {{ filters }}
{{ combined_runs(runs=({{ filtered_runs(runs=({{ present_runs }})) }})) }}
