-- An expression: the commit $name as git shortens it, so that its short and long forms are equal.
regexp_replace($name, '^([0-9a-f]{7})[0-9a-f]+$', '\1')
