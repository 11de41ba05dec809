-- An expression: the metric that was asked for. Without one it is tokens/s if $has_tokens, else samples/s.
-- param metric TEXT = NULL IN (tokens_per_second, samples_per_second, step_seconds, runtime_seconds, peak_memory_gib,
--   tokens_per_joule, mfu_pct): what to measure; without it, tokens/s, or samples/s where no run has a token rate
coalesce($metric, CASE WHEN $has_tokens THEN 'tokens_per_second' ELSE 'samples_per_second' END)
