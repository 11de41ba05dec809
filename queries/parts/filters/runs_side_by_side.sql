-- An aggregate: the values of $value run side by side, occasion after occasion. Those that follow one another meet at most once.
bool_and($since IS NULL) AND {{ n_distinct(value=concat(occasion, $value)) }}
>= {{ n_distinct(value=occasion) }} + greatest({{ n_distinct(value=concat($value, '')) }}, {{ n_distinct(value=occasion) }} / 2)
