-- An expression: text that is equal for values of $metric that may be paired or pooled; NULL if it counts no tokens.
-- A count with padding is too high beside one without, and a nominal rate is only an upper limit.
-- default basis: tokens_basis
-- default metric: 'tokens_per_second'
CASE WHEN {{ counts_tokens }} THEN replace($basis, 'packed', 'stated') END
