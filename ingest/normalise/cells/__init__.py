"""Parse one cell: a number, a date, a switch, a name or a map."""
