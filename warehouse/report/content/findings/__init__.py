"""The sentences that open a report. Each is drawn from the rows of a section or an alert, and has a next step."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from warehouse.report.content.findings import answers, waste
from warehouse.report.content.findings.alerts import of_alerts
from warehouse.report.content.findings.evidence import Evidence
from warehouse.report.content.model import Finding, Report

# Among findings of equal cost, the order in which they are told.
FINDINGS: dict[str, Callable[[Evidence], Iterator[Finding]]] = {
    "whats_new": answers.new,
    "regressions": waste.regressions,
    "outcomes": waste.never_ran,
    "gpu_hours": waste.burnt_hours,
    "recipe_problems": waste.recipes,
    "doubts": waste.doubts,
    "fastest": answers.fastest,
    "scaling": answers.scaling,
    "compare": answers.compare,
}


def findings(report: Report, has_ingested: bool) -> list[Finding]:
    """Alerts come first, then whatever else is wrong; in each group, what costs most."""
    found = list(of_alerts(report))
    for query, sentences in FINDINGS.items() if report.snapshot.rows("sources") else ():
        asked = [result for result in report.sections if result.entry.finding and result.entry.query == query]
        # A user's question may have taken a shipped one's name, with other columns.
        with suppress(KeyError):
            if asked and not any(result.error for result in asked):
                found += list(sentences(Evidence(report, asked, has_ingested)))
    return sorted(found, key=lambda finding: (not finding.is_alert, not finding.is_bad, -finding.cost))
