-- An expression: a $change of level has come back once less than this is left: half of it, and the threshold.
least(abs($change) / 2, ln(1 + greatest($threshold_pct, 1) / 100))
