-- What launch scripts printed. One row per launch, however many nodes printed it.
SELECT *
FROM stored.launches
