-- An expression: 0 for a value of $metric that rests on real tokens or on none, 1 if it counts padding, 2 if it is nominal.
-- A higher rank overstates the speed, so it never wins against a lower one.
-- default basis: tokens_basis
-- default metric: 'tokens_per_second'
CASE {{ token_kind(basis=$basis, metric=$metric) }} WHEN 'padded' THEN 1 WHEN 'nominal' THEN 2 ELSE 0 END
