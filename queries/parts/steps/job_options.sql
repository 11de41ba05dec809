-- Steps that make `options` from `workloads`: the ways to train on $tokens that fit or may, with their time and cost.
-- param step_tokens COUNT = NULL: at most this many tokens in an optimizer step; else 1M, or 4M in pretraining, or as you ran it
{{ job_grid(is_urgent=$deadline_hours IS NOT NULL, is_brief=$model IS NULL AND $step_tokens IS NULL AND len(stated) = 0) }},

{{ judged_jobs(measured=measured, keeps_failed=false) }},

options AS (
    SELECT
        *,
        $tokens / 3600 / tokens_per_second AS hours,
        $tokens / 3600 / coalesce(high_tokens_per_second, tokens_per_second) AS low_hours,
        $tokens / 3600 / coalesce(low_tokens_per_second, tokens_per_second) AS high_hours,
        num_gpus * usd_per_gpu_hour AS usd_per_hour,
        measured_rate IS NULL AS is_predicted
    FROM (SELECT *, CAST(batch_size AS DOUBLE) * seq_len * grad_accum AS step_tokens FROM judged) AS stepped
    WHERE tokens_per_second IS NOT NULL AND $tokens > 0 AND (fit_verdict = 'fits' OR peak_gib < card_gib)
        AND step_tokens <= coalesce(
            $step_tokens, CASE WHEN strength = 1 THEN step_tokens WHEN method = 'pretrain' THEN 4194304 ELSE 1048576 END
        )
)
