"""Ask the question `gate`, and refuse to pass what could not be compared."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ingest.errors import TunehouseError, UsageError
from ingest.normalise.cells.maps import setting_value
from warehouse.ask.answers import EMPTY_WAREHOUSE, ask
from warehouse.engine.session import Session, sql_errors
from warehouse.report.content.model import Record
from warehouse.report.gate import telling
from warehouse.report.gate.mismatches import why_nothing_compared
from warehouse.sqlfiles.parameters import Parameter

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class GateResult:
    baseline: str
    candidate: str
    threshold_pct: float
    # The rows of the question `gate`, the worst first.
    records: list[Record]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not any(row["is_worse"] for row in self.records)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def rows(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.records, infer_schema_length=None)

    @property
    def summary(self) -> str:
        return telling.summary(self.records, self.baseline, self.candidate, self.threshold_pct)

    def as_text(self, width: int | None = None) -> str:
        return telling.as_text(self.summary, self.records, self.notes, width)

    def as_markdown(self) -> str:
        """For a pull request's comment, or a job's summary."""
        return telling.as_comment(self.summary, self.records, self.notes)


def run_gate(session: Session, baseline: str, candidate: str, params: Mapping[str, object]) -> GateResult:
    """Raises TunehouseError if nothing could be compared."""
    sides = {"baseline": _side("baseline", baseline), "candidate": _side("candidate", candidate)}
    if not session.question("gate").is_shipped:
        raise UsageError(
            f"{session.question('gate').path} takes the place of the gate's question. Rename it."
        )
    threshold = float(str(session.question("gate").bind({**params, **sides})["threshold_pct"]))
    if threshold < 0:
        raise UsageError("The threshold is a percentage of 0 or more, such as 5.")
    if not session.snapshot.rows("sources"):
        raise TunehouseError(f"Nothing could be compared. {EMPTY_WAREHOUSE}")
    answer = ask(session, "gate", {**params, **sides})
    with sql_errors():
        records = [dict(zip(answer.rows.columns, row, strict=True)) for row in answer.rows.fetchall()]
    notes = [note for note in answer.notes if not note.startswith(("Held fixed:", "Left out:"))]
    if not any(map(telling.is_compared, records)):
        reasons = why_nothing_compared(session, sides, records, notes)
        raise TunehouseError("\n".join(["Nothing could be compared.", *reasons]))
    return GateResult(sides["baseline"], sides["candidate"], threshold, records, notes)


def _side(name: str, text: str) -> str:
    """With the value as it is stored.

    >>> _side("baseline", "seq_len=8k")
    'seq_len=8192'
    """
    key, _, value = (part.strip() for part in str(text).partition("="))
    if not (key and value):
        raise UsageError(f'The {name} "{text}" is not of the form KEY=VALUE, such as git_branch=main.')
    if not key.startswith(("git_", "run_")) and key not in ("identifier", "cluster"):
        value = str(Parameter(key, "TEXT", "", True, None, (), None).value({key: value}))
        value = setting_value(key, value) or value
    return f"{key}={value}"
