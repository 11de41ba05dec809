-- Steps of `diff`. The one row of `gap` has the ratio of the two runs' speeds, the `margin` of its noise as a
-- logarithm, and the factor that the `costs` of their settings explain. Its speed is the best figure that both runs
-- have on one basis.
basis AS (
    SELECT
        CASE
            WHEN count(tokens_per_second) = 2 AND count(DISTINCT {{ token_kind }}) = 1 THEN 'tokens_per_second'
            WHEN count(samples_per_second) = 2 AND count(DISTINCT seq_len) <= 1 THEN 'samples_per_second'
            WHEN count(step_seconds) = 2 AND (
                SELECT count(*) FROM changes WHERE name LIKE '%batch_size' OR name IN ('seq_len', 'grad_accum', 'num_gpus')
            ) = 0 THEN 'step_seconds'
        END AS speed_name,
        count(DISTINCT {{ token_kind }}) > 1 AS has_mixed_tokens,
        count(DISTINCT rate_basis) > 1 AS has_mixed_timing,
        count(DISTINCT config_id) = 1 AS are_repeats
    FROM picked
),

speeds AS (
    SELECT
        run.run_id,
        run.config_id,
        run.is_valid AND NOT run.is_excluded AND run.is_credible AS is_counted,
        CASE speed_name
            WHEN 'tokens_per_second' THEN tokens_per_second WHEN 'samples_per_second' THEN samples_per_second
            WHEN 'step_seconds' THEN 1 / nullif(step_seconds, 0)
        END AS speed
    FROM run_metrics AS run
    CROSS JOIN basis
    WHERE run.config_id IN (SELECT config_id FROM picked)
),

-- Two repeats of one configuration cannot be the evidence for their own noise.
repeat_noise AS (
    SELECT sum(squares) / nullif(sum(n_runs - 1), 0) AS variance, sum(n_runs - 1) AS freedom
    FROM (
        SELECT count(*) AS n_runs, var_samp(ln(speed)) * (count(*) - 1) AS squares
        FROM speeds
        CROSS JOIN basis
        WHERE is_counted AND speed > 0 AND NOT (are_repeats AND run_id IN (SELECT run_id FROM picked))
        GROUP BY config_id
    ) AS repeated
),

gap AS (
    SELECT
        *,
        CASE WHEN n_timed = 2 THEN {{ student_t(freedom=step_freedom) }} * sqrt(step_variance) END AS step_margin,
        {{ student_t(freedom=repeat_noise.freedom) }} * sqrt(2 * repeat_noise.variance) AS repeat_margin,
        greatest(step_margin, repeat_margin) AS margin
    FROM (
        SELECT
            min(CASE WHEN side = 'b' THEN speed END) / nullif(min(CASE WHEN side = 'a' THEN speed END), 0) AS speed_ratio,
            count(step_noise.variance) AS n_timed,
            sum(step_noise.variance) AS step_variance,
            min(step_noise.freedom) AS step_freedom
        FROM picked
        INNER JOIN speeds ON picked.run_id = speeds.run_id
        LEFT JOIN step_noise ON picked.run_id = step_noise.run_id
    ) AS compared
    CROSS JOIN repeat_noise
    CROSS JOIN basis
    CROSS JOIN (
        SELECT exp(sum(ln(ratio))) AS explained, count(*) - count(ratio) AS n_unknown, count(*) AS n_changes, min(name) AS change
        FROM costs
        WHERE leader IS NULL
    ) AS summed
)
