"""Find where a sheet has its columns, its rows and its runs."""
