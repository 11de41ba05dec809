"""The findings of alerts that fired."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from warehouse.report.content.findings.evidence import choice_of
from warehouse.report.content.model import AlertResult, Finding, Record, Report
from warehouse.report.content.wording import change, since, workload
from warehouse.text.counting import counted
from warehouse.text.rounding import shortened

# Slow-downs that began at more times than this are told as one.
_MOST_STARTS = 3
_MOST_IDS = 50


def of_alerts(report: Report) -> Iterator[Finding]:
    for alert in report.alerts:
        if (
            alert.series
            and alert.result.entry.stays_open
            and all(each.row["ratio"] for each in alert.incidents)
        ):
            yield from _slowdowns(report, alert)
        elif alert.incidents:
            yield _other(report, alert)


def _section(report: Report, alert: AlertResult, row: Record) -> str:
    """A configuration's history shows what an alert on it found."""
    charts = (each for each in report.sections if each.rows and each.entry.query == "history")
    return next(charts, alert.result).slug if "series_id" in row else alert.result.slug


def _other(report: Report, alert: AlertResult) -> Finding:
    first, *rest = alert.incidents
    return Finding(
        alert.title,
        f"{shortened(first.message, 400).removesuffix('.')}.{f' And {len(rest):,} more.' if rest else ''}",
        _section(report, alert, first.row),
        is_bad=True,
        next_step="Fix the alert in the spec." if alert.result.error else alert.result.entry.next_step,
        command=report.command("explain", run) if (run := first.row.get("candidate_run_id")) else (),
        choice=choice_of(*(each.row for each in alert.incidents)) if "series_id" in first.row else {},
        # A configuration that fails has lost all its speed.
        cost=len(alert.incidents) / max(alert.n_compared, len(alert.incidents)) if alert.n_compared else 0,
        is_alert=True,
    )


def _slowdowns(report: Report, alert: AlertResult) -> Iterator[Finding]:
    """Those that began together have one cause, and are one finding."""

    def cost(rows: list[Record]) -> float:
        return float(sum(abs(1 - row["ratio"]) for row in rows)) / max(alert.n_compared, len(alert.incidents))

    by_start: dict[str, list[Record]] = {}
    for incident in alert.incidents:
        by_start.setdefault(incident.row["finding_id"] or incident.row["candidate"], []).append(incident.row)
    groups = sorted(by_start.values(), key=cost, reverse=True)
    if len(groups) > _MOST_STARTS:
        groups[_MOST_STARTS - 1 :] = [[row for group in groups[_MOST_STARTS - 1 :] for row in group]]
    for place, rows in enumerate(groups, 1):
        worst = max(rows, key=lambda row: abs(1 - row["ratio"]))
        drop = change(worst["ratio"], worst["metric"])
        starts = Counter(row["candidate"] for row in rows)
        usual = next(row for row in rows if row["candidate"] == starts.most_common(1)[0][0])
        when = "since other days or versions" if place == _MOST_STARTS < len(by_start) else since(usual)
        if len(rows) == 1:
            text = f"{workload(worst)} is {drop} {when}."
        else:
            text = (
                f"{len(rows):,} of {counted(max(alert.n_compared, len(rows)), 'configuration')} are "
                f"{change(median(row['ratio'] for row in rows), worst['metric'])} {when}, in the median. "
                f"The worst is {workload(worst)}: {drop}."
            )
        # A day or a version names these only if no other slow-down began then.
        is_alone = sum(each.row["candidate"] in starts for each in alert.incidents) == len(rows) > 1
        names = sorted(starts) if is_alone else [row["series_id"] for row in rows[:_MOST_IDS]]
        is_sure = any(row["verdict"] == "confirmed" for row in rows)
        step = alert.result.entry.next_step
        yield Finding(
            "Slower",
            text,
            _section(report, alert, worst),
            is_bad=True,
            next_step=step if is_sure else f"No repeat confirms it yet, so run it again. {step}",
            command=report.command("accept", *names),
            choice=choice_of(*rows),
            cost=cost(rows),
            is_alert=True,
        )
