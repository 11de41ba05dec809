"""The lines in which an alert's incidents are told. Configurations that changed together are one line."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from warehouse.report.content.model import Incident, Record
from warehouse.report.content.wording import change, changed_facts, shared_workload, since
from warehouse.text.counting import counted


@dataclass(frozen=True)
class Notice:
    text: str
    incidents: list[Incident]

    @property
    def is_new(self) -> bool:
        return any(incident.is_new for incident in self.incidents)

    @property
    def rows(self) -> list[Record]:
        return [incident.row for incident in self.incidents]

    @property
    def worst(self) -> Record:
        return max(self.rows, key=lambda row: abs(1 - (row.get("ratio") or 0)))

    @property
    def command(self) -> tuple[str, ...]:
        """The arguments of the command that helps to find the cause, if the rows name runs."""
        if not self.rows[0].get("candidate_run_id"):
            return ()
        before, after = self.worst.get("baseline_run_id"), self.worst["candidate_run_id"]
        return ("diff", before, after) if before and self.worst.get("ratio") else ("explain", after)


def notices(incidents: Iterable[Incident]) -> list[Notice]:
    events: dict[str, list[Incident]] = {}
    for incident in incidents:
        events.setdefault(incident.event or incident.subject, []).append(incident)
    return [Notice(_together(group) if group[1:] else group[0].message, group) for group in events.values()]


def _together(incidents: list[Incident]) -> str:
    rows = [incident.row for incident in incidents]
    # The days of one finding are estimates, and may differ a little.
    middle = sorted(rows, key=lambda row: row["candidate"])[(len(rows) - 1) // 2]
    if middle["ratio"] is None:
        what = f"ran before, and fail {since(middle)}"
    else:
        size = change(median(row["ratio"] for row in rows), middle["metric"])
        what = f"{size} {since(middle)}, in the median"
    verdict = "" if middle["ratio"] is None else f"{middle['verdict']}, "
    runs = counted(sum(row["n_runs"] for row in rows), "run")
    return f"{shared_workload(rows)}: {what} ({verdict}{runs}). {changed_facts(*rows)}".strip()
