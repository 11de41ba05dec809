-- Steps that make `corrections` from `calculated`: how far the arithmetic is off for the measurements nearest to each job.
-- An `error` is the logarithm of measured over calculated. The `gap` between two jobs is the square of how far their
-- errors are expected to differ, so each figure below reads as a share: 0.15 for another GPU model is 15%.
featured AS (
    SELECT
        job, config_id, run_id, n_runs, is_sampled, model, method, gpu_model, num_gpus, seq_len, micro_batch, tp_size, pp_size,
        ep_size, cp_size, harness, dtype, maker, size, has_experts, is_modelled, has_peak, nodes, passes, zero_stage, checkpointing,
        optimizer_precision, is_offloaded, quantised_bytes IS NOT NULL AS is_quantised,
        list_filter(traits, lambda trait: NOT regexp_matches(
            trait, '^(dtype|framework|zero_stage|gradient_checkpointing|optimizer_precision|enable_roce)='
        )) AS traits,
        CASE WHEN nodes > 1 THEN list_contains(traits, 'enable_roce=true') END AS has_roce,
        coalesce(tokens_basis = 'nominal', false) AS is_nominal,
        ln(tokens) AS log_tokens,
        ln(seq_len) AS log_length,
        ln(passes) AS log_passes,
        traffic_seconds * waiting / pass_seconds AS traffic_share,
        (launch_seconds * waiting + weight_seconds) / pass_seconds AS fixed_share,
        split_seconds / pass_seconds AS split_share,
        ln((launch_seconds + traffic_seconds + weight_seconds + split_seconds) / compute_seconds) AS log_overhead,
        ln(compute_seconds / pass_seconds) AS log_busy,
        activations_gib / calculated_gib AS activation_share,
        logits_gib / calculated_gib AS logit_share,
        state_gib / calculated_gib AS state_share,
        overhead_gib / calculated_gib AS overhead_share,
        ln(measured_rate / calculated_rate) AS speed_error,
        -- An outcome with no peak is a bound, which tells something only where it is a surprise.
        CASE
            WHEN NOT has_pass THEN NULL
            WHEN measured_gib > 0 THEN ln(measured_gib / calculated_gib)
            WHEN outcome = 'ran' AND room < coalesce(usual_error, 0) THEN room - 0.03
            WHEN outcome = 'failed' AND room > coalesce(usual_error, 0) - 0.1
                AND (outcome_reason IS NOT NULL OR room < coalesce(usual_error, 0) + 0.3) THEN room + 0.1
        END AS memory_error
    FROM (
        SELECT
            *,
            ln(card_gib / calculated_gib) AS room,
            (launch_seconds + traffic_seconds) / sqrt(power(compute_seconds, 2) + power(launch_seconds + traffic_seconds, 2)) AS waiting
        FROM calculated
    ) AS shared
),

-- Jobs of one kind differ only in length and batch. Kinds are compared first, so that the work stays small.
sorted AS (
    SELECT
        *,
        row_number() OVER (ORDER BY config_id) AS turn,
        dense_rank() OVER (
            ORDER BY
                model, method, gpu_model, num_gpus, nodes, tp_size, pp_size, cp_size, ep_size, harness, dtype, zero_stage,
                checkpointing, optimizer_precision, traits, has_roce, is_nominal, job IS NULL
        ) AS kind
    FROM featured
),

observed AS (
    SELECT sorted.*, quantity, CASE quantity WHEN 'speed' THEN speed_error ELSE memory_error END AS error
    FROM sorted
    CROSS JOIN (VALUES ('speed'), ('memory')) AS quantities (quantity)
    WHERE CASE quantity WHEN 'speed' THEN job IS NOT NULL OR speed_error IS NOT NULL
        ELSE is_modelled AND (job IS NOT NULL OR memory_error IS NOT NULL) END
),

kinds AS (
    SELECT
        kind, quantity, traits, model, method, gpu_model, num_gpus, nodes, tp_size, pp_size, cp_size, ep_size, harness, dtype,
        zero_stage, checkpointing, optimizer_precision, has_roce, is_nominal, size, has_experts, is_modelled, has_peak, is_offloaded,
        is_quantised, maker, job IS NULL AS is_measured, bool_or(is_sampled) AS is_sampled,
        CAST(NULL AS BIGINT) AS seq_len, CAST(NULL AS DOUBLE) AS micro_batch
    FROM observed
    GROUP BY ALL
),

-- A job whose framework, method and GPU model have a hundred sampled kinds, of several models, need look no further than those.
pools AS (
    SELECT
        *,
        ln(size) AS log_size, ln(num_gpus) AS log_gpus, ln(nodes) AS log_nodes,
        ln(tp_size) AS log_tp, ln(pp_size) AS log_pp, ln(cp_size) AS log_cp, ln(ep_size) AS log_ep,
        concat_ws(' ', quantity, harness, method, gpu_model) AS own_pool,
        dense_rank() OVER (ORDER BY traits) AS trait_set,
        sum(CAST(is_sampled AS INTEGER)) OVER alike >= 100
        AND min(CASE WHEN is_sampled THEN model END) OVER alike < max(CASE WHEN is_sampled THEN model END) OVER alike AS has_plenty
    FROM kinds
    WINDOW alike AS (PARTITION BY quantity, harness, method, gpu_model)
),

pooled_kinds AS (
    SELECT *
    FROM (SELECT *, unnest([own_pool, quantity]) AS pool FROM pools) AS in_both
    WHERE is_measured OR pool = CASE WHEN has_plenty THEN own_pool ELSE quantity END
),

-- Each kind of job, beside each set of traits that a run of its pool has.
job_kinds AS MATERIALIZED (
    SELECT pooled_kinds.* EXCLUDE (traits), run_set, n_different
    FROM pooled_kinds
    INNER JOIN (
        SELECT
            job.pool AS set_pool,
            job.trait_set AS job_set,
            run.trait_set AS run_set,
            len(job.traits) + len(run.traits)
            - 2 * len(list_filter(job.traits, lambda trait: list_contains(run.traits, trait))) AS n_different
        FROM (SELECT DISTINCT pool, trait_set, traits FROM pooled_kinds WHERE NOT is_measured) AS job
        INNER JOIN (SELECT DISTINCT pool, trait_set, traits FROM pooled_kinds WHERE is_measured) AS run ON job.pool = run.pool
    ) AS trait_gaps ON pool = set_pool AND trait_set = job_set
    WHERE NOT is_measured
),

kind_gaps AS (
    SELECT
        job.kind AS job_kind, run.kind AS run_kind, job.quantity, run.is_nominal AND job.quantity = 'speed' AS is_nominal,
        coalesce(job.gpu_model, '') <> coalesce(run.gpu_model, '') AS is_other_gpu,
        job.num_gpus <> run.num_gpus AS is_other_count,
        job.model = run.model AND job.method = run.method AND NOT is_other_gpu AS is_own,
        is_own AND n_different = 0
        AND job.harness = run.harness AND job.dtype = run.dtype AND job.checkpointing = run.checkpointing
        AND job.tp_size = run.tp_size AND job.pp_size = run.pp_size AND job.cp_size = run.cp_size AND job.ep_size = run.ep_size
        AND coalesce(job.has_roce = run.has_roce, true) AS is_on_curve,
        CASE WHEN job.model = run.model THEN 0 ELSE power(0.1, 2) + {{ gap_in(feature=log_size, share=0.05) }} END
        + CASE WHEN job.harness = run.harness THEN 0 WHEN '' IN (job.harness, run.harness) THEN power(0.4, 2) ELSE power(1.3, 2) END
        + CASE WHEN job.has_experts = run.has_experts THEN 0 ELSE power(0.4, 2) END
        + CASE WHEN job.is_offloaded = run.is_offloaded THEN 0 ELSE power(0.2, 2) END
        + power(0.1, 2) * (
            CAST(job.method <> run.method AS INTEGER) + CAST(job.is_quantised <> run.is_quantised AS INTEGER)
            + CAST(job.checkpointing <> run.checkpointing AS INTEGER) + CAST(job.dtype <> run.dtype AS INTEGER) + least(n_different, 4)
        )
        + {{ gap_in(feature=log_tp, share=0.15) }} + {{ gap_in(feature=log_pp, share=0.1) }}
        + {{ gap_in(feature=log_cp, share=0.1) }} + {{ gap_in(feature=log_ep, share=0.1) }}
        + CASE WHEN (job.pp_size > 1) = (run.pp_size > 1) THEN 0 ELSE power(0.3, 2) END
        + {{ gap_in(feature=log_gpus, share=0.04) }}
        + CASE
            WHEN job.quantity = 'memory'
                THEN CASE WHEN job.zero_stage = run.zero_stage THEN 0 ELSE power(0.1, 2) END
                    + CASE WHEN job.optimizer_precision = run.optimizer_precision THEN 0 ELSE power(0.1, 2) END
                    + CASE WHEN job.gpu_model = run.gpu_model THEN 0 ELSE power(0.03, 2) END
            ELSE {{ gap_in(feature=log_nodes, share=0.05) }}
                + CASE WHEN job.zero_stage <> run.zero_stage AND least(job.num_gpus, run.num_gpus) > 1 THEN power(0.04, 2) ELSE 0 END
                + CASE WHEN job.has_roce <> run.has_roce THEN power(0.1, 2) ELSE 0 END
                + CASE WHEN coalesce(job.gpu_model, '') = coalesce(run.gpu_model, '') THEN 0 ELSE power(0.15, 2) END
                + CASE WHEN job.maker = run.maker THEN 0 ELSE power(0.4, 2) END
        END AS kind_gap
    FROM job_kinds AS job
    INNER JOIN pooled_kinds AS run ON job.pool = run.pool AND run_set = run.trait_set AND run.is_measured
    -- Where the arithmetic had to make up a model or a GPU, its error holds for that one alone.
    WHERE (run.is_sampled OR (job.model = run.model AND job.method = run.method AND job.gpu_model IS NOT DISTINCT FROM run.gpu_model))
        AND ((job.is_modelled AND run.is_modelled) OR (job.model = run.model AND job.method = run.method))
        AND ((job.has_peak AND run.has_peak) OR job.gpu_model IS NOT DISTINCT FROM run.gpu_model)
        AND NOT {{ is_hidden(job=job, run=run) }}
),

-- A nominal rate is only an upper limit, so it is used where there is no other. Ranked by one whole number, which holds
-- the gap to nine places and then a tie-breaker, the nearest few are found without a sort.
near_kinds AS (
    SELECT *
    FROM (
        SELECT *, bool_and(is_nominal) OVER (PARTITION BY job_kind, quantity) AS are_all_nominal
        FROM (
            SELECT *, row_number() OVER (PARTITION BY job_kind, quantity ORDER BY nearness) AS place
            FROM (
                SELECT
                    *,
                    run_kind + 90000000 * CAST(1e9 * (least(kind_gap, 49) + CASE WHEN is_nominal THEN 50 ELSE 0 END) AS BIGINT) AS nearness
                FROM kind_gaps
            ) AS keyed_gaps
        ) AS ranked
        WHERE place <= 12
    ) AS nearest
    WHERE is_nominal = are_all_nominal
),

near_runs AS MATERIALIZED (
    SELECT run.*, job_kind, kind_gap, is_other_gpu, is_other_count, is_on_curve
    FROM near_kinds
    INNER JOIN observed AS run ON run_kind = run.kind AND near_kinds.quantity = run.quantity AND (run.is_sampled OR is_own)
),

sorted_jobs AS (
    SELECT * FROM sorted WHERE job IS NOT NULL
),

-- A link can matter only as far as both jobs wait for it.
pairs AS (
    SELECT
        job.job,
        run.quantity,
        run.turn + 90000000 * CAST(1e9 * least(100, 1e-4 + kind_gap + CASE run.quantity
            WHEN 'speed' THEN {{ gap_in(feature=log_length, share=0.03) }} + {{ gap_in(feature=log_passes, share=0.02) }}
                + {{ gap_in(feature=traffic_share, share=0.6) }} + {{ gap_in(feature=fixed_share, share=0.5) }}
                + {{ gap_in(feature=split_share, share=0.5) }} + {{ gap_in(feature=log_overhead, share=0.05) }}
                + (job.traffic_share + job.split_share) * (run.traffic_share + run.split_share)
                * (CASE WHEN is_other_gpu THEN power(0.5, 2) ELSE 0 END + CASE WHEN is_other_count THEN power(0.4, 2) ELSE 0 END)
            ELSE {{ gap_in(feature=activation_share, share=0.5) }} + {{ gap_in(feature=logit_share, share=0.5) }}
                + {{ gap_in(feature=state_share, share=0.4) }} + {{ gap_in(feature=overhead_share, share=0.6) }}
        END + {{ gap_in(feature=log_tokens, share=0.04) }}) AS BIGINT) AS nearness
    FROM near_runs AS run
    INNER JOIN sorted_jobs AS job ON job_kind = job.kind AND NOT {{ is_hidden(job=job, run=run) }}
),

-- How far the runs of the job's own setup reach on each side of it.
curves AS (
    SELECT
        job,
        min(more_gpus) <= 0 AND max(more_gpus) >= 0 AND min(longer) <= 0 AND max(longer) >= 0
        AND max(more_tokens) >= 0 AND min(more_tokens) < 0.7 AS is_within_reach,
        min(more_tokens) > 0 AS is_extrapolated,
        CASE
            WHEN bool_or(more_gpus = 0 AND longer = 0) THEN 'neighbouring batches'
            WHEN bool_or(more_gpus = 0) THEN 'other lengths'
            ELSE 'other GPU counts'
        END AS interpolated_from
    FROM (
        SELECT
            job.job, run.num_gpus - job.num_gpus AS more_gpus, run.seq_len - job.seq_len AS longer,
            round(run.log_tokens - job.log_tokens, 9) AS more_tokens
        FROM near_runs AS run
        INNER JOIN sorted_jobs AS job ON job_kind = job.kind AND NOT {{ is_hidden(job=job, run=run) }}
        WHERE is_on_curve AND quantity = 'speed'
    ) AS offsets
    GROUP BY job
),

-- The nearest eight count, unless some are far nearer.
nearest_pairs AS MATERIALIZED (
    SELECT *
    FROM (
        SELECT
            job, quantity, place, nearness % 90000000 AS turn, nearness // 90000000 / 1e9 AS gap,
            min(nearness) OVER (PARTITION BY job, quantity) // 90000000 / 1e9 AS least_gap
        FROM (SELECT *, row_number() OVER (PARTITION BY job, quantity ORDER BY nearness) AS place FROM pairs) AS ranked
        WHERE place <= 8
    ) AS nearest
    WHERE gap < 4 * least_gap + 0.1
),

sided AS (
    SELECT
        pair.job, pair.quantity, place, gap, run.config_id, run.error, run.n_runs,
        run.is_nominal AND pair.quantity = 'speed' AS is_nominal,
        CASE
            WHEN run.harness LIKE 'published%' AND job.harness <> run.harness THEN 4
            WHEN job.model <> run.model THEN 3 WHEN coalesce(job.gpu_model, '') <> coalesce(run.gpu_model, '') THEN 2 ELSE 1
        END AS remoteness,
        CASE WHEN pair.quantity = 'speed' THEN run.log_busy - job.log_busy ELSE 0 END AS busier,
        CAST(3 * sign(round(run.log_tokens - job.log_tokens, 9)) + sign(run.num_gpus - job.num_gpus) AS INTEGER) AS side
    FROM nearest_pairs AS pair
    LEFT JOIN observed AS run ON pair.turn = run.turn AND pair.quantity = run.quantity
    LEFT JOIN sorted_jobs AS job ON pair.job = job.job
),

-- Each counts less for every nearer one on its side, so that a crowd does not outvote the other side.
neighbours AS (
    SELECT
        *,
        1 / gap / row_number() OVER (PARTITION BY job, quantity, side ORDER BY place) AS weight,
        median(error) OVER (PARTITION BY job, quantity) AS middle
    FROM sided
),

-- Far from every measurement, `trust` falls to 0 and the arithmetic stands alone, with all its `doubt`. An odd measurement
-- counts less. The error is read off a line through the neighbours, since the arithmetic may misjudge how long GPUs wait.
corrections AS (
    SELECT
        *,
        mean_error - mean_busier * greatest(-1, least(1, (mean_product - mean_busier * mean_error) / (busier_variance + 0.01))) AS error
    FROM (
        SELECT
            job,
            quantity,
            exp(-min(gap) / CASE quantity WHEN 'speed' THEN 1.5 ELSE 0.6 END) AS trust,
            1 - exp(-min(gap) / 0.45) AS doubt,
            sum(robust * error) / sum(robust) AS mean_error,
            sum(robust * busier) / sum(robust) AS mean_busier,
            sum(robust * busier * error) / sum(robust) AS mean_product,
            sum(robust * busier * busier) / sum(robust) - power(sum(robust * busier) / sum(robust), 2) AS busier_variance,
            greatest(sum(weight * error * error) / sum(weight) - power(sum(weight * error) / sum(weight), 2), 0) AS scatter,
            CAST(sum(n_runs) AS BIGINT) AS n_runs,
            bool_or(is_nominal) AS is_nominal,
            min(CASE WHEN place = 1 THEN remoteness END) AS remoteness
        FROM (SELECT *, weight / (1 + power((error - middle) / 0.4, 2)) AS robust FROM neighbours) AS weighed
        GROUP BY job, quantity
    ) AS summed
)
