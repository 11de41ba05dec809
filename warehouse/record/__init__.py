"""Run a command, and write what it did into a folder that loads like any other."""
