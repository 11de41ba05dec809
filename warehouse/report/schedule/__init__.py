"""The entries that make a scheduler run ingest, check and report, or the gate. Nothing is installed or run."""

from warehouse.report.schedule.entries import entry, gate_workflow
from warehouse.report.schedule.job import Job

__all__ = ["Job", "entry", "gate_workflow"]
