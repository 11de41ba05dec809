-- An expression: what a difference in $feature adds to the gap between `job` and `run`. Each unit of it counts as $share.
-- A product is ten times as quick as `power`.
power($share, 2) * (job.$feature - run.$feature) * (job.$feature - run.$feature)
