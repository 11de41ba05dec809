-- Text: each fact that differs between the lists $old and $new, such as `driver 550 → 560; host a → b`.
nullif(array_to_string(list_transform(
    list_sort(list_distinct(list_transform(
        list_filter(list_concat($old, $new), lambda one: NOT (list_contains($old, one) AND list_contains($new, one))),
        lambda one: split_part(one, '=', 1)
    ))),
    lambda topic: concat(topic, ' ', {{ fact_values(facts=$old, name=topic) }}, ' → ', {{ fact_values(facts=$new, name=topic) }})
), '; '), '')
