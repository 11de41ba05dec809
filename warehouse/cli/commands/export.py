"""`export`."""

from pathlib import Path

import click

from warehouse.api import Warehouse
from warehouse.cli.common import reading, tell
from warehouse.dialects.translate import WRITTEN


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--dialect",
    type=click.Choice(WRITTEN, case_sensitive=False),
    default="duckdb",
    help="The dialect of the CREATE VIEW statements. Default: duckdb.",
)
@reading
def export(warehouse: Warehouse, folder: Path, dialect: str) -> None:
    """Write the views as plain Parquet, with their CREATE VIEW statements.

    \b
    Example: tunehouse export out --dialect trino
    """
    done = warehouse.export(folder, dialect)
    click.echo(
        f"Wrote {len(done.rows)} views to {folder / 'views'}, and their SQL to {folder / 'views.sql'}."
    )
    if done.not_translated:
        names = ", ".join(done.not_translated)
        tell(f"These have no translation to {dialect}, so their statements show the exported rows: {names}.")
