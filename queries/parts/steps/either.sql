-- A query: $first if $condition, which reads only parameters, and else $second. Both have the same columns.
-- The marks let a session leave the other branch out of the text, so that the engine need not plan it.
/* either */ SELECT * FROM $first AS first_choice
WHERE /* if */ $condition /* or */
UNION ALL
/* else */ SELECT * FROM $second AS second_choice
WHERE /* unless */ NOT $condition /* end */
