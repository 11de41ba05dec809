"""Make a report: read the spec, ask one snapshot, replace the folder, send what is new."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ingest.errors import UsageError
from warehouse.engine.session import Session
from warehouse.report.alerts import outbox
from warehouse.report.alerts.judging import judge, remembered
from warehouse.report.content.answers import Answers
from warehouse.report.content.asking import Asker
from warehouse.report.content.choice import following
from warehouse.report.content.findings import findings
from warehouse.report.content.model import Report, Result
from warehouse.report.content.runs import shown_runs, start_runs
from warehouse.report.content.spec_file import read_spec
from warehouse.report.page.folder import Marker, ReportFolder
from warehouse.report.page.markdown import as_markdown_report
from warehouse.report.source import Source
from warehouse.report.spec import OVERVIEW, Section, Spec
from warehouse.sqlfiles.questions import saved_queries
from warehouse.store.location import PathLike
from warehouse.text.formats import as_csv

PAGE = "index.html"


def load_spec(warehouse: Source, path: PathLike | None) -> Spec:
    return read_spec(Path(path) if path else OVERVIEW, saved_queries(warehouse.query_folders()))


def write_report(
    warehouse: Source, spec: PathLike | None = None, out: PathLike = "report", *, send: bool = True
) -> Report:
    """Write the report of a spec, by default the overview, to the folder `out`."""
    from warehouse.report.page.html import as_page

    wanted, folder = load_spec(warehouse, spec), ReportFolder(Path(out))
    if warehouse.path.is_relative_to(folder.path):
        raise UsageError(f"{folder.path} holds the warehouse. Give the report a folder of its own.")
    # The snapshot is chosen under the lock, so that an older one never replaces a newer one.
    with folder.locked(warehouse.notify), warehouse.session() as session:
        previous = folder.previous()
        marker = _marker(session, previous if previous.warehouse == warehouse.address else Marker())
        with _asking(warehouse, session, wanted, marker.news_since) as asker:
            for entry in wanted.entries:
                asker.start(entry)
            # Each section is written out while the later ones are still being answered.
            sections, followings, files = [], {}, dict[str, str]()
            for result in map(asker.result, wanted.sections):
                sections.append(result)
                start_runs(asker, result)
                followings[result.slug] = following(asker, result)
                files |= _csv(result)
            report = _judged(warehouse, asker, wanted, marker.earlier_incidents, sections)
            for alert in report.alerts:
                files |= _csv(alert.result)
            report.runs = shown_runs(asker, report)
            report.findings = findings(report, has_ingested=marker.newest_ingest != previous.newest_ingest)
            # The page comes first: a chart that cannot be drawn is an error that the Markdown shows too.
            files |= {PAGE: as_page(report, asker, followings), "report.md": as_markdown_report(report)}
        incidents = sorted(key for alert in report.alerts for key in remembered(alert))
        folder.replace(files, replace(marker, warehouse=warehouse.address, incidents=incidents))
        report.path = folder.path / PAGE
        if send:
            _send(warehouse, report, wanted)
    return report


def check_alerts(warehouse: Source, spec: PathLike | None = None, *, send: bool = True) -> Report:
    """Run a spec's alerts alone, and write no page."""
    wanted = load_spec(warehouse, spec)
    with warehouse.session() as session, _asking(warehouse, session, wanted, None) as asker:
        report = _judged(warehouse, asker, wanted, [], [])
    if send:
        _send(warehouse, report, wanted)
    return report


def _send(warehouse: Source, report: Report, spec: Spec) -> None:
    # Send no alerts for an --as-of report. The outbox would also forget those that are still open.
    if warehouse.as_of is None:
        outbox.send(report, spec.webhook, warehouse)


def _marker(session: Session, previous: Marker) -> Marker:
    """With nothing newer than the previous report saw, its news are still the news."""
    (newest,) = session.select("SELECT CAST(max(ingested_at) AS TEXT) FROM sources").fetchall()[0]
    number = session.snapshot.number
    is_old_news = newest == previous.newest_ingest and previous.snapshot is not None
    return Marker(
        newest_ingest=newest,
        snapshot=number,
        news_since=previous.news_since if is_old_news else previous.newest_ingest,
        earlier_incidents=previous.earlier_incidents if number == previous.snapshot else previous.incidents,
    )


def _csv(result: Result[Any]) -> dict[str, str]:
    return {} if result.error else {result.csv_name: as_csv(result.columns, result.rows)}


@contextmanager
def _asking(warehouse: Source, session: Session, spec: Spec, last_report: str | None) -> Iterator[Asker]:
    with Answers(session, is_many=sum(len(entry.calls) for entry in spec.entries) > 2) as answers:
        asker = Asker(answers, _options(warehouse, session), last_report, why_empty=spec.path != OVERVIEW)
        if spec.path != OVERVIEW:
            asker.check_columns(spec)
        yield asker


def _judged(
    warehouse: Source, asker: Asker, spec: Spec, seen_before: list[str], sections: list[Result[Section]]
) -> Report:
    session, seen = asker.session, set(seen_before)
    for alert in spec.alerts:
        asker.start(alert)
    return Report(
        spec.title,
        session.snapshot,
        datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S"),
        sections,
        [judge(asker, alert, seen) for alert in spec.alerts],
        is_examples=bool(session.select("SELECT bool_or(is_example) FROM sources").fetchall()[0][0]),
        options=_options(warehouse, session),
    )


def query_options(warehouse: Source) -> list[str]:
    """The flags that give another process the same questions and engine."""
    folders = (os.path.abspath(folder.expanduser()) for folder in warehouse.query_folders()[1:])
    options = [word for folder in folders for word in ("--queries", folder)]
    return options if warehouse.engine == "duckdb" else [*options, "--engine", warehouse.engine]


def _options(warehouse: Source, session: Session) -> list[str]:
    """What a command needs to read what the report read, from any folder."""
    options = ["--warehouse", warehouse.address, *query_options(warehouse)]
    return options if warehouse.as_of is None else [*options, "--as-of", str(session.snapshot.number)]
