"""Carry SQL between DuckDB and other dialects. What is not known to keep its meaning is refused."""

from ingest.errors import TunehouseError

# What a query can be written in, and what the views can be exported in.
READ = ("duckdb", "bigquery", "postgres", "snowflake", "spark")
WRITTEN = (*READ, "trino")


class TranslationError(TunehouseError):
    """Some SQL has no translation that is known to mean the same."""
