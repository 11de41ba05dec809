"""`tunehouse run`."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from warehouse.api import Warehouse
from warehouse.cli.common import pairs, program, tell, width, with_warehouse

if TYPE_CHECKING:
    from warehouse.record.sweep import Measurement

_PROSE = ("cause", "doubt")


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.option("--name", metavar="NAME", help="What to call the run. Default: the name of the script.")
@click.option(
    "--set",
    "facts",
    multiple=True,
    metavar="KEY=VALUE",
    help="A fact that the output lacks, such as the model.",
)
@click.option(
    "--vary", multiple=True, metavar="KEY=A,B,...", help="Run once with each value in place of {KEY}."
)
@click.option(
    "--from",
    "rows",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Run once for each row of a CSV file, such as that of next_runs.",
)
@click.option("--repeat", type=int, metavar="N", help="Run each variant N times, in turns.")
@click.option("--until-steady", is_flag=True, help="Stop each run once its rate is known to 1%.")
@click.option("--max-seconds", type=float, metavar="S", help="Stop each run after this time.")
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default="tunehouse-runs",
    help="Where each run gets a folder. Default: ./tunehouse-runs.",
)
@click.option("--no-ingest", is_flag=True, help="Write the folders, and leave the warehouse alone.")
@click.option("--dry-run", is_flag=True, help="List the commands, and run none.")
@with_warehouse
def run(
    warehouse: Warehouse,
    command: tuple[str, ...],
    facts: tuple[str, ...],
    vary: tuple[str, ...],
    no_ingest: bool,
    **flags: Any,
) -> None:
    """Run a training command, record it and load it.

    With --vary, --from or --repeat it runs a sweep, and ranks the variants. The same sweep again runs only what is
    missing. A single run exits with its command's status; a sweep with 0 if every variant ran or ran out of memory,
    and else with 3.

    \b
    Example: tunehouse run --set model=qwen2.5-7b --vary micro_batch_size=1,2,4 \\
                 -- python train.py --batch {micro_batch_size}
    """
    warehouse.notify = _tell
    grid = {
        key: [each.strip() for each in text.split(",")] for key, text in pairs(vary, "KEY=A,B,...").items()
    }
    done = warehouse.run(command, set=pairs(facts, "KEY=VALUE"), vary=grid, ingest=not no_ingest, **flags)
    for arguments in done.commands:
        click.echo(shlex.join(arguments))
    with suppress(OSError):
        if grid or flags["rows"] or flags["repeat"]:
            _show_sweep(done)
        else:
            _show_run(done)
    sys.exit(done.exit_status)


def _tell(text: str) -> None:
    """A closed terminal is no reason to end the training."""
    with suppress(OSError):
        tell(text)


def _table(rows: list[dict[str, Any]], left_out: tuple[str, ...]) -> str:
    from warehouse.text.terminal_table import as_table

    names = dict.fromkeys(name for row in rows for name, value in row.items() if value is not None)
    shown = [name for name in rows[0] | names if name in names and name not in left_out]
    return as_table(shown, [[row.get(name) for name in shown] for row in rows], width())


def _show_run(done: "Measurement") -> None:
    """On standard error, since standard output is the command's."""
    for folder in done.folders:
        tell(f"\nRecorded in {folder}" + (", and loaded." if done.is_ingested else "."))
    if done.ranking:
        click.echo(_table(done.ranking, ("name", "relative_speed", "n_runs")), nl=False, err=True)
    for note in done.notes:
        tell(note)


def _show_sweep(done: "Measurement") -> None:
    if not done.ranking:
        return
    has_repeats = any(row["n_runs"] > 1 for row in done.ranking)
    left_out = (*_PROSE, "run_name", *(() if has_repeats else ("n_runs", "spread_pct")))
    click.echo("\n" + _table(done.ranking, left_out))
    for row in done.ranking:
        label = " ".join(f"{key}={row[key]}" for key in list(row)[: list(row).index("outcome")])
        if row["outcome"] == "failed":
            click.echo(f"Failed: {label}: {row['cause']}.")
        if row["doubt"]:
            click.echo(f"Doubt: {label}: {row['doubt']}.")
    if done.winner:
        click.echo(
            f"Fastest: {' '.join(f'{key}={value}' for key, value in done.winner.items())}{_lead(done)}."
        )
    for note in done.notes:
        tell(note)
    if not done.is_ingested:
        tell(f"To load the runs: {program()} ingest {shlex.quote(os.path.commonpath(done.folders))}")
    elif len(done.best_runs) > 1:
        tell(f"To see why: {program()} diff {shlex.join(reversed(done.best_runs))}")


def _lead(done: "Measurement") -> str:
    if len(done.best_runs) < 2:
        return ""
    lead = f", {100 / done.ranking[1]['relative_speed'] - 100:.1f}% ahead of the next"
    return lead + (f" ({done.noise})" if done.noise else "")
