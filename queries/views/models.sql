-- The size and shape of each model. One row per name.
-- The newest row that a user ingested outweighs the shipped facts, figure by figure.
WITH own AS (
    SELECT *
    FROM (
        SELECT
            given.*,
            row_number() OVER (
                PARTITION BY given.name ORDER BY files.ingested_at DESC, files.path DESC, given.source_line DESC
            ) AS newness
        FROM stored.models AS given
        INNER JOIN stored.sources AS files ON given.source_id = files.source_id
    )
    WHERE newness = 1
)

SELECT
    coalesce(own.name, facts.name) AS name,
    coalesce(own.parameters, facts.parameters) AS parameters,
    coalesce(own.active_parameters, facts.active_parameters) AS active_parameters,
    coalesce(own.active_matmul_parameters, facts.active_matmul_parameters) AS active_matmul_parameters,
    coalesce(own.num_layers, facts.num_layers) AS num_layers,
    coalesce(own.num_heads, facts.num_heads) AS num_heads,
    coalesce(own.head_size, facts.head_size) AS head_size,
    coalesce(own.sliding_window, facts.sliding_window) AS sliding_window,
    coalesce(own.num_sliding_layers, facts.num_sliding_layers) AS num_sliding_layers,
    coalesce(own.source, facts.source) AS source,
    own.source_id, -- The user's file that gave it; NULL for shipped facts.
    own.source_line
FROM shipped.models AS facts
FULL JOIN own ON facts.name = own.name
