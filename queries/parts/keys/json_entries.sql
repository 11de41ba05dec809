-- A list: as `name=value`, the entries of the map in the text $json that match $pattern.
list_transform(regexp_extract_all($json, $pattern, 0), lambda entry: regexp_replace(replace(entry, '":"', '='), '^"|",?$', '', 'g'))
