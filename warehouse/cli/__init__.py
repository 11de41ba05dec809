"""The command line. Errors become a message and an exit status here, and nowhere else."""

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from ingest.errors import TunehouseError
from warehouse.cli import interrupt, memory_limit

# By the user's job: each command, and the module in `commands` that defines it under that name.
_JOBS = {
    "Measure and load": {"run": "run", "ingest": "load"},
    "Ask": {"query": "query", "explain": "explain", "diff": "diff", "sql": "sql", "shell": "shell"},
    "Watch and share": {
        "gate": "gate",
        "report": "report",
        "accept": "accept",
        "schedule": "schedule",
        "export": "export",
    },
    "Keep the warehouse": {
        "status": "inspect",
        "check": "inspect",
        "history": "inspect",
        "remove": "edit",
        "exclude": "edit",
        "include": "edit",
        "rollback": "edit",
    },
}
COMMANDS = {name: module for commands in _JOBS.values() for name, module in commands.items()}


class _Commands(click.Group):
    """Imports a command only to run it."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.commands.{COMMANDS[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in _JOBS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{name:8}", command.get_short_help_str(200)) for name, command in commands if command]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TunehouseError as error:
            click.echo(str(error), err=True)
            ctx.exit(error.exit_status)
        except BrokenPipeError:
            # The reader, such as `head`, has all that it wants.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except OSError as error:
            click.echo(f"{error.filename or 'Error'}: {error.strerror or error}.", err=True)
            ctx.exit(1)
        except MemoryError:
            click.echo("Out of memory.", err=True)
            ctx.exit(memory_limit.ABORTED)
        except (KeyboardInterrupt, RuntimeError) as error:
            # DuckDB reports Ctrl-C as an error of its own.
            if isinstance(error, RuntimeError) and str(error) != "Query interrupted":
                raise
            interrupt.say_so()
            ctx.exit(interrupt.STATUS)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tunehouse", prog_name="tunehouse", message="%(prog)s %(version)s")
@click.option(
    "--warehouse",
    metavar="DIR",
    type=click.Path(),
    help="The warehouse folder. Each command also takes this option.",
)
def cli(warehouse: str | None) -> None:
    """A warehouse for LLM training and fine-tuning benchmark results.

    \b
    Start with:  tunehouse ingest --examples
                 tunehouse query fastest

    Exit status: 0 done; 1 failed, nothing changed; 2 wrong usage; 3 done, but needs attention.
    """


def main() -> None:
    # The user's own program keeps the user's environment and status.
    if next((word for word in sys.argv if word in COMMANDS), None) not in (None, "run", "shell"):
        memory_limit.watch()
    # A command is mostly imports, whose objects live to the end: searching them for cycles is wasted time.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        # A name or a model may have letters that the locale lacks.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    interrupt.watch()
    try:
        cli(prog_name="tunehouse")
    finally:
        gc.freeze()
