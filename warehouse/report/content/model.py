"""A report's content, before it is a page, Markdown or a message."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from warehouse.report.spec import Alert, Entry, Section
from warehouse.store.snapshot import Snapshot

Record = dict[str, Any]
E = TypeVar("E", bound=Entry)
FINE, ATTENTION, NOT_CHECKED = "fine", "needs attention", "not checked"
# The columns that a reader of the page chooses by.
CHOICE = ("model", "method", "gpu_model", "seq_len")


def grouped(rows: Iterable[Record], columns: Sequence[str]) -> list[list[Record]]:
    groups: dict[str, list[Record]] = {}
    for row in rows:
        groups.setdefault(repr([row[column] for column in columns]), []).append(row)
    return list(groups.values())


def own_or_published(rows: list[Record]) -> list[Record]:
    """Published results are never mixed with a user's own. They stand in where there are no others."""
    return [row for row in rows if not row.get("is_published")] or rows


def is_run_column(column: str) -> bool:
    return column == "run_id" or column.endswith("_run_id")


def _sortable(value: Any) -> Any:
    return repr(value) if isinstance(value, dict | list) else value


@dataclass
class Result(Generic[E]):
    """The rows of a section or an alert, or its error."""

    entry: E
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)
    # For each call of a saved question, the values of all its parameters.
    bound: list[dict[str, Any]] = field(default_factory=list)
    sql: str = ""
    commands: list[str] = field(default_factory=list)
    error: str | None = None

    @cached_property
    def records(self) -> list[Record]:
        """The rows in the section's order, with unknown values last. `rows` keeps that of the query."""
        records = [dict(zip(self.columns, row, strict=False)) for row in self.rows]
        if not (isinstance(self.entry, Section) and self.entry.sort):
            return records
        column = self.entry.sort.removeprefix("-")
        known = [row for row in records if row[column] is not None]
        known.sort(key=lambda row: _sortable(row[column]), reverse=column != self.entry.sort)
        return known + [row for row in records if row[column] is None]

    @cached_property
    def shown_columns(self) -> list[str]:
        """Those that the spec chose, less any that is empty in every row, or a flag that no row has."""
        chosen = self.entry.columns or self.columns
        return [
            name
            for name in chosen
            if any(row[name] if name.startswith("is_") else row[name] is not None for row in self.records)
        ] or chosen

    @property
    def answer_column(self) -> str | None:
        """The one that a narrow screen keeps in view: by default, what the chart draws."""
        chart = getattr(self.entry, "chart", None)
        named = [self.entry.answer, *(chart.value + chart.y if chart else []), "gpu_hours"]
        return next((name for name in named if name in self.shown_columns), None)

    @property
    def slug(self) -> str:
        return f"alert-{self.entry.name}" if isinstance(self.entry, Alert) else self.entry.name

    @property
    def csv_name(self) -> str:
        return f"{self.slug}.csv"

    @property
    def why_empty(self) -> str:
        """What would fill it."""
        return getattr(self.entry, "empty", "") or " ".join(self.notes) or "No rows."


@dataclass(frozen=True)
class Incident:
    """One thing that an alert found."""

    # The same from night to night for as long as it lasts.
    key: str
    # What it is about. A configuration may have several drops, and is told once.
    subject: str
    message: str
    # Whether the previous report lacked it.
    is_new: bool
    # The row that it tells of; none for an alert that could not run.
    row: Record = field(default_factory=dict, compare=False)
    # The same for incidents that began together, if they can be told in one line.
    event: str = ""


def once_per_subject(incidents: Iterable[Incident]) -> list[Incident]:
    first: dict[str, Incident] = {}
    for incident in incidents:
        first.setdefault(incident.subject, incident)
    return list(first.values())


@dataclass
class AlertResult:
    result: Result[Alert]
    found: list[Incident]
    # Why it had nothing to judge, if so.
    not_checked: str = ""
    # What a quiet alert rests on, such as `31 configurations compared`.
    basis: str = ""
    # For an alert on `regressions`: how many series it compared, and those that are open or accepted.
    n_compared: int = 0
    series: set[str] = field(default_factory=set)

    @cached_property
    def incidents(self) -> list[Incident]:
        """Those to tell, the new ones first."""
        return once_per_subject(sorted(self.found, key=lambda incident: not incident.is_new))

    @property
    def title(self) -> str:
        return self.result.entry.title

    @property
    def state(self) -> str:
        return "error" if self.result.error else "fired" if self.incidents else "quiet"

    @property
    def status(self) -> str:
        """A quiet alert is fine only if it had something to judge."""
        return ATTENTION if self.incidents else NOT_CHECKED if self.not_checked else FINE


@dataclass(frozen=True)
class Finding:
    """A sentence at the top of the report."""

    topic: str
    text: str
    # The section that it comes from.
    section: str
    is_bad: bool = False
    next_step: str = ""
    # The arguments of the `tunehouse` command that the next step needs.
    command: tuple[str, ...] = ()
    # Those of the command that closes a slow-down which is expected.
    accept_command: tuple[str, ...] = ()
    # What to choose on the page for the section to show it.
    choice: Record = field(default_factory=dict, compare=False)
    # The share that is lost, from 0 to 1: of the speed, the runs, the GPU-hours or the recipes.
    cost: float = 0
    is_alert: bool = False


@dataclass
class Report:
    title: str
    snapshot: Snapshot
    # In UTC.
    written_at: str
    sections: list[Result[Section]]
    alerts: list[AlertResult]
    findings: list[Finding] = field(default_factory=list)
    is_examples: bool = False
    # The page, once it is written.
    path: Path | None = None
    # How many incidents went to the webhook, or why they did not.
    sent: int = 0
    delivery_error: str | None = None
    # What a command needs to read what the report read.
    options: list[str] = field(default_factory=list)
    # By id, the rows of `run_list`.
    runs: dict[str, Record] = field(default_factory=dict)

    @property
    def results(self) -> list[Result[Any]]:
        return [*self.sections, *(alert.result for alert in self.alerts)]

    @property
    def needs_attention(self) -> bool:
        has_fired = any(alert.incidents for alert in self.alerts)
        return has_fired or bool(self.delivery_error) or any(result.error for result in self.results)

    @property
    def status(self) -> str:
        """`fine` only if every alert had something to judge, and none fired."""
        if self.needs_attention:
            return ATTENTION
        return FINE if self.alerts and all(alert.status == FINE for alert in self.alerts) else NOT_CHECKED

    def command(self, *arguments: str) -> tuple[str, ...]:
        """The arguments of a command on this warehouse. Only a question takes every option of a report."""
        return (*arguments, *(self.options if arguments[0] == "query" else self.options[:2]))

    def cell(self, row: Record, column: str) -> Any:
        """A value as a table shows it: a run goes by its name."""
        run = self.runs.get(str(row[column])) if is_run_column(column) else None
        return run["name"] if run else row[column]
