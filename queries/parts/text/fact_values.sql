-- Text: the values of the fact $name in the list $facts, such as `node1 + node2`; at most three.
coalesce(nullif(regexp_replace(array_to_string(list_transform(
    list_sort(list_filter($facts, lambda fact: split_part(fact, '=', 1) = $name)), lambda fact: substr(fact, len($name) + 2)
), ' + '), '^((.*? [+] ){3}).*', '\1…'), ''), 'unknown')
