-- An expression: the $aggregate of a token $figure over a group's runs. Those that count padding count only where there
-- is no other, and after them nominal ones. Of each kind, so do those of a whole run.
coalesce(
    {{ of_steady_runs(aggregate=$aggregate, figure=CASE WHEN coalesce(tokens_basis, '') NOT IN ('padded', 'nominal') THEN $figure END) }},
    {{ of_steady_runs(aggregate=$aggregate, figure=CASE WHEN tokens_basis = 'padded' THEN $figure END) }},
    {{ of_steady_runs(aggregate=$aggregate, figure=CASE WHEN tokens_basis = 'nominal' THEN $figure END) }}
)
