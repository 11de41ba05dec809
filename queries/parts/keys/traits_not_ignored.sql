-- An expression: the list $traits, without those that $ignore names.
-- param ignore TEXT = NULL: settings or columns that do not tell runs apart, as a,b
-- default traits: traits
list_filter($traits, lambda trait: NOT {{ is_ignored(name=split_part(trait, '=', 1), keep=['']) }})
