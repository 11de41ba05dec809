"""What a file says of a run, and the rows that store it."""
