"""Reports: a spec's sections and alerts, answered from one snapshot and written as a page."""

from warehouse.report.content.model import Report
from warehouse.report.reporting import check_alerts, write_report

__all__ = ["Report", "check_alerts", "write_report"]
