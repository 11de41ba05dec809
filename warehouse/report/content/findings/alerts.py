"""The findings of alerts that fired."""

from collections.abc import Iterator
from dataclasses import replace

from warehouse.report.content.findings.evidence import choice_of
from warehouse.report.content.model import AlertResult, Finding, Report
from warehouse.report.content.notices import Notice, notices
from warehouse.text.rounding import shortened

_MOST_SLOWDOWNS = 3
_MOST_IDS = 50


def of_alerts(report: Report) -> Iterator[Finding]:
    for alert in report.alerts:
        told = notices(alert.incidents)
        if alert.result.entry.stays_open and alert.series and all(notice.worst["ratio"] for notice in told):
            told.sort(key=lambda notice: -_cost(alert, notice))
            for place, notice in enumerate(told[:_MOST_SLOWDOWNS], 1):
                yield _slowdown(report, alert, notice, told[place:] if place == _MOST_SLOWDOWNS else [])
        elif told:
            yield _finding(report, alert, told[0], told[1:])


def _cost(alert: AlertResult, *told: Notice) -> float:
    """The share of the compared configurations' speed. One that fails has lost all of its own."""
    if not alert.n_compared:
        return 0
    lost = sum(abs(1 - (row["ratio"] or 0)) for notice in told for row in notice.rows)
    return float(lost) / max(alert.n_compared, len(alert.incidents))


def _finding(report: Report, alert: AlertResult, notice: Notice, rest: list[Notice]) -> Finding:
    more = sum(len(other.incidents) for other in rest)
    is_of_series = "series_id" in notice.rows[0]
    # A configuration's history shows what an alert on it found.
    charts = (
        section
        for section in report.sections
        if is_of_series and section.rows and section.entry.query == "history"
    )
    return Finding(
        alert.title,
        f"{shortened(notice.text, 600).removesuffix('.')}.{f' And {more:,} more.' if more else ''}",
        next(charts, alert.result).slug,
        is_bad=True,
        next_step="Fix the alert in the spec." if alert.result.error else alert.result.entry.next_step,
        command=report.command(*notice.command) if notice.command else (),
        choice=choice_of(*notice.rows) if is_of_series else {},
        cost=_cost(alert, notice, *rest),
        is_alert=True,
    )


def _slowdown(report: Report, alert: AlertResult, notice: Notice, rest: list[Notice]) -> Finding:
    found, starts = _finding(report, alert, notice, rest), {row["candidate"] for row in notice.rows}
    # A day or a version names these only if no other slow-down began then.
    is_alone = sum(other.row["candidate"] in starts for other in alert.incidents) == len(notice.rows) > 1
    names = sorted(starts) if is_alone else [row["series_id"] for row in notice.rows[:_MOST_IDS]]
    caution = "" if notice.worst["verdict"] == "confirmed" else "No repeat confirms it yet, so run it again. "
    accept = report.command("accept", *names)
    return replace(found, topic="Slower", next_step=caution + found.next_step, accept_command=accept)
