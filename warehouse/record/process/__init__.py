"""Start a command, pass on its output and signals, and see it end."""
