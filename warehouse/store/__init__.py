"""Immutable Parquet files, and the manifest that names those of each snapshot."""
