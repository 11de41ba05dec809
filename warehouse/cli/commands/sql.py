"""`sql`."""

from pathlib import Path
from typing import IO

import click

from ingest.errors import UsageError
from warehouse.api import Warehouse
from warehouse.cli.common import reading, show, with_engine, with_output
from warehouse.dialects.translate import READ


@click.command()
@click.argument("text", required=False)
@click.option(
    "--file", "-f", type=click.File(encoding="utf-8-sig"), help="Read the query from a file (-: stdin)."
)
@click.option(
    "--dialect",
    type=click.Choice(READ, case_sensitive=False),
    default="duckdb",
    help="The query's SQL dialect. Default: duckdb.",
)
@click.option("--show-sql", is_flag=True, help="Print the query in DuckDB's dialect, and do not run it.")
@click.option(
    "--warn/--no-warn",
    default=True,
    envvar="TUNEHOUSE_WARN",
    help="Warn of SQL that is likely to mislead. Default: $TUNEHOUSE_WARN, else on.",
)
@with_output
@with_engine
@reading
def sql(
    warehouse: Warehouse,
    text: str | None,
    file: IO[str] | None,
    dialect: str,
    show_sql: bool,
    warn: bool,
    form: str | None,
    output: Path | None,
) -> None:
    """Run a read-only SQL query.

    \b
    Example: tunehouse sql "SELECT model, count(*) FROM runs GROUP BY model"
    """
    from warehouse.ask.answers import EMPTY_WAREHOUSE
    from warehouse.ask.free_sql import run_sql, translated

    if (text is None) == (file is None):
        raise UsageError("Give the query, or -f FILE, but not both.")
    try:
        query = file.read() if file else text or ""
        query.encode()
    except UnicodeError:
        raise UsageError("The query is not UTF-8 text. Save it as UTF-8.") from None
    with warehouse.session() as session:
        if show_sql:
            click.echo(query if dialect == "duckdb" else translated(session, query, None, dialect))
            return
        answer = run_sql(session, query, dialect=dialect, warn=warn)
        if answer.rows.columns == ["explain_key", "explain_value"] and not (form or output):
            # A plan is a drawing, which a table would spoil.
            click.echo("\n".join(plan for _, plan in answer.rows.fetchall()))
            return
        if not len(answer.rows):
            answer.notes.append(
                "No rows." if session.snapshot.rows("sources") else f"No rows. {EMPTY_WAREHOUSE}"
            )
        show(answer, form, output, warehouse)
