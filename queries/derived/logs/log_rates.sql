-- What the steps of each logged run measure. The rate is that of the largest size at which it got past its warm-up.
-- needs: log_blocks
-- On millions of steps, an aggregate of a CASE is quicker than one with FILTER.
WITH sized AS (
    SELECT
        run_id,
        step_size,
        any_value(num_gpus) AS num_gpus,
        any_value(logged_batch) AS logged_batch,
        median(CASE WHEN NOT is_warmup THEN logged_seconds END) AS median_seconds,
        median(CASE WHEN NOT is_warmup THEN device_rate END) AS device_rate,
        median(CASE WHEN NOT is_warmup THEN logged_job_rate END) AS job_rate,
        median(CASE WHEN NOT is_warmup THEN logged_sample_rate END) AS sample_rate,
        median(CASE WHEN NOT is_warmup THEN device_tflops END) AS device_tflops,
        median(CASE WHEN NOT is_warmup THEN logged_mfu_pct END) AS mfu_pct,
        sum(CASE
            WHEN NOT is_warmup AND coalesce(logged_seconds, device_rate, logged_job_rate, logged_sample_rate) IS NOT NULL
                THEN steps_timed
        END) AS n_steps,
        -- Running totals are rounded, so single differences of them mislead. Their sums do not.
        sum(CASE WHEN NOT is_warmup AND seconds_since IS NOT NULL THEN tokens_since END) AS timed_tokens,
        sum(CASE WHEN NOT is_warmup AND tokens_since IS NOT NULL THEN seconds_since END) AS token_seconds,
        sum(CASE WHEN steps_since IS NOT NULL THEN tokens_since END) AS counted_tokens,
        sum(CASE WHEN tokens_since IS NOT NULL THEN steps_since END) AS token_steps,
        min(tokens_since / steps_since) = max(tokens_since / steps_since) AND count(tokens_since / steps_since) > 1 AS is_even,
        sum(CASE WHEN NOT is_warmup AND seconds_since IS NOT NULL THEN steps_since END) AS numbered_steps,
        sum(CASE WHEN NOT is_warmup AND steps_since IS NOT NULL THEN seconds_since END) AS numbered_seconds,
        sum(CASE WHEN seconds_since IS NOT NULL THEN epochs_since END) AS epochs,
        count(CASE WHEN seconds_since IS NOT NULL THEN epochs_since END) AS n_intervals,
        sum(CASE WHEN epochs_since IS NOT NULL THEN seconds_since END) AS epoch_seconds,
        max(CASE WHEN seconds_since IS NOT NULL THEN clock_tick END) AS tick,
        coalesce(max(token_tick), 0.001) AS token_tick,
        min(CASE WHEN step_place = 1 THEN logged_at END) AS first_logged_at,
        sum(coalesce(seconds_since + coalesce(evaluation_seconds, 0), logged_seconds * steps_done)) AS stepping_seconds,
        sum(evaluation_seconds) AS evaluation_seconds,
        min(CASE WHEN NOT is_warmup AND seconds_since IS NOT NULL THEN step - steps_since END) AS first_timed_step,
        max(CASE WHEN seconds_since IS NOT NULL THEN step END) AS last_timed_step,
        max(logged_memory_gib) AS memory_gib,
        count(CASE WHEN NOT isfinite(logged_loss) THEN 1 END) AS n_bad_losses,
        min(CASE WHEN NOT isfinite(logged_loss) THEN step END) AS first_bad_step,
        bool_and(is_warmup) AS is_all_warmup,
        max(live_slices) AS slices
    FROM _log_steps
    GROUP BY run_id, step_size
),

-- Where the file of the steps does not time the evaluations between them, another file may.
evaluated AS (
    SELECT sized.run_id, step_size, sum(evaluation[2]) AS seconds
    FROM sized
    INNER JOIN (
        SELECT run_id, unnest(CAST(evaluations AS DOUBLE[][])) AS evaluation FROM stored.log_facts WHERE logs_totals
    ) AS facts ON sized.run_id = facts.run_id
    WHERE evaluation_seconds IS NULL AND evaluation[1] >= first_timed_step AND evaluation[1] < last_timed_step
    GROUP BY ALL
    HAVING seconds < any_value(numbered_seconds)
),

counted AS (
    SELECT
        sized.* REPLACE (
            coalesce(sized.evaluation_seconds, evaluated.seconds) AS evaluation_seconds,
            token_seconds - coalesce(evaluated.seconds, 0) AS token_seconds
        ),
        -- Steps without numbers are logged at one interval. The epoch has two decimals, which may be enough to tell it.
        coalesce(
            numbered_steps,
            nullif(n_intervals * CASE
                WHEN 0.01 * facts.steps_per_epoch / n_intervals < 0.5 OR epochs >= 0.5
                    THEN round(epochs * facts.steps_per_epoch / n_intervals)
                ELSE facts.logging_steps
            END, 0)
        ) AS total_steps,
        coalesce(numbered_seconds - coalesce(evaluated.seconds, 0), epoch_seconds) AS total_seconds,
        coalesce(total_steps > 0 AND total_seconds >= tick * CASE
            WHEN median_seconds IS NULL THEN 20 WHEN facts.logs_totals THEN 100
        END, false) AS is_summed,
        -- A rate that does not say whose it is: the share of a step that it accounts for tells.
        coalesce(
            coalesce(job_rate * median_seconds, counted_tokens / token_steps) / facts.seq_len, sample_rate * median_seconds
        ) / facts.global_batch_size AS step_share,
        CASE
            WHEN facts.scope_doubt IS NULL OR facts.num_gpus = 1 OR abs(step_share - 1) <= 0.1 THEN 1
            WHEN abs(step_share * facts.num_gpus - 1) <= 0.1 THEN facts.num_gpus
        END AS settled_factor,
        CASE WHEN settled_factor IS NULL THEN facts.scope_doubt END AS scope_doubt,
        coalesce(settled_factor, CASE WHEN facts.num_gpus IS NULL THEN 1 END) AS scope_factor
    FROM sized
    INNER JOIN stored.log_facts AS facts USING (run_id)
    LEFT JOIN evaluated USING (run_id, step_size)
)

SELECT
    run_id,
    step_size,
    num_gpus,
    logged_batch,
    device_rate,
    sample_rate * scope_factor AS sample_rate,
    device_tflops,
    mfu_pct,
    CASE WHEN is_summed THEN total_seconds / total_steps ELSE median_seconds END AS step_seconds,
    CASE WHEN counted_tokens >= 50 * token_tick AND scope_factor = 1 THEN counted_tokens / token_steps END AS step_tokens,
    coalesce(
        job_rate,
        CASE WHEN token_seconds >= 100 * tick AND timed_tokens >= 50 * token_tick THEN timed_tokens / token_seconds END,
        step_tokens / step_seconds
    ) * scope_factor AS token_rate,
    scope_doubt,
    is_even,
    counted.evaluation_seconds,
    CASE WHEN is_summed THEN total_steps ELSE counted.n_steps END AS n_steps,
    min(first_logged_at) OVER run AS first_logged_at,
    round(sum(stepping_seconds) OVER run, 6) AS stepping_seconds,
    max(memory_gib) OVER run AS memory_gib,
    sum(n_bad_losses) OVER run AS n_bad_losses,
    min(first_bad_step) OVER run AS first_bad_step,
    is_all_warmup,
    count(*) OVER run > 1 AS was_resized,
    slices
FROM counted
WINDOW run AS (PARTITION BY run_id)
QUALIFY row_number() OVER (run ORDER BY is_all_warmup, step_size DESC) = 1
