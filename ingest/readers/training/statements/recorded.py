"""Statements from a trainer's records of steps, whether its own file or a tracker kept them."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from ingest.readers.training.lookups import Record
from ingest.readers.training.statements.hf_history import hf_statement
from ingest.readers.training.statements.statement import Statement, Step
from ingest.readers.training.trainer import Facts, Trainer
from ingest.vocabulary.config_keys import figure


def statements_of(
    form: str, trainer: Trainer, facts: Facts, records: Sequence[Record], **fields: Any
) -> list[Statement]:
    """One for each run. A trainer appends to its file, so a record after a run's last one begins the next."""
    runs: list[list[Record]] = [[]]
    for record in records:
        runs[-1].append(record)
        if trainer.is_last(record):
            runs.append([])
    statements = []
    for run in filter(None, runs) if records else runs:
        ending = {"ending": "finish"} if run and trainer.is_last(run[-1]) else {}
        statement = _statement(form, trainer, trainer.identity | facts, run, fields | ending)
        statements.append(_of_one_job(_with_measures(statement)))
    return statements


def _statement(
    form: str, trainer: Trainer, facts: Facts, records: Sequence[Record], fields: dict[str, Any]
) -> Statement:
    if trainer.wraps:
        history: list[Record] = [
            trainer.read_step(record) | {"source_line": record.get("source_line")} for record in records
        ]
        return hf_statement(form, facts, history, **fields)
    steps = [
        trainer.read_step(record) | {"source_line": record.get("source_line")}
        for record in records
        if trainer.step_key in record
    ]
    numbered = [step for step in steps if "step" in step]
    return Statement(form, facts, numbered, logs_totals=False, **fields)


def _with_measures(statement: Statement) -> Statement:
    """A run's steps are those of its best timed file. What only this one measures is kept as a fact."""
    steps = statement.steps
    if steps and (whole := steps[0].get("logged_job_rate")) and (share := steps[0].get("logged_device_rate")):
        statement.facts["rated_gpus"] = round(min(whole / share, 2**31))
        # Not every release divides by all the GPUs.
        for step in steps:
            step.pop("logged_device_rate", None)
    for key, fact, summary, first in (
        ("logged_memory_gib", "peak_memory_gib", max, 0),
        ("logged_device_rate", "tokens_per_second_per_gpu", median, 1),
    ):
        if values := list(filter(None, (step.get(key) for step in steps[first:]))):
            statement.facts[fact] = summary(values)
    return statement


def _of_one_job(statement: Statement) -> Statement:
    """If two jobs seem to have written the steps, the run gets a problem and keeps those of one."""
    numbers = [step.get("step") for step in statement.steps]
    if 0 < len(set(numbers)) < 0.6 * len(numbers) and len(numbers) >= 20:
        statement.facts["problem"] = "most steps are logged twice, as if two jobs wrote to one folder"
        statement.steps = list(_of_the_job_ahead(statement.steps))
    return statement


def _of_the_job_ahead(steps: list[Step]) -> Iterator[Step]:
    """A restart sets the elapsed time back to nearly 0. A step that is done again without that is another job's."""
    last_step, last_elapsed = 0.0, 0.0
    for step in steps:
        number, elapsed = (figure(step.get(name)) or 0 for name in ("step", "elapsed_seconds"))
        if not (number <= last_step and elapsed > 0.75 * last_elapsed > 0):
            last_step, last_elapsed = number, elapsed
            yield step
