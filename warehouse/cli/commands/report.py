"""`report`."""

import os
import sys
from typing import TYPE_CHECKING

import click

from ingest.errors import NEEDS_ATTENTION
from warehouse.api import Warehouse
from warehouse.cli.common import reading, tell, with_engine
from warehouse.text.counting import counted

if TYPE_CHECKING:
    from warehouse.report import Report

_LINES_PER_ALERT = 5


@click.command()
@click.argument("spec", required=False, type=click.Path())
@click.option(
    "--out", metavar="DIR", type=click.Path(), default="report", help="Output folder. Default: ./report."
)
@click.option("--no-send", is_flag=True, help="Post nothing to the webhook.")
@click.option("--alerts-only", is_flag=True, help="Run and send the alerts, and write no report.")
@click.option("--show-spec", is_flag=True, help="Print the built-in report's TOML, to start your own.")
@with_engine
@reading
def report(
    warehouse: Warehouse, spec: str | None, out: str, no_send: bool, alerts_only: bool, show_spec: bool
) -> None:
    """Write an HTML report and check its alerts.

    SPEC is a TOML file that lists the sections and alerts. Without it, you get the built-in report.

    The output folder gets index.html, report.md and a CSV for each section. If an alert fires or a section
    fails, the exit status is 3. If $TUNEHOUSE_WEBHOOK_URL is set, each new incident is posted there once.
    """
    from warehouse.report import check_alerts, write_report
    from warehouse.report.spec import OVERVIEW

    if show_spec:
        click.echo(OVERVIEW.read_text(encoding="utf-8"), nl=False)
        return
    if alerts_only:
        made = check_alerts(warehouse, spec, send=not no_send)
    else:
        made = write_report(warehouse, spec, out, send=not no_send)
    _summarise(made)
    if made.needs_attention:
        sys.exit(NEEDS_ATTENTION)


def _summarise(made: "Report") -> None:
    from warehouse.ask.answers import EMPTY_WAREHOUSE
    from warehouse.report.content.model import NOT_CHECKED
    from warehouse.report.content.notices import notices
    from warehouse.text.rounding import rounded, shortened

    if made.path:
        page = min(os.path.relpath(made.path), str(made.path), key=len)
        click.echo(f"Wrote {page} from snapshot {made.snapshot.number}.")
    if not made.snapshot.rows("sources"):
        tell(EMPTY_WAREHOUSE)
    for result in made.sections:
        if result.error:
            tell(f'The section "{result.entry.title}" failed: {result.error}')
    fired = [alert for alert in made.alerts if alert.incidents]
    for alert in fired:
        click.echo(f"Alert: {alert.title} ({len(alert.incidents):,})")
        told = notices(alert.incidents)
        for notice in told[:_LINES_PER_ALERT]:
            click.echo(f"  {shortened(rounded(notice.text), 600)}")
            if notice.command:
                click.echo(
                    f"    To look for the cause: tunehouse {rounded(' '.join(map(str, notice.command)))}"
                )
        if more := sum(len(notice.incidents) for notice in told[_LINES_PER_ALERT:]):
            click.echo(f"  and {more:,} more")
    if made.alerts and not fired:
        click.echo("No alert fired.")
    for alert in made.alerts:
        if alert.status == NOT_CHECKED and made.snapshot.rows("sources"):
            tell(f"Not checked: {alert.title} ({alert.not_checked}).")
    if made.sent:
        click.echo(f"Sent {counted(made.sent, 'new incident')} to the webhook.")
    if made.delivery_error:
        tell(made.delivery_error)
