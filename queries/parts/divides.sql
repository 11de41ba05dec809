-- A condition: with the row's parallel degrees, $gpus make whole replicas, and $batch divides among them.
$gpus % (coalesce(tp_size, 1) * coalesce(pp_size, 1) * coalesce(cp_size, 1)) = 0
AND $batch * coalesce(tp_size, 1) * coalesce(pp_size, 1) * coalesce(cp_size, 1) % $gpus = 0
AND coalesce($gpus % nullif(fast_moe, 0), 0) = 0
