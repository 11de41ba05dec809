-- A list: what is recorded of a run's software and machines, as `name=value`.
list_concat(
    ['framework_version=' || framework_version, 'git_commit=' || {{ short_commit(name=git_commit) }}],
    ['git_branch=' || git_branch, 'cluster=' || cluster],
    {{ json_entries(
        json=concat(settings_json, CAST(to_json(extra) AS TEXT)),
        pattern='"([a-z_]*(version|driver|host|hostname|image|container|dirty|nodelist)|host_[a-z]+|cuda|nccl|(py)?torch|python)":"[^"]*"'
    ) }}
)
