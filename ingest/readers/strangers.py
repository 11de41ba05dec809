"""Moved to `not_results`."""

from ingest.readers.not_results import PROSE_NAME

__all__ = ["PROSE_NAME"]
