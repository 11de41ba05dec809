-- A query, the first step of `chosen_runs` and `chosen_configs`.
-- param ignore TEXT = NULL: settings or columns that do not tell runs apart, as a,b; `none` to count harmless ones too
{{ either(
    condition={{ is_as_stored }},
    first=(SELECT * FROM $runs AS unfiltered WHERE $where),
    second=(
        SELECT
            * REPLACE (
                {{ columns_not_ignored }},
                CASE WHEN NOT {{ is_ignored(name='dtype') }} THEN dtype_family END AS dtype_family,
                CAST(to_json(map_from_entries(list_sort(list_concat(
                    list_filter(
                        map_entries({{ json_as_map(
                            json=CASE WHEN {{ is_ignored(name='none') }} THEN settings_json ELSE fixed_settings_json END
                        ) }}),
                        lambda entry: NOT {{ is_ignored(name=entry.key) }} AND NOT list_contains($keep, entry.key)
                    ),
                    list_filter(map_entries(settings), lambda entry: list_contains($keep, entry.key))
                )))) AS TEXT) AS fixed_settings_json
            )
        FROM $runs AS unfiltered
        WHERE $where
    )
) }}
