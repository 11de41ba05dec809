-- `figure_notes` for an answer that is always about tokens, and has no column `metric`.
-- default based_on: {{ counted(n=sum(n_runs), noun='run') }}
{{ figure_notes(based_on=$based_on, answer=(SELECT *, 'tokens_per_second' AS metric FROM answer), metric='tokens_per_second') }}
