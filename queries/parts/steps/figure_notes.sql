-- A query for the notes on an answer that has the columns `metric` and `tokens_basis`. $based_on sums up its rows.
-- default answer: answer
-- default opening: 'Based on '
-- default based_on: {{ counted(n=sum(n_runs), noun='run') }}
SELECT note
FROM (
    SELECT 1 AS place, concat($opening, $based_on, '.') AS note FROM $answer AS answered HAVING count(*) > 0
    UNION ALL
    SELECT 2, note FROM ({{ basis_note(answer=$answer) }}) AS of_basis
    UNION ALL
    SELECT 3, note FROM ({{ credibility_note }}) AS of_credibility
) AS notes
ORDER BY place
