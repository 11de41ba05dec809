"""MLflow's file store, `mlruns/`: a folder for each run, with a file for each parameter and each metric.

Every file is a statement under the run's id. Only Trainer's own argument makes a run of them, since the store
may hold runs of any other program.
"""

import os
import re
from collections.abc import Iterator

from ingest.errors import SourceError
from ingest.files.document import Document
from ingest.files.foreign import MLFLOW_FILE
from ingest.readers.run_folder.gpu_samples import summarised
from ingest.readers.run_folder.mlflow_db import ENDINGS, GIT_TAGS, gpu_sample
from ingest.readers.run_folder.tracked import TRAINER_ARGUMENT, Point, ending_of_trainer
from ingest.readers.run_folder.trainer_config import yaml_of
from ingest.readers.training.lookups import as_number
from ingest.readers.training.statements.hf_history import TOKEN_KEYS, hf_statement
from ingest.readers.training.statements.statement import Statement, stated
from ingest.records import Note, Piece, Reader
from ingest.vocabulary.config_keys import facts_of

_STATUSES = {"3": "FINISHED", "4": "FAILED", "5": "KILLED"}
# Two files mean what we take them for only beside another. A model's config has a `max_length` too, for generated
# text, and Trainer may log its runtime long before it ends.
_NEIGHBOURS = {"max_length": "dataset_text_field", "train_runtime": "train_steps_per_second"}
_POINT = re.compile(r"^(\d+) (\S+) (-?\d+)(?: .*)?\n", re.MULTILINE)


def _meta(document: Document) -> Statement:
    meta = yaml_of(document)
    ending = ending_of_trainer(ENDINGS.get(_STATUSES.get(str(meta.get("status")), "")))
    return Statement("mlflow", ending=ending, started_at=(as_number(meta.get("start_time")) or 0) / 1000)


def _parameter(document: Document, name: str) -> Statement:
    config = {name: document.text().strip()}
    if name in _NEIGHBOURS:
        config[_NEIGHBOURS[name]] = ""
    # The dtype of the weights gives way to `bf16`.
    return Statement("mlflow", facts_of(config), rank="implied" if "dtype" in name else "recorded")


def _tag(document: Document, name: str) -> Statement:
    return Statement("mlflow", {GIT_TAGS[name]: document.text().strip()})


def _metric(document: Document, name: str) -> Statement:
    try:
        points = [
            Point(int(time) / 1000, int(step), name, float(value))
            for time, value, step in _POINT.findall(document.text())
        ]
    except ValueError:
        raise SourceError("a line is not a time, a value and a step. Copy the file again.") from None
    if readings := list(filter(None, map(gpu_sample, points))):
        column = readings[0].column
        return Statement("mlflow", {column: summarised(column, [each.value for each in readings])})
    if name in ("loss", *TOKEN_KEYS):
        # The summary repeats the last step's number.
        first = {each.step: each for each in reversed(points)}
        kept = points if name == "loss" else [each for each in points if first[each.step] is each]
        return hf_statement("mlflow", {}, [{name: each.value} | each._asdict() for each in kept])
    if not points:
        return Statement("mlflow")
    fact = "runtime_seconds" if name == "train_runtime" else name.replace("train_", "trainer_")
    return Statement("mlflow", {fact: points[-1].value}, ending="finish")


_KINDS = {"params": _parameter, "metrics": _metric, "tags": _tag}


def _read(document: Document) -> Iterator[Piece]:
    match = MLFLOW_FILE.search(document.path)
    assert match
    run, kind, name = match.groups()
    if name in _NEIGHBOURS and not os.path.exists(document.path.removesuffix(name) + _NEIGHBOURS[name]):
        yield Note("", is_provisional=True)
        return
    statement = _KINDS[kind](document, name) if kind else _meta(document)
    statement.facts |= {"tracker_id": run, "framework": "transformers"}
    statement.form = f"mlflow {name}" if name else "mlflow"
    statement.is_run = name == TRAINER_ARGUMENT
    yield from stated(document, [statement])


READER = Reader("mlflow files", lambda document: MLFLOW_FILE.search(document.path) is not None, _read)
