"""What a report asks for: its sections, their charts, and its alerts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

OVERVIEW = Path(__file__).with_name("overview.toml")
# As a parameter's value: when the newest file of the previous report was ingested.
LAST_REPORT = "{last_report}"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
_WORKLOAD = ["model", "method", "gpu_model", "num_gpus", "seq_len", "batch_size"]
# The columns that a kind of chart reads without being told.
CHART_COLUMNS = {
    "scaling": [*_WORKLOAD, "dtype", "curve_id", "mode", "efficiency_pct", "tokens_per_second"],
    "fit_map": [*_WORKLOAD, "outcome", "n_ran", "n_runs"],
    "history": [
        *_WORKLOAD,
        "dtype",
        "series_id",
        "measured_on",
        "label",
        "framework_version",
        "place",
        "value",
        "n_runs",
        "n_failed",
    ],
    "recommend": [
        *_WORKLOAD,
        *("place", "hours", "low_hours", "high_hours", "gpu_hours", "usd", "usd_per_gpu_hour"),
        *("peak_memory_gib", "basis", "setup", "warning", "is_predicted"),
    ],
    "run": [*_WORKLOAD, "run_id", "name", "path", "source_line", "is_from_log", "outcome", "outcome_reason"],
}


@dataclass(frozen=True)
class Chart:
    """Each field but `kind` and `limit` names columns."""

    kind: str
    label: list[str] = field(default_factory=list)
    value: list[str] = field(default_factory=list)
    part: str | None = None
    low: str | None = None
    high: str | None = None
    x: str | None = None
    # In each panel, the first that has a value there.
    y: list[str] = field(default_factory=list)
    group: str | None = None
    color: str | None = None
    panel: list[str] = field(default_factory=list)
    frontier: str | None = None
    predicted: str | None = None
    limit: int | None = None

    def named_columns(self) -> Iterator[tuple[str, str]]:
        for key, value in vars(self).items():
            if key not in ("kind", "limit") and value:
                yield from ((key, column) for column in ([value] if isinstance(value, str) else value))


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What sections and alerts share: a name, and where their rows come from."""

    # How an error names it, such as `section[2]`.
    place: str
    name: str
    title: str
    query: str | None = None
    sql: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    # More parameters. The query runs with each set, and the rows follow one another.
    each: list[dict[str, Any]] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    # The column that answers the question.
    answer: str = ""

    @property
    def calls(self) -> list[dict[str, Any]]:
        return [self.params | varied for varied in self.each or [{}]]

    @property
    def varied(self) -> list[str]:
        return list(dict.fromkeys(name for varied in self.each for name in varied))

    def named_columns(self) -> Iterator[tuple[str, str]]:
        """Each column that the spec names, after the key that names it."""
        yield from (("columns", column) for column in self.columns)
        if self.answer:
            yield "answer", self.answer


@dataclass(frozen=True, kw_only=True)
class Section(Entry):
    text: str = ""
    empty: str = ""
    chart: Chart | None = None
    # A column; with a leading minus, its largest values come first.
    sort: str = ""
    # How many rows the page holds. Without it, as many as a browser handles well.
    rows: int | None = None
    finding: bool = False

    def named_columns(self) -> Iterator[tuple[str, str]]:
        yield from super().named_columns()
        if self.sort:
            yield "sort", self.sort.removeprefix("-")
        if self.chart:
            yield from ((f"chart.{key}", column) for key, column in self.chart.named_columns())


@dataclass(frozen=True, kw_only=True)
class Alert(Entry):
    key: list[str] = field(default_factory=list)
    # Rows that agree in these columns are told as one.
    once_per: list[str] = field(default_factory=list)
    message: str = ""
    # What to do when it fires.
    next_step: str = ""
    # For `regressions`: go on firing for a slow-down until the rate is back.
    stays_open: bool = False

    @property
    def calls(self) -> list[dict[str, Any]]:
        lasting = {"latest": False, "is_open": True} if self.stays_open else {}
        return [call | lasting if call.get("latest") else call for call in super().calls]

    def named_columns(self) -> Iterator[tuple[str, str]]:
        yield from super().named_columns()
        yield from (("key", column) for column in self.key)
        yield from (("once_per", column) for column in self.once_per)
        yield from (("message", column) for column in PLACEHOLDER.findall(self.message))


@dataclass(frozen=True)
class Webhook:
    url_variable: str = "TUNEHOUSE_WEBHOOK_URL"
    timeout_seconds: float = 10
    attempts: int = 3
    link: str = ""


@dataclass(frozen=True)
class Spec:
    path: Path
    title: str
    sections: list[Section]
    alerts: list[Alert]
    webhook: Webhook

    @property
    def entries(self) -> list[Entry]:
        return [*self.sections, *self.alerts]
