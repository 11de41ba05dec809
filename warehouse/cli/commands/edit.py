"""`remove`, `exclude`, `include` and `rollback`."""

import click

from warehouse.api import Warehouse
from warehouse.cli.common import with_warehouse
from warehouse.text.counting import counted
from warehouse.write.load.result import rows_of


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False))
@with_warehouse
def remove(warehouse: Warehouse, paths: tuple[str, ...]) -> None:
    """Remove the rows that came from these files or folders.

    Rows that another ingested file also contains are kept. The files themselves are not touched.
    """
    removal = warehouse.remove(*paths)
    rows = ", ".join(rows_of(count, view) for view, count in removal.removed.items())
    click.echo(f"Removed {counted(len(removal.paths), 'file')}{f': {rows}' if rows else ''}.")
    if removal.kept:
        click.echo(f"Kept {counted(removal.kept, 'row')} that another source also holds.")


@click.command()
@click.argument("run_ids", nargs=-1, required=True)
@click.option("--reason", required=True, help="Why these runs do not count.")
@with_warehouse
def exclude(warehouse: Warehouse, run_ids: tuple[str, ...], reason: str) -> None:
    """Leave runs out of every answer. They stay in `runs`."""
    warehouse.exclude(*run_ids, reason=reason)
    click.echo(
        f"Excluded {counted(len(set(run_ids)), 'run')}. To undo: tunehouse include {' '.join(run_ids)}"
    )


@click.command()
@click.argument("run_ids", nargs=-1, required=True)
@with_warehouse
def include(warehouse: Warehouse, run_ids: tuple[str, ...]) -> None:
    """Undo `exclude`, so that the runs count in answers again."""
    warehouse.include(*run_ids)
    click.echo(f"Included {counted(len(set(run_ids)), 'run')} again.")


@click.command()
@click.argument("snapshot", required=False)
@with_warehouse
def rollback(warehouse: Warehouse, snapshot: str | None) -> None:
    """Undo the last write, or go back to a snapshot.

    The rollback is a new snapshot, so it can be undone too.
    """
    click.echo(f"The warehouse is again as it was in snapshot {warehouse.rollback(snapshot)}.")
