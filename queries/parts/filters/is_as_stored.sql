-- A condition: $ignore and $keep leave the configurations as they are in `configs`.
$ignore IS NULL
AND len(list_filter($keep, lambda kept: kept <> '' AND NOT list_contains({{ configuration_names }}, kept))) = 0
