"""What every tracker keeps of a run, a config and a history, as a statement."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ingest.errors import UnrecognisedError
from ingest.files.document import Document
from ingest.readers.training.known import by_config, by_step
from ingest.readers.training.lookups import Record
from ingest.readers.training.statements.hf_history import hf_statement
from ingest.readers.training.statements.recorded import statements_of
from ingest.readers.training.statements.statement import Statement, stated
from ingest.readers.training.trainer import Facts
from ingest.records import Note, Piece
from ingest.vocabulary.config_keys import facts_of

# The arguments of Transformers' Trainer have it, and so do those of all that is built on it.
TRAINER_ARGUMENT = "per_device_train_batch_size"
SUMMARY = ("train_runtime", "train_loss", "train_samples_per_second", "train_steps_per_second", "total_flos")


# The form of a statement that only says whether a run is deleted.
STAGE = "mlflow stage"
_RUNTIME = re.compile(r"(?:train|eval)_\w*runtime")


class Point(NamedTuple):
    wall_time: float
    step: int
    name: str
    value: float


def unknown() -> UnrecognisedError:
    return UnrecognisedError(
        "it holds no training metrics of a known trainer; docs/training.md lists them.",
        "trackers' files without metrics of a known trainer",
    )


def plain_name(name: str) -> str:
    """A metric's name as Trainer has it, before TensorBoard and W&B sort it into `train/` or `eval/`."""
    return "eval_" + name[5:] if name.startswith("eval/") else name.removeprefix("train/")


def is_carried(name: str) -> bool:
    """Whether a metric's last value belongs in the summary. If not, it would count as a step or an evaluation."""
    return name != "loss" and not name.startswith("eval_")


def history_of(points: Iterable[Point]) -> list[dict[str, Any]]:
    """Records, from a tracker that stores each number by itself. The points are in the order of their times."""
    history, summary = [], {}
    for step, group in groupby(points, lambda point: point.step):
        own = list(group)
        # The summary comes under the number of the last step, and repeats some of its names.
        first = {point.name: point.value for point in reversed(own) if point.name not in SUMMARY}
        history.append(first | {"step": step, "wall_time": own[0].wall_time})
        if any(point.name == "train_loss" for point in own):
            summary = {point.name: point.value for point in own if is_carried(point.name)}
            summary |= {"step": step, "wall_time": own[-1].wall_time}
    return [*history, summary] if summary else history


def ending_of_trainer(ending: str | None) -> str | None:
    """A tracker says "finished" of any process that is over. Only Trainer's summary shows a good end."""
    return "crash" if ending == "finish" else ending


def config_facts(config: Record) -> Facts | None:
    """None unless it is the config of a known trainer."""
    if trainer := by_config(config):
        return trainer.identity | trainer.read_config(config)
    if TRAINER_ARGUMENT not in config:
        return None
    # The releases that tell W&B the number of parameters also tell it of an adapter.
    is_full = "model/num_parameters" in config and not any(key.startswith("peft_config") for key in config)
    return {"framework": "transformers", "method": "full" if is_full else None} | facts_of(config)


def tracked(
    form: str, config: Record, history: Sequence[Record], facts: Facts, **fields: Any
) -> Statement | None:
    """The run; None if no known trainer trained in it. `facts` are the tracker's, and give way to the config."""
    configured = config_facts(config)
    facts = facts | (configured or {})
    is_started = configured is not None and not history
    trainer = next(filter(None, map(by_step, history)), None)
    if trainer and not trainer.wraps:
        fields.pop("records_end", None)
        return statements_of(form, trainer, facts, history, **fields)[0]
    if facts.get("framework", "transformers") != "transformers":
        return Statement(form, facts, **fields) if is_started else None
    # Without Trainer's own marks, a `step` might be an epoch or a count of samples.
    marks = {"loss"} if configured else {"loss", "epoch", "learning_rate"}
    has_steps = any(marks <= record.keys() for record in history)
    if not (is_started or has_steps or any("train_runtime" in record for record in history)):
        return None
    if configured:
        fields["ending"] = ending_of_trainer(fields.get("ending"))
    else:
        fields["records_end"] = False
    # Other records may repeat the count of tokens, and are no steps.
    training = [record for record in history if "loss" in record or any(map(_RUNTIME.fullmatch, record))]
    # A config alone does not show that the job fitted.
    is_run = bool(history or fields.get("ending") or fields.get("records_end"))
    return hf_statement(form, facts, training, is_run=is_run, **fields)


def tracked_runs(document: Document, statements: list[Statement]) -> Iterator[Piece]:
    """A file's runs, with a note on those that it only describes."""
    if count := sum(statement.is_run is False and statement.form != STAGE for statement in statements):
        yield Note(
            f"Runs with a config but neither a metric nor a known end: {count}. "
            "They count only if another file shows that they trained or failed."
        )
    yield from stated(document, statements)
