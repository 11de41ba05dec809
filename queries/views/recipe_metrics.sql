-- Every recipe, with the layout that follows from it and whatever is wrong with it. One row per recipe and table.
-- An absent degree counts as 1.
WITH laid_out AS (
    SELECT
        recipes.*,
        sources.path,
        coalesce(tp_size, 1) * coalesce(pp_size, 1) * coalesce(cp_size, 1) AS gpus_per_replica, -- tp × pp × cp.
        CASE
            WHEN ep_size > 1 THEN coalesce(etp_size, tp_size, 1) * ep_size * coalesce(pp_size, 1)
        END AS gpus_per_expert_replica, -- etp × ep × pp; NULL without expert parallelism.
        CAST(ceil(num_gpus / accelerators.gpus_per_node) AS BIGINT) AS num_nodes -- In the vendor's standard nodes.
    FROM recipes
    INNER JOIN sources ON recipes.source_id = sources.source_id
    LEFT JOIN accelerators ON recipes.gpu_model = accelerators.name
),

derived AS (
    SELECT
        *,
        num_gpus / gpus_per_replica AS dp_size, -- GPUs / (tp × pp × cp). A fraction cannot run.
        num_gpus / gpus_per_expert_replica AS expert_dp_size, -- GPUs / (etp × ep × pp).
        global_batch_size * gpus_per_replica / (micro_batch_size * num_gpus) AS grad_accum, -- Global / (micro × dp).
        global_batch_size * seq_len AS tokens_per_step, -- Global batch × length.
        CASE
            WHEN num_gpus % gpus_per_replica <> 0
                THEN concat(num_gpus, ' GPUs do not divide by tp × pp × cp = ', gpus_per_replica)
            WHEN num_gpus % gpus_per_expert_replica <> 0
                THEN concat(num_gpus, ' GPUs do not divide by etp × ep × pp = ', gpus_per_expert_replica)
            WHEN (global_batch_size * gpus_per_replica) % (micro_batch_size * num_gpus) <> 0
                THEN concat('the global batch of ', global_batch_size, ' does not divide by micro batch × dp')
        END AS obstacle
    FROM laid_out
)

SELECT
    * EXCLUDE (obstacle),
    obstacle IS NULL AS can_run, -- Whether its numbers divide as they must.
    coalesce(
        obstacle,
        CASE
            WHEN stated_dp_size <> dp_size
                THEN concat('the table states dp_size ', stated_dp_size, ', but it is ', CAST(dp_size AS BIGINT))
        END
    ) AS problem, -- Why it cannot run, or what it states wrongly; NULL if it is sound.
    CASE
        WHEN file_gpu_model <> gpu_model THEN concat('it is for ', gpu_model, ', in a file for ', file_gpu_model)
    END AS warning -- What is odd about a recipe that may well be sound.
FROM derived
