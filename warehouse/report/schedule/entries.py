"""Each scheduler's entry, from its template, in its own way of quoting."""

import json
import shlex
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ingest.errors import UsageError
from warehouse.report.schedule.job import Job, program

# What each scheduler changes inside any quotes.
_UNQUOTABLE = {"cron": "\\", "scrontab": "$", "github": "${{"}
# Debian's cron refuses a longer command.
_CRON_LENGTH = 998


def _for_cron(script: str) -> str:
    # To cron, a bare % ends the command.
    command = script.replace("%", "\\%")
    if len(command.encode()) > _CRON_LENGTH:
        raise UsageError(
            f"The command is longer than the {_CRON_LENGTH} characters that cron takes. Ingest the sources once "
            "by hand and leave out --source: a bare `ingest` looks at them again."
        )
    return command


def _for_systemd(script: str) -> str:
    return json.dumps(script, ensure_ascii=False).replace("%", "%%").replace("$", "$$")


def entry(scheduler: str, job: Job) -> str:
    words = [*job.base, *(word for step in job.steps.values() for word in step), job.env_file, job.log]
    _check_quotable(scheduler, words)
    if scheduler in ("github", "airflow") and (job.env_file or job.log):
        raise UsageError(f"{scheduler} keeps its own logs and secrets. Leave out --log and --env-file.")
    return _rendered(scheduler, job=job)


def gate_workflow(warehouse: str, benchmark: list[str], branch: str) -> str:
    """A GitHub workflow that measures each push to `branch`, and sets each pull request against it."""
    base = [*program(), "--warehouse", warehouse]
    _check_quotable("github", [*base, *benchmark, branch])
    return _rendered(
        "pull-request",
        address=warehouse,
        base=shlex.join(base),
        benchmark=shlex.join(benchmark),
        branch=branch,
    )


def _check_quotable(scheduler: str, words: Iterable[object]) -> None:
    for word in map(str, filter(None, words)):
        if not word.isprintable() or _UNQUOTABLE.get(scheduler, "\0") in word:
            raise UsageError(
                f"{scheduler} cannot be given {word!r} safely. Leave out its special characters."
            )


def _rendered(template: str, **values: object) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "cron": _for_cron,
        "systemd": _for_systemd,
        "shell": lambda word: shlex.quote(str(word)),
        # For printable text, JSON is also valid as YAML and as Python.
        "literal": lambda value: json.dumps(value, ensure_ascii=False),
    }
    return templates.get_template(f"{template}.jinja").render(values)
