-- A condition: a $change of level moves the metric by at least $threshold_pct.
-- default direction: direction
$change <> 0 AND abs(exp($direction * $change) - 1) >= $threshold_pct / 100 - 1e-12
