-- A query for a note on the rows of `answer` whose GPU has no price.
SELECT concat(
    'No price for ', array_to_string(list_sort(list(DISTINCT coalesce(gpu_model, 'an unknown GPU'))), ', '),
    '. Write a file with the columns gpu_model, usd_per_gpu_hour and date, then: tunehouse ingest prices.csv'
) AS note
FROM answer
WHERE usd IS NULL AND gpu_hours IS NOT NULL
HAVING count(*) > 0
