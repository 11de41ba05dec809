"""`ingest`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from ingest.errors import NEEDS_ATTENTION
from warehouse.api import Warehouse
from warehouse.cli.common import pairs, program, tell, with_warehouse

_LONG_WORK_BYTES = 8 << 20


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False))
@click.option("--examples", is_flag=True, help="Load the example data.")
@click.option("--dry-run", is_flag=True, help="Say what would be loaded, and store nothing.")
@click.option("--strict", is_flag=True, help="On any rejected row or unreadable file, store nothing.")
@click.option("--replace", is_flag=True, help="Drop the rows of earlier versions of these files.")
@click.option("--set", "facts", multiple=True, metavar="COLUMN=VALUE", help="Supply a value the files lack.")
@click.option(
    "--override", multiple=True, metavar="COLUMN=VALUE", help="Replace a value that the files give."
)
@click.option(
    "--extract",
    multiple=True,
    metavar="COLUMN=HEADER:REGEX",
    help="Fill COLUMN with the first group of REGEX in the column HEADER, as in 'model=name:^([^_]+)'.",
)
@click.option(
    "--map",
    "names",
    multiple=True,
    metavar="THEIR_NAME=COLUMN",
    help="Read the header THEIR_NAME as COLUMN, which may also be `settings` or `extra`.",
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if a file is ambiguous.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/04/2026.")
@click.option("--timezone", metavar="ZONE", help="The zone for times without one, such as Europe/Dublin.")
@click.option("--columns", metavar="A,B,...", help="The names of the fields of a file without a header.")
@click.option("--reset-options", is_flag=True, help="Forget the options remembered for these paths.")
@click.option("--verbose", "-v", is_flag=True, help="List every file that was read or skipped.")
@with_warehouse
def ingest(
    warehouse: Warehouse, paths: tuple[str, ...], facts: tuple[str, ...], names: tuple[str, ...], **flags: Any
) -> None:
    """Load files, folders, globs or standard input (-).

    With no path, load what is new in the paths ingested before, with the options that you gave then.
    """
    verbose = flags.pop("verbose")
    flags |= {"set": pairs(facts, "COLUMN=VALUE"), "map": pairs(names, "THEIR_NAME=COLUMN", from_right=True)}
    flags["override"] = pairs(flags["override"], "COLUMN=VALUE")
    flags["extract"] = pairs(flags["extract"], "COLUMN=HEADER:REGEX")
    # Polars reads this when it loads. One pool that keeps freed pages spares each block the kernel's page faults.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,oversize_threshold:0,dirty_decay_ms:5000")
    is_first = not warehouse.snapshot().number
    with _progress() as on_progress:
        result = warehouse.ingest(*paths, on_progress=on_progress, **flags)
    for line in result.note_lines(verbose):
        tell(line)
    for line in result.summary_lines(verbose):
        click.echo(line)
    for line in result.problem_lines(verbose):
        tell(line)
    if result.rows_rejected and not result.is_dry_run:
        tell(f'See them all: {program()} sql "FROM rejects"')
    if result.added and not result.is_dry_run and (is_first or result.dropped_examples):
        tell("\nTry next:")
        for arguments in ("query fastest", "query", "shell"):
            tell(f"  {program()} {arguments}")
    if result.needs_attention:
        sys.exit(NEEDS_ATTENTION)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", visible=False)
        yield lambda done, total: bar.update(
            task, completed=done, total=total, visible=total > _LONG_WORK_BYTES
        )
