"""The gate: whether a candidate, such as a pull request, is worse than its baseline."""

from warehouse.report.gate.result import GateResult, run_gate

__all__ = ["GateResult", "run_gate"]
