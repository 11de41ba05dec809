"""Tunehouse: a warehouse for LLM training and fine-tuning benchmark results."""

from ingest.errors import TunehouseError, UsageError
from warehouse.api import Warehouse

__all__ = ["TunehouseError", "UsageError", "Warehouse"]
