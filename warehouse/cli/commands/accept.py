"""`accept`."""

import sys

import click

from ingest.errors import UsageError
from warehouse.api import Warehouse
from warehouse.cli.common import tell, with_warehouse
from warehouse.text.counting import counted


@click.command()
@click.argument("names", nargs=-1)
@click.option("--reason", help="Why the slow-down is acceptable. A terminal prompts for it if omitted.")
@click.option("--undo", is_flag=True, help="Reopen accepted slow-downs, by id or model.")
@click.option("--spec", type=click.Path(), help="Your report's TOML file. Default: the built-in report.")
@with_warehouse
def accept(
    warehouse: Warehouse, names: tuple[str, ...], reason: str | None, undo: bool, spec: str | None
) -> None:
    """Accept slow-downs, so that the report stops alerting on them.

    Each of NAMES is a slow-down's id, a model, the day or version on which slow-downs began, or `all`.
    Without NAMES, list the open slow-downs. The alert fires again if the throughput drops further.
    """
    from warehouse.report.accepting import open_slowdowns
    from warehouse.report.content.model import once_per_subject

    if undo:
        click.echo(f"Opened {counted(warehouse.reopen(*names), 'slow-down')} again.")
        return
    if not names and reason is None:
        found = once_per_subject(open_slowdowns(warehouse, spec))
        for incident in found:
            click.echo(f"{incident.row['series_id']}  {incident.message}")
        tell("To accept one: tunehouse accept ID --reason WHY" if found else "No slow-down is open.")
        return
    if reason is None and not sys.stdin.isatty():
        raise UsageError("Say why the slower rate is acceptable. Add: --reason WHY")
    reason = click.prompt("Why is the slower rate acceptable?") if reason is None else reason
    accepted = warehouse.accept(*names, reason=reason, spec=spec)
    click.echo("\n  ".join([f"Accepted {counted(len(accepted), 'slow-down')}:", *accepted]))
    click.echo('See them all with: tunehouse sql "FROM acceptances". To take one back, use --undo.')
