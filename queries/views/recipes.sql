-- Recommended configurations, as their tables give them. One row per recipe and table.
SELECT
    * EXCLUDE (settings_json, extra_json, row_key, recompute_modules),
    string_split(recompute_modules, '/') AS recompute_modules
FROM stored.recipes
