-- An expression: the $aggregate of a token $figure over a group's runs. Nominal ones count only where there is no other,
-- and of each kind, so do those of a whole run.
coalesce(
    {{ of_steady_runs(aggregate=$aggregate, figure=CASE WHEN tokens_basis IS DISTINCT FROM 'nominal' THEN $figure END) }},
    {{ of_steady_runs(aggregate=$aggregate, figure=CASE WHEN tokens_basis = 'nominal' THEN $figure END) }}
)
