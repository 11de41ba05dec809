-- A query for a note on the rows of `answer` that rest on samples/s for want of tokens, or on a padded or nominal rate.
-- default answer: answer
SELECT
    concat_ws(
        ' ',
        CASE
            WHEN $metric IS NULL AND bool_or(metric = 'samples_per_second')
                THEN 'Where no run has a token rate, the metric is samples/s (samples_per_second).'
        END,
        CASE
            WHEN bool_or({{ token_kind(metric=metric) }} = 'padded') AND bool_or({{ token_kind(metric=metric) }} = 'stated')
                THEN 'A padded token rate counts padding, so it is too high beside a stated or packed one.'
        END,
        CASE WHEN bool_or({{ is_nominal(metric=metric) }}) THEN {{ nominal_warning }} END
    ) AS note
FROM $answer AS answered
