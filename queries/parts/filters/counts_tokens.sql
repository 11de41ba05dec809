-- A condition: $metric rests on a count of tokens.
coalesce($metric, 'tokens_per_second') IN ('tokens_per_second', 'tokens_per_joule', 'mfu_pct')
