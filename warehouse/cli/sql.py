"""`sql`."""

from pathlib import Path
from typing import IO

import click

from ingest.errors import UsageError
from warehouse.api import Warehouse
from warehouse.cli.common import reading, show, with_engine, with_output


@click.command()
@click.argument("text", required=False)
@click.option("--file", "-f", type=click.File(encoding="utf-8-sig"), help="Read the query from a file, or -.")
@with_output
@with_engine
@reading
def sql(
    warehouse: Warehouse, text: str | None, file: IO[str] | None, form: str | None, output: Path | None
) -> None:
    """Run a query of your own.

    \b
    Example: tunehouse sql "SELECT model, count(*) FROM runs GROUP BY model"
    """
    from warehouse.free_sql import run_sql

    if (text is None) == (file is None):
        raise UsageError("Give the query, or -f FILE, but not both.")
    with warehouse.session() as session:
        answer = run_sql(session, file.read() if file else text or "")
        if not len(answer.rows):
            answer.notes.append("No rows.")
        show(answer, form, output, warehouse)
