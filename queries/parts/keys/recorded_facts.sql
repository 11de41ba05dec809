-- A list: what is recorded of a run's software and machines, as `name=value`.
-- default version: framework_version
-- default revision: {{ short_commit(name=git_commit) }}
-- default branch: git_branch
-- default json: settings_json
list_concat(
    ['framework_version=' || $version, 'git_commit=' || $revision, 'git_branch=' || $branch, 'cluster=' || cluster],
    {{ json_entries(
        json=concat($json, CAST(to_json(extra) AS TEXT)),
        pattern='"([a-z_]*(version|driver|host|hostname|image|container|dirty|nodelist)|host_[a-z]+|cuda|nccl|(py)?torch|python)":"[^"]*"'
    ) }}
)
