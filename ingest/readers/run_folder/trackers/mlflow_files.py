"""MLflow's file store, `mlruns/`: a folder for each run, with a file for each parameter and each metric.

Every file is a statement under the run's id. Only Trainer's own argument makes a run of them, since the store
may hold runs of any other program.
"""

import re
from collections.abc import Iterator
from statistics import median

from ingest.errors import SourceError
from ingest.files.document import Document
from ingest.files.foreign import MLFLOW_FILE
from ingest.readers.run_folder.trackers.gpu_samples import PEAKS
from ingest.readers.run_folder.trackers.mlflow_db import ENDINGS, GIT_TAGS, gpu_sample, stage
from ingest.readers.run_folder.trackers.tracked import STAGE, TRAINER_ARGUMENT, Point, ending_of_trainer
from ingest.readers.run_folder.trainer_config import yaml_of
from ingest.readers.training.lookups import as_number
from ingest.readers.training.statements.hf_history import TOKEN_KEYS, evaluation_facts, hf_statement, per_step
from ingest.readers.training.statements.statement import Statement, stated
from ingest.records import Piece, Reader
from ingest.vocabulary.config_keys import facts_of

_STATUSES = {"3": "FINISHED", "4": "FAILED", "5": "KILLED"}
_POINT = re.compile(r"^(\d+) (\S+) (-?\d+)(?: .*)?\n", re.MULTILINE)


def _meta(document: Document, run: str) -> list[Statement]:
    meta = yaml_of(document)
    # A deleted experiment is moved there with all its runs.
    if "/.trash/" in document.path:
        return [stage(run, "deleted")]
    ending = ending_of_trainer(ENDINGS.get(_STATUSES.get(str(meta.get("status")), "")))
    started_at = (as_number(meta.get("start_time")) or 0) / 1000
    return [
        Statement("mlflow", ending=ending, started_at=started_at),
        stage(run, meta.get("lifecycle_stage")),
    ]


def _parameter(document: Document, name: str) -> Statement:
    facts = facts_of({name: document.text().strip()})
    # The dtype of the weights gives way to `bf16`.
    return Statement("mlflow", facts, rank="implied" if "dtype" in name else "recorded")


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
    values = [point.value for point in points]
    if samples := list(filter(None, map(gpu_sample, points))):
        # Nothing in this file says when the training began. A median is hardly lowered by the loading.
        summary = max if samples[0].column in PEAKS else median
        figure = round(summary(sample.value for sample in samples), 3)
        return Statement("mlflow", {samples[0].column: figure, "sampled_gpus": samples[0].gpu})
    if name in ("loss", *TOKEN_KEYS):
        # The summary repeats the last step's number.
        first = {point.step: point for point in reversed(points)}
        kept = points if name == "loss" else [point for point in points if first[point.step] is point]
        return hf_statement("mlflow", {}, [{name: point.value} | point._asdict() for point in kept])
    if not points or name.startswith("system/"):
        return Statement("mlflow")
    if name == "eval_runtime":
        # A script may evaluate before and after its training. The latter repeats a step, or is the only one.
        during = {point.step: point.value for point in reversed(points) if point.step}
        return Statement("mlflow", evaluation_facts(sorted(during.items()) if len(during) > 1 else []))
    if name == "total_flos":
        return Statement("mlflow", {name: values[-1], "step_flos": per_step(values[-1], points[-1].step)})
    if name == "train_runtime":
        # Trainer may log it long before it ends.
        return Statement("mlflow", {"runtime_seconds": values[-1]})
    return Statement("mlflow", {name.replace("train_", "trainer_"): values[-1]}, ending="finish")


_KINDS = {"params": _parameter, "metrics": _metric, "tags": _tag}


def _read(document: Document) -> Iterator[Piece]:
    match = MLFLOW_FILE.search(document.path)
    assert match
    run, kind, name = match.groups()
    statements = [_KINDS[kind](document, name)] if kind else _meta(document, run)
    for statement in statements:
        if statement.form != STAGE:
            statement.facts |= {"tracker_id": run, "framework": "transformers"}
            statement.form = f"mlflow {name}" if name else "mlflow"
            statement.is_run = name == TRAINER_ARGUMENT
    yield from stated(document, statements)


READER = Reader("mlflow files", lambda document: MLFLOW_FILE.search(document.path) is not None, _read)
