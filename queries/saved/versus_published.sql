-- How do my runs compare with the published results for the same workload?
-- One row per configuration of yours that has a published result, beside the nearest one; the slowest first.
-- Nearest is by dtype, then the number of GPUs, then the fewest differences, then your version or the newest.
-- param model TEXT = NULL: only this model
-- param method TEXT = NULL: only this method
-- param gpu_model TEXT = NULL: only this GPU model
-- param num_gpus INTEGER = NULL: only your runs on this number of GPUs
-- param seq_len INTEGER = NULL: only this sequence length
-- param dtype TEXT = NULL: only your runs in this dtype
-- param published_version TEXT = NULL: only the published results of this version
-- example: model=llama3-8b
-- lead: model, gpu_model, num_gpus, ratio, doubt, differences
-- fixed: model, method, GPU model and sequence length; `differences` lists the rest but for the version.
-- left out: runs that failed, are excluded, or give no credible token rate; two rates that count tokens differently.
-- empty: No run of yours shares model, method, GPU model and length with a published one. Ingest a Markdown page
--   of results, or a table with --set is_published=true.
-- column differences: Each as `name yours → published`; NULL for the same configuration.
WITH measured AS (
    SELECT
        *,
        coalesce(fast_kernels, 'off') AS kernels
    FROM ({{ chosen_configs(where=is_published OR {{ filters(is_published=NULL) }}) }}) AS chosen
    WHERE tokens_per_second_per_gpu IS NOT NULL
),

compared AS (
    SELECT
        ours.*,
        theirs.tokens_per_second_per_gpu AS published_tokens_per_second_per_gpu, -- The published rate.
        theirs.framework AS published_framework, -- The software behind it.
        theirs.framework_version AS published_version, -- Its version.
        theirs.n_measured AS n_published_runs, -- Runs behind it.
        theirs.run_id AS published_run_id, -- One of them; see `runs`.
        theirs.version_key AS published_version_key,
        ours.dtype_family = theirs.dtype_family AS has_same_dtype,
        abs(ln(theirs.num_gpus / ours.num_gpus)) AS size_distance,
        concat_ws(
            '; ',
            {{ difference(name='dtype', old=ours.dtype, new=theirs.dtype) }},
            nullif({{ layout_differences }}, ''),
            CASE
                WHEN ours.num_gpus = theirs.num_gpus
                    THEN {{ stated_difference(name='num_nodes', old=ours.num_nodes, new=theirs.num_nodes) }}
            END,
            {{ stated_difference(name='enable_roce', old=ours.enable_roce, new=theirs.enable_roce) }},
            {{ stated_difference(name='fast_kernels', old=ours.kernels, new=theirs.kernels) }},
            {{ stated_difference(name='fast_moe', old=ours.fast_moe, new=theirs.fast_moe) }},
            {{ stated_difference(name='framework', old=ours.framework, new=theirs.framework) }},
            {{ difference(name='settings', old=ours.settings_json, new=theirs.settings_json) }}
        ) AS differences
    FROM measured AS ours
    INNER JOIN measured AS theirs
        ON ours.model = theirs.model
        AND ours.method = theirs.method
        AND ours.gpu_model = theirs.gpu_model
        AND ours.seq_len = theirs.seq_len
        AND {{ token_kind(basis=ours.tokens_basis) }} = {{ token_kind(basis=theirs.tokens_basis) }}
    WHERE NOT ours.is_published
        AND theirs.is_published
        AND ($published_version IS NULL OR theirs.framework_version = $published_version)
),

ranked AS (
    SELECT
        *,
        tokens_per_second_per_gpu / published_tokens_per_second_per_gpu AS ratio, -- Yours over the published, per GPU.
        row_number() OVER (
            PARTITION BY config_id
            ORDER BY
                coalesce(has_same_dtype, false) DESC,
                size_distance NULLS LAST,
                {{ n_differences(text=differences) }},
                coalesce(framework_version = published_version, false) DESC,
                published_version_key DESC NULLS LAST,
                published_tokens_per_second_per_gpu DESC,
                published_run_id
        ) AS place
    FROM compared
)

SELECT
    model,
    method,
    gpu_model,
    num_gpus,
    seq_len,
    dtype,
    tokens_per_second_per_gpu,
    published_tokens_per_second_per_gpu,
    ratio,
    nullif(differences, '') AS differences,
    framework_version,
    published_framework,
    published_version,
    n_measured AS n_runs, -- Your runs of this configuration.
    n_published_runs,
    run_id,
    published_run_id,
    tokens_basis,
    doubt,
    {{ setup_text }} AS setup -- The rest of your configuration.
FROM ranked
WHERE place = 1
ORDER BY ratio, config_id

-- notes
SELECT note
FROM (
    {{ token_notes(is_published=false, based_on=concat(
        {{ counted(n=sum(n_runs), noun='run') }}, ' of yours and ',
        {{ counted(n=count(DISTINCT published_run_id), noun='published result') }}, '. In ', count(differences), ' of ',
        {{ counted(n=count(*), noun='row') }}, ' the configurations differ, and the ratio includes that'
    )) }}
) AS of_answer
UNION ALL
{{ unmatchable_note }}
