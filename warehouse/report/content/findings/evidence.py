"""What a finding is drawn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from warehouse.report.content.model import CHOICE, Finding, Record, Report, Result, own_or_published
from warehouse.report.spec import Section
from warehouse.text.counting import counted


@dataclass(frozen=True)
class Evidence:
    """The sections that ask one question."""

    report: Report
    sections: list[Result[Section]]
    # Whether anything was ingested since the previous report.
    has_ingested: bool

    @cached_property
    def rows(self) -> list[Record]:
        return own_or_published([row for section in self.sections for row in section.records])

    def parameter(self, name: str) -> Any:
        """Its value in the first section."""
        return self.sections[0].bound[0][name]

    def finding(self, topic: str, text: str, about: Record | None = None, **more: Any) -> Finding:
        """It links to the section that holds the row `about`, with that row's workload chosen."""
        holding = (section for section in self.sections if any(row is about for row in section.records))
        text += " These are published results." if about and about.get("is_published") else ""
        finding = Finding(topic, text, next(holding, self.sections[0]).slug, choice=choice_of(about or {}))
        return replace(finding, **more)

    def query(self, name: str, about: Record, **params: Any) -> tuple[str, ...]:
        """The command that asks a question of the workload of a row."""
        given = (f"{key}={value}" for key, value in (params | choice_of(about)).items())
        return self.report.command("query", name, *given)


def choice_of(*rows: Record) -> Record:
    """The known model, method, GPU model and length that rows share."""
    values = {column: {row.get(column) for row in rows} for column in CHOICE}
    return {column: found.pop() for column, found in values.items() if len(found) == 1 and None not in found}


def runs(*rows: Record) -> str:
    return counted(sum(row["n_runs"] or 0 for row in rows), "run")
