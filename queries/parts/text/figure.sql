-- The number $number as text, to about four digits.
CASE
    WHEN $number >= 1000 THEN format('{:.0f}', CAST($number AS DOUBLE))
    WHEN $number >= 100 OR $number = 0 THEN format('{:.1f}', CAST($number AS DOUBLE))
    WHEN $number >= 1 THEN format('{:.2f}', CAST($number AS DOUBLE))
    WHEN $number IS NOT NULL THEN format('{:.4f}', CAST($number AS DOUBLE))
END
