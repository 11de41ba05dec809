"""`gate`."""

import sys

import click

from ingest.errors import NEEDS_ATTENTION
from warehouse.api import Warehouse
from warehouse.cli.common import pairs, reading, tell, width, with_engine


@click.command()
@click.argument("filters", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--baseline", required=True, metavar="KEY=VALUE", help="Its runs, such as git_branch=main.")
@click.option("--candidate", required=True, metavar="KEY=VALUE", help="Its runs, such as git_commit=0f9e8d7.")
@click.option("--threshold-pct", metavar="PCT", help="The smallest change that fails. Default: 5.")
@click.option("--metric", metavar="NAME", help="What to compare, as in `query compare`. Default: tokens/s.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "markdown", "csv", "json"]),
    default="table",
    help="Default: table. markdown suits a pull request's comment.",
)
@with_engine
@reading
def gate(warehouse: Warehouse, filters: tuple[str, ...], form: str, **options: str | None) -> None:
    """Fail if a candidate, such as a pull request, is worse than its baseline.

    A side's KEY is any column or setting. The other KEY=VALUE arguments are the usual filters, and ignore=.

    The exit status is 3 if a configuration is worse by the threshold or now fails, and 1 if nothing could be
    compared.

    \b
    Example: tunehouse gate --baseline git_branch=main --candidate git_branch=fused-loss
    """
    from warehouse.report.gate import run_gate
    from warehouse.text.formats import as_csv, as_json

    baseline, candidate = str(options.pop("baseline")), str(options.pop("candidate"))
    given = pairs(filters, "KEY=VALUE") | {
        name: value for name, value in options.items() if value is not None
    }
    with warehouse.session() as session:
        result = run_gate(session, baseline, candidate, given)
    if form in ("csv", "json"):
        rows = [tuple(row.values()) for row in result.records]
        click.echo((as_csv if form == "csv" else as_json)(list(result.records[0]), rows), nl=False)
        tell(result.summary)
    elif form == "markdown":
        click.echo(result.as_markdown(), nl=False)
    else:
        click.echo(result.as_text(width() if sys.stdout.isatty() else None), nl=False)
    if not result.passed:
        sys.exit(NEEDS_ATTENTION)
