"""Options and printing that several commands share."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ingest.errors import UsageError, did_you_mean
from ingest.files.own_output import MARKER, OWN_FOLDERS
from warehouse.api import ENGINES, Warehouse
from warehouse.store.disk import write_output

if TYPE_CHECKING:
    from warehouse.ask.answers import Answer
    from warehouse.engine.session import Relation

Command = Callable[..., None]
# A screen shows at least so many rows, and leaves as many lines to the header and the notes.
_FEWEST_ROWS = 12
_WAREHOUSE_OPTIONS = ("as_of", "queries", "engine", "spark_address")


def width() -> int:
    return max(40, shutil.get_terminal_size((120, 24)).columns)


def tell(text: str) -> None:
    """A note or a warning, on standard error. On a terminal it wraps between words."""
    if sys.stderr.isatty():
        wrapper = textwrap.TextWrapper(
            width(), subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        text = "\n".join(map(wrapper.fill, text.split("\n")))
    click.echo(text, err=True)


def with_warehouse(command: Command) -> Command:
    """Give the command its `Warehouse` as the first argument."""

    @click.option(
        "--warehouse",
        metavar="DIR",
        type=click.Path(),
        help="The warehouse: a folder, or s3://BUCKET/PREFIX. Default: $TUNEHOUSE_DIR, else ./tunehouse-data.",
    )
    @wraps(command)
    def run(warehouse: str | None, **rest: Any) -> None:
        options = {name: rest.pop(name) for name in _WAREHOUSE_OPTIONS if name in rest}
        path = warehouse or click.get_current_context().find_root().params.get("warehouse")
        command(Warehouse(path, notify=tell, **options), **rest)

    return run


def reading(command: Command) -> Command:
    """`with_warehouse`, and the options of commands that only read."""
    command = with_warehouse(command)
    command = click.option(
        "--queries",
        metavar="DIR",
        type=click.Path(),
        help="A folder of your own saved queries. Default: $TUNEHOUSE_QUERIES.",
    )(command)
    return click.option(
        "--as-of", metavar="SNAPSHOT", help="Read an earlier snapshot: its number, or a time in UTC."
    )(command)


def with_engine(command: Command) -> Command:
    """The choice of an engine. It stands above `reading`, which passes it to the `Warehouse`."""
    command = click.option(
        "--spark-address",
        metavar="URL",
        help="A Spark master, or sc://HOST:PORT for Spark Connect. Default: $TUNEHOUSE_SPARK_ADDRESS, else local.",
    )(command)
    return click.option(
        "--engine", type=click.Choice(ENGINES), default="duckdb", help="What runs the SQL. Default: duckdb."
    )(command)


def with_output(command: Command) -> Command:
    command = click.option(
        "--columns",
        metavar="A,B",
        expose_value=False,
        callback=lambda ctx, _, value: ctx.meta.update(columns=value),
        help="Show these columns, or `all`. Default: in a table, those that matter and fit.",
    )(command)
    command = click.option(
        "--output",
        "-o",
        metavar="FILE",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write to a file.",
    )(command)
    return click.option(
        "--format",
        "form",
        type=click.Choice(["table", "csv", "json", "markdown", "parquet"]),
        help="Default: table, or by the ending of --output.",
    )(command)


def show(
    answer: "Answer",
    form: str | None,
    output: Path | None,
    warehouse: Warehouse,
    lead: Sequence[str] = (),
    filters: Collection[str] = (),
) -> None:
    """The rows to standard output or a file; the notes to standard error. `filters` can narrow a long answer."""
    from warehouse.text.formats import format_for, render

    form = form or format_for(output)
    if output is not None and _is_part_of(warehouse.path, output.resolve()):
        raise UsageError(f"{output} belongs to the warehouse. Write the output elsewhere.")
    if form == "parquet" and output is None and sys.stdout.isatty():
        raise UsageError("Parquet is binary. Give --output FILE.")
    wanted = click.get_current_context().meta.get("columns")
    rows = _chosen(answer.rows, wanted)
    if form == "table":
        is_seen = output is None and sys.stdout.isatty()
        # The columns that a user named, here or in SQL, are all kept unless a terminal has no room for them.
        room = None if wanted or not (lead or is_seen or "COLUMNS" in os.environ) else width()
        data = _table(rows, room, lead, filters, is_seen).encode()
    else:
        data = render(rows, form)
    if output is None:
        click.echo(data, nl=False)
    else:
        write_output(output, data)
    for note in answer.notes:
        tell(note)


def _chosen(rows: "Relation", wanted: str | None) -> "Relation":
    from warehouse.sqlfiles.quoting import identifier

    names = (wanted or "all").replace(",", " ").split()
    if names in ([], ["all"]):
        return rows
    for name in set(names) - set(rows.columns):
        hint = did_you_mean(name, rows.columns) or f" It has: {', '.join(rows.columns)}."
        raise UsageError(f'The answer has no column "{name}".{hint}')
    return rows.project(", ".join(map(identifier, names)))


def _table(
    rows: "Relation", room: int | None, lead: Sequence[str], filters: Collection[str], is_seen: bool
) -> str:
    """On a terminal, it stops after a screenful."""
    from warehouse.engine.session import sql_errors
    from warehouse.text.formats import distinct_names
    from warehouse.text.telling_columns import SUBJECTS, varies
    from warehouse.text.terminal_table import answer_table, as_table

    with sql_errors():
        names, values = distinct_names(rows.columns), rows.fetchall()
    most = max(_FEWEST_ROWS, shutil.get_terminal_size().lines - _FEWEST_ROWS) if is_seen else len(values)
    text = answer_table(names, values[:most], room, lead) if room else as_table(names, values[:most], None)
    if len(values) <= most:
        return text
    narrowing = [
        f"{name}=…"
        for name in SUBJECTS
        if name in filters and name in names and varies([row[names.index(name)] for row in values])
    ]
    advice = f"Narrow them with {' or '.join(narrowing[:3])}, or see" if narrowing else "See"
    return f"{text}These are the first {most} of {len(values):,} rows. {advice} all with: | less\n"


def _is_part_of(root: Path, path: Path) -> bool:
    ours = ("manifest.json", "tunehouse.duckdb", "unread.json", "refused_files.parquet", MARKER, *OWN_FOLDERS)
    return path.is_relative_to(root) and path != root and path.relative_to(root).parts[0] in ours


def pairs(texts: Iterable[str], form: str, from_right: bool = False) -> dict[str, str]:
    """`KEY=VALUE` arguments as a dict."""
    found: dict[str, str] = {}
    for text in texts:
        key, sign, value = text.rpartition("=") if from_right else text.partition("=")
        if not (key and sign):
            raise UsageError(f'"{text}" is not of the form {form}.')
        if found.setdefault(key, value) != value:
            raise UsageError(f"{key} is given twice. It takes one value.")
    return found


def program() -> str:
    """How this user can call us: without an activated environment, `tunehouse` is not on the PATH."""
    is_elsewhere = os.path.basename(sys.argv[0]) == "tunehouse" and not shutil.which("tunehouse")
    return min(os.path.relpath(sys.argv[0]), sys.argv[0], key=len) if is_elsewhere else "tunehouse"
