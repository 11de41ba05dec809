-- The prices that a user ingested. One row per accelerator, offer and date.
-- An offer is a provider and whatever else its file tells apart, such as a region.
SELECT
    given.gpu_model,
    given.usd_per_gpu_hour,
    given.valid_from,
    given.provider,
    given.settings,
    given.extra,
    coalesce(given.valid_from < current_date + INTERVAL 1 DAY, true) AND row_number() OVER (
        PARTITION BY given.gpu_model, given.provider, given.settings_json
        ORDER BY
            coalesce(given.valid_from < current_date + INTERVAL 1 DAY, true) DESC,
            given.valid_from DESC NULLS LAST,
            files.ingested_at DESC,
            given.usd_per_gpu_hour
    ) = 1 AS is_current, -- Whether it is the offer's newest price that has begun.
    given.source_id,
    given.source_line
FROM stored.prices AS given
INNER JOIN stored.sources AS files ON given.source_id = files.source_id
