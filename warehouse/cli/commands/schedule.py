"""`schedule`."""

import os
import shlex
from datetime import datetime
from pathlib import Path

import click

from ingest.errors import UsageError
from warehouse.api import Warehouse
from warehouse.cli.common import tell, with_engine, with_warehouse

SCHEDULERS = ("cron", "systemd", "scrontab", "github", "airflow", "pull-request")


@click.command()
@click.argument("scheduler", type=click.Choice(SCHEDULERS), default="cron")
@click.option(
    "--at", type=click.DateTime(["%H:%M"]), default="06:00", metavar="HH:MM", help="Default: 06:00."
)
@click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="PATH",
    type=click.Path(allow_dash=True),
    help="A file, folder or glob to ingest. Default: the paths ingested before.",
)
@click.option(
    "--spec", metavar="FILE", type=click.Path(), help="A report's TOML file. Default: the built-in one."
)
@click.option(
    "--out", metavar="DIR", type=click.Path(), default="report", help="Output folder. Default: ./report."
)
@click.option(
    "--env-file",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False),
    help="Shell assignments to read first, such as TUNEHOUSE_WEBHOOK_URL='...'.",
)
@click.option(
    "--log", metavar="FILE", type=click.Path(dir_okay=False), help="Append the output to this file."
)
@click.option("--benchmark", metavar="COMMAND", help="For pull-request: the training command to measure.")
@click.option(
    "--branch", metavar="NAME", default="main", help="For pull-request: the baseline. Default: main."
)
@click.option("--queries", metavar="DIR", type=click.Path(), help="A folder of your own saved queries.")
@with_engine
@with_warehouse
def schedule(
    warehouse: Warehouse,
    scheduler: str,
    at: datetime,
    sources: tuple[str, ...],
    spec: str | None,
    out: str,
    env_file: str | None,
    log: str | None,
    benchmark: str | None,
    branch: str,
) -> None:
    """Print a scheduler's entry for a daily ingest, check and report.

    It installs nothing. The default scheduler is cron; `github` is GitHub Actions. `pull-request` prints a GitHub
    workflow that measures each pull request and runs `gate` on it.
    """
    from ingest.files.discover import STDIN, absolute
    from warehouse.report.page.folder import ReportFolder
    from warehouse.report.reporting import load_spec, query_options
    from warehouse.report.schedule import Job, entry, gate_workflow
    from warehouse.store.state import IngestState

    if scheduler == "pull-request":
        if sources or spec or env_file or log:
            raise UsageError(
                "pull-request ingests nothing else and writes no report. It takes --benchmark and --branch."
            )
        click.echo(gate_workflow(warehouse.address, _words(benchmark or ""), branch), nl=False)
        return
    if benchmark:
        raise UsageError("--benchmark goes with: tunehouse schedule pull-request")
    if STDIN in sources:
        raise UsageError("A scheduled job has no standard input. Give --source a file or a folder.")
    if not sources and not IngestState.of(warehouse.snapshot()).roots:
        raise UsageError("Nothing has been ingested here yet, so say what to ingest: --source PATH")
    if log and not _absolute(log).parent.is_dir():
        raise UsageError(f"The folder of --log, {_absolute(log).parent}, does not exist.")
    # A bad spec or folder is refused now, and not in the night.
    variable = load_spec(warehouse, spec).webhook.url_variable
    ReportFolder(Path(out)).previous()
    address = ["--spark-address", warehouse.spark_address] if warehouse.spark_address else []
    job = Job(
        at.time(),
        warehouse.address,
        [absolute(source) if ":" in source else str(_absolute(source)) for source in sources],
        [*([str(_absolute(spec))] if spec else []), *query_options(warehouse), *address],
        _absolute(out),
        variable,
        _absolute(env_file) if env_file else None,
        _absolute(log) if log else None,
    )
    click.echo(entry(scheduler, job), nl=False)
    if os.environ.get(variable) and not env_file and scheduler not in ("github", "airflow"):
        tell(f"{scheduler} will not see {variable}. Put it in a file, and give that with --env-file.")


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"--benchmark is not a command: {error}.") from None
    if not words or {"&&", "||", "|", ";", ">"} & set(words):
        raise UsageError('Give one command to measure, or a script: --benchmark "python train.py"')
    return words


def _absolute(path: str | Path) -> Path:
    """Links are kept, since one such as `latest` may point elsewhere by the next night."""
    return Path(os.path.abspath(os.path.expanduser(path)))
