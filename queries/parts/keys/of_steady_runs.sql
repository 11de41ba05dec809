-- An expression: the $aggregate of a $figure over a group's runs. Whole-run rates count only where there is no other.
coalesce(
    $aggregate(CASE WHEN rate_basis IS DISTINCT FROM 'whole run' THEN $figure END),
    $aggregate(CASE WHEN rate_basis = 'whole run' THEN $figure END)
)
