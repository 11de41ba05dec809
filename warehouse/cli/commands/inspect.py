"""`status`, `check` and `history`."""

import json
import sys

import click

from ingest.errors import NEEDS_ATTENTION
from warehouse.api import Warehouse
from warehouse.cli.common import reading, tell, width, with_warehouse
from warehouse.write.load.result import shown

_NEVER_WRITTEN = "The warehouse has never been written."
_FORMAT = click.option("--format", "form", type=click.Choice(["table", "json"]), help="Default: table.")


@click.command()
@_FORMAT
@reading
def status(warehouse: Warehouse, form: str | None) -> None:
    """Show what is in the warehouse."""
    from warehouse.ask.answers import EMPTY_WAREHOUSE
    from warehouse.text.rounding import rounded

    facts = warehouse.status()
    if form == "json":
        click.echo(json.dumps(facts, indent=1))
        return
    for name, value in facts.items():
        if value or name == "runs":
            click.echo(f"{name.replace('_', ' '):<12} {rounded(value, name)}")
    if not facts["files"]:
        tell(EMPTY_WAREHOUSE)


@click.command()
@click.option(
    "--repair", is_flag=True, help="Drop damaged files, so that their sources can be ingested again."
)
@with_warehouse
def check(warehouse: Warehouse, repair: bool) -> None:
    """Verify the stored files' checksums and the rows' consistency."""
    findings = warehouse.check(repair)
    if findings.is_sound:
        number = warehouse.snapshot().number
        click.echo(f"Snapshot {number} is sound." if number else _NEVER_WRITTEN)
        return
    click.echo("\n".join(findings.problems))
    if findings.lapsed_exclusions:
        forget = f"tunehouse include {' '.join(findings.lapsed_exclusions)}"
        click.echo(f"If such a run came back under another id, exclude that one. To forget these: {forget}")
        sys.exit(NEEDS_ATTENTION)
    if not findings.is_damaged:
        click.echo("The files are intact. Remove the sources of those rows, or go back: tunehouse rollback")
        sys.exit(1)
    if findings.sources_to_ingest:
        click.echo("\n  ".join(["These sources lost rows:", *map(shown, findings.sources_to_ingest)]))
        first = "" if repair else "tunehouse check --repair; "
        click.echo(f"To get them back: {first}tunehouse ingest")
    elif not repair:
        click.echo("No source lost rows. To repair the warehouse: tunehouse check --repair")
    sys.exit(NEEDS_ATTENTION if repair else 1)


@click.command()
@_FORMAT
@with_warehouse
def history(warehouse: Warehouse, form: str | None) -> None:
    """List the snapshots that --as-of and rollback can reach."""
    from warehouse.text.formats import as_json
    from warehouse.text.terminal_table import as_table

    columns = ["snapshot", "written_at", "action", "sources", "rows", "rejects"]
    rows = [
        (
            each.number,
            each.created_at,
            each.action,
            each.rows("sources"),
            each.data_rows(),
            each.rows("rejects"),
        )
        for each in warehouse.history()
    ]
    click.echo(as_json(columns, rows) if form == "json" else as_table(columns, rows, width()), nl=False)
    if not rows:
        tell(_NEVER_WRITTEN)
