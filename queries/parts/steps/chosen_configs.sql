-- A query: `configs`, as the runs of `chosen_runs` make it. A filter on a setting may choose among the repeats.
-- default keep: ['']
-- default where: {{ filters }}
{{ either(
    condition={{ is_as_stored }} AND $setting IS NULL,
    first=(SELECT * FROM configs WHERE $where),
    second=({{ combined_runs(runs=({{ filtered_runs(runs=_counted_runs) }})) }})
) }}
