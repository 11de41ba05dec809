"""`accept`: close open slow-downs, with a reason."""

from collections.abc import Sequence

from ingest.errors import TunehouseError, UsageError
from warehouse.report.alerts import slowdowns
from warehouse.report.alerts.judging import judge
from warehouse.report.content.answers import Answers
from warehouse.report.content.asking import Asker
from warehouse.report.content.model import Incident, Record, once_per_subject
from warehouse.report.content.wording import as_day
from warehouse.report.reporting import load_spec
from warehouse.report.source import Source
from warehouse.store.location import PathLike

# The columns by whose value a slow-down can be named.
_NAMED_BY = ("series_id", "candidate", "model")


def open_slowdowns(warehouse: Source, spec: PathLike | None = None) -> list[Incident]:
    """What the alerts of a spec fire for."""
    found = []
    with warehouse.session() as session, Answers(session, is_many=True) as answers:
        asker = Asker(answers)
        for alert in load_spec(warehouse, spec).alerts:
            if alert.query == "regressions" and asker.is_shipped(alert.query):
                judged = judge(asker, alert, ())
                if judged.result.error:
                    raise TunehouseError(judged.result.error)
                found += [incident for incident in judged.found if incident.row["ratio"] is not None]
    return found


def accept(warehouse: Source, names: Sequence[str], reason: str, spec: PathLike | None = None) -> list[str]:
    """Accept the open slow-downs of these names, and return the sentence of each."""
    from warehouse.write.maintain.accept import accept as store

    if not names:
        raise UsageError(
            "Name a slow-down by its id, its model, or the day or version of its start; or give all."
        )
    found = open_slowdowns(warehouse, spec)
    series: set[str] = set()
    for name in names:
        if not (named := {incident.row["series_id"] for incident in found if _is_named(incident.row, name)}):
            raise TunehouseError(
                f'No open slow-down matches "{name}". Nothing was changed. List them with: tunehouse accept'
            )
        series |= named
    chosen = [incident for incident in found if incident.row["series_id"] in series]
    rows = [slowdowns.acceptance_of(slowdown.row) for slowdown in chosen]
    warehouse.change(lambda root: store(root, rows, reason, warehouse.notify))
    return [incident.message for incident in once_per_subject(chosen)]


def _is_named(row: Record, name: str) -> bool:
    return name in ("all", str(as_day(row["candidate"]) or "all"), *(row[column] for column in _NAMED_BY))
