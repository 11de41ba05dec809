"""`shell`."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from warehouse.api import Warehouse
from warehouse.cli.common import reading, tell


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@reading
def shell(warehouse: Warehouse, arguments: tuple[str, ...]) -> None:
    """Open the DuckDB shell, with every view and question.

    Arguments after `--` are passed to the shell. Tables that you create in it last until it closes.
    """
    from warehouse.engine import shell_file

    snapshot = warehouse.snapshot()
    with tempfile.TemporaryDirectory(prefix="tunehouse-") as folder:
        database = Path(folder) / shell_file.NAME
        for problem in shell_file.build(snapshot, database, warehouse.query_folders()):
            tell(problem)
        if sys.stdin.isatty() and not arguments:
            tell(f"Snapshot {snapshot.number}. Try:  FROM fastest();  SHOW TABLES;  DESCRIBE runs;")
        with subprocess.Popen([sys.executable, "-m", "duckdb_cli", database, *arguments]) as process:
            # Ctrl-C is the shell's: it stops the query that is running.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            process.wait()
            signal.signal(signal.SIGINT, handler)
    sys.exit(process.returncode)
