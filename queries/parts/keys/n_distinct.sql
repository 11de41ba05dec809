-- An aggregate: count(DISTINCT $value). DuckDB turns several of those into joins, and sizes later windows for billions of rows.
len(list_distinct(list($value)))
