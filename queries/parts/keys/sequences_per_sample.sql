-- An expression: 2 where a sample is a chosen and a rejected sequence, each of up to `seq_len` tokens; else 1.
CASE WHEN regexp_matches($json, '"stage":"(dpo|ipo|orpo|cpo|simpo|reward|rm)"') THEN 2 ELSE 1 END
