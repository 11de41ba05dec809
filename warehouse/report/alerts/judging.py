"""Judge an alert: its incidents, each a sentence with a key that lasts from night to night, or why it had none."""

import hashlib
from collections.abc import Container
from datetime import datetime

from ingest.errors import TunehouseError
from warehouse.report.alerts import slowdowns
from warehouse.report.content.asking import Asker
from warehouse.report.content.model import AlertResult, Incident, Record, Result
from warehouse.report.content.wording import change_of, changed_facts, day, workload
from warehouse.report.spec import PLACEHOLDER, Alert
from warehouse.text.counting import counted
from warehouse.text.rounding import rounded


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def identity(alert: Alert) -> str:
    """Two specs may have different alerts of one name, and share a webhook."""
    return digest(alert.name, alert.query, alert.sql, alert.calls)


def remembered(alert: AlertResult) -> set[str]:
    """The keys that are no news next time. A slow-down that lasts goes by its subject, so those count too."""
    return {name for incident in alert.found for name in (incident.key, incident.subject)}


def judge(asker: Asker, alert: Alert, seen_before: Container[str]) -> AlertResult:
    """An alert that cannot run is an incident too: silence would mean that all is well."""
    result = asker.result(alert)
    try:
        if not result.error:
            return _judged(asker, result, seen_before)
    except TunehouseError as error:
        result = Result(alert, sql=result.sql, commands=result.commands, error=str(error))
    key, message = digest(alert.name), f"The alert could not run: {str(result.error).splitlines()[0]}"
    return AlertResult(result, [Incident(key, key, message, key not in seen_before)])


def _judged(asker: Asker, result: Result[Alert], seen_before: Container[str]) -> AlertResult:
    alert, judged = result.entry, AlertResult(result, [])
    query = alert.query if asker.is_shipped(alert.query) else None
    if not asker.session.snapshot.rows("sources"):
        judged.not_checked = "the warehouse is empty"
    elif query == "regressions":
        # The threshold changes verdicts, but not what is compared.
        every = {"verdict": "any", "threshold_pct": None, "is_open": None}
        rows = (row for call in asker.calls(alert) for row in asker.records(query, call | every))
        judged.n_compared = compared = len({row["series_id"] for row in rows})
        judged.series = {row["series_id"] for row in result.records}
        slowdowns.drop_accepted(asker, result)
        accepted = len(judged.series - {row["series_id"] for row in result.records})
        judged.basis = f"{counted(compared, 'configuration')} compared"
        judged.basis += f"; {counted(accepted, 'slow-down')} accepted" if accepted else ""
        judged.not_checked = "" if compared else "no configuration has an earlier version or day"
    elif query == "stale_data":
        # Anything is older than that.
        newest = [row for call in asker.calls(alert) for row in asker.records(query, call | {"days": -1})]
        judged.not_checked = "" if newest else "no file of yours has brought a row"
        age = min((row["age_days"] for row in newest), default=0)
        judged.basis = f"new rows {counted(age, 'day')} ago" if age else "new rows in the last day"
    else:
        judged.basis = "none"
    for row in result.records:
        key, subject = (
            digest(alert.name, [_lasting(row[column]) for column in columns or alert.key or result.columns])
            for columns in (alert.key, alert.once_per)
        )
        if alert.stays_open and judged.series:
            subject = digest(alert.name, row["series_id"])
            # The day of an older change is an estimate, which moves as nights are added.
            key = key if row["is_latest"] else subject
        is_told_as_change = query == "regressions" and "{change}" in alert.message
        event = (row["finding_id"] or digest(row["verdict"], row["candidate"])) if is_told_as_change else ""
        judged.found.append(Incident(key, subject, _message(alert, row), key not in seen_before, row, event))
    return judged


def _lasting(value: object) -> str:
    # A parallel sum differs in its last digits from run to run.
    return f"{value:.9g}" if isinstance(value, float) else repr(value)


def _message(alert: Alert, row: Record) -> str:
    if alert.message:
        return PLACEHOLDER.sub(lambda match: _filled(match[1], row), alert.message).strip()
    known = (name for name in alert.columns or row if row[name] is not None)
    return ", ".join(f"{name}={rounded(row[name], name)}" for name in known)


def _filled(name: str, row: Record) -> str:
    if name not in row:
        return (
            workload(row)
            if name == "workload"
            else change_of(row)
            if name == "change"
            else changed_facts(row)
        )
    value = row[name]
    return (
        f"{day(value)}, {value:%H:%M} UTC"
        if type(value) is datetime and not value.tzinfo
        else rounded(value, name) or "?"
    )
