-- A query: `configs`, as the runs of `chosen_runs` make it.
-- default keep: ['']
-- default where: {{ filters }}
-- default runs: _counted_runs
{{ combined_runs(runs=({{ filtered_runs(runs=$runs) }})) }}
