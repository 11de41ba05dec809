"""What Hugging Face Trainer logs, in whichever file it ends up: an entry for some steps, and one for the run."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ingest.readers.training.lookups import as_number
from ingest.readers.training.statements.recorder import FIELDS
from ingest.readers.training.statements.statement import Statement, Step
from ingest.vocabulary.config_keys import Facts, figure, whole_number

NAME = "transformers"
Entry = Mapping[str, Any]
# Trainer's own count, TRL's and Axolotl's.
TOKEN_KEYS = ("num_input_tokens_seen", "num_tokens", "tokens/total")
# Axolotl's, ms-swift's and Liger's, with the factor to GiB.
MEMORY_KEYS = dict.fromkeys(
    ("memory/device_reserved (GiB)", "memory/device_mem_reserved(gib)", "memory(GiB)"), 1.0
)
MEMORY_KEYS["step_peak_memory_reserved_MB"] = 1 / 1024
# What the console prints after an evaluation. Its scores tell it from another node's print of it.
EVALUATION = r"\{(?P<_scores>'eval_[^{}\n]{0,2000}?)runtime': '?(?P<_seconds>\d{1,9}(?:\.\d+)?(?:e[-+]\d)?)"
_EVALUATION_RUNTIME = re.compile(r"eval_\w*runtime")
_OWN_KEYS = {"wall_time", *FIELDS} - {"step"}


def _tokens(entry: Entry) -> float | None:
    return next(filter(None, (figure(entry[key]) for key in TOKEN_KEYS if key in entry)), None)


def counts_every_rank(entry: Entry) -> bool:
    """Whether the count is Trainer's or Axolotl's, which add up the batches of all ranks. If not, it is TRL's."""
    return any(figure(entry.get(key)) for key in TOKEN_KEYS if key != "num_tokens")


def summary(metrics: Entry) -> Facts:
    """The facts in the metrics that `Trainer.train` returns. None at all, if they are not those."""
    runtime = figure(metrics.get("train_runtime"))
    if runtime is None:
        return {}
    printed = (runtime, metrics.get("train_loss"), metrics.get("epoch"))
    return {
        "runtime_seconds": runtime,
        "mean_loss": figure(metrics.get("train_loss")),
        "num_tokens": whole_number(round(_tokens(metrics) or 0)),
        "counts_every_rank": counts_every_rank(metrics),
        "total_flos": figure(metrics.get("total_flos")),
        # To the four digits of the console.
        "summary_key": " ".join(f"{figure(value) or 0:.4g}" for value in printed),
        "num_epochs": figure(metrics.get("epoch")),
        **{
            f"trainer_{unit}_per_second": figure(metrics.get(f"train_{unit}_per_second"))
            for unit in ("tokens", "samples", "steps")
        },
    }


class _Keys(NamedTuple):
    tokens: list[str]
    memory: list[str]
    evaluations: list[str]
    own: list[str]


@lru_cache(maxsize=256)
def _sorted_keys(keys: tuple[str, ...]) -> _Keys:
    """The entries of a history have the same few sets of keys."""
    return _Keys(
        [key for key in TOKEN_KEYS if key in keys],
        [key for key in MEMORY_KEYS if key in keys],
        list(filter(_EVALUATION_RUNTIME.fullmatch, keys)),
        list(_OWN_KEYS.intersection(keys)),
    )


def _step(entry: Entry, keys: _Keys) -> Step:
    step = {
        "progress": figure(entry.get("epoch")),
        "step": whole_number(entry.get("step")),
        "logged_loss": as_number(entry.get("loss")),
        "tokens_seen": None,
        "elapsed_seconds": figure(entry.get("train_runtime")),
    }
    for key in keys.tokens:
        step["tokens_seen"] = step["tokens_seen"] or figure(entry[key])
    for key in keys.memory:
        step["logged_memory_gib"] = (figure(entry[key]) or 0) * MEMORY_KEYS[key]
    for key in keys.own:
        step[key] = entry[key]
    return step


def _is_summary(entry: Entry) -> bool:
    return (
        "train_loss" in entry
        or "train_steps_per_second" in entry
        or ("train_runtime" in entry and "loss" not in entry)
    )


def _was_resumed(steps: list[Step], closing: Entry, logging_steps: int | None) -> bool:
    """Whether it begins later than a fresh start would, or its closing figures are those of a part of it."""
    numbers = [step["step"] for step in steps if step["step"]]
    interval = logging_steps or (numbers[1] - numbers[0] if len(numbers) > 1 else None)
    begins_late = bool(numbers and interval and numbers[0] > 1.5 * interval > 0)
    clocks = [step["elapsed_seconds"] for step in steps if step["elapsed_seconds"]]
    all_steps, loss, rate, runtime = (
        figure(closing.get(key)) for key in ("step", "train_loss", "train_steps_per_second", "train_runtime")
    )
    # Older versions divide the last session's loss by all steps.
    lacks_loss = all_steps and loss and loss * all_steps < 0.98 * _summed_loss(steps)
    # Newer ones count only that session's steps in the rate, which has three decimals.
    lacks_steps = all_steps and rate and runtime and (rate + 0.0005) * runtime < 0.99 * all_steps
    return bool(begins_late or clocks != sorted(clocks) or lacks_loss or lacks_steps)


def _summed_loss(steps: list[Step]) -> float:
    """A logged loss is the mean since the one before."""
    total, before = 0.0, 0
    for step in steps:
        if step["step"] and step["logged_loss"]:
            total, before = total + step["logged_loss"] * (step["step"] - before), step["step"]
    return total


def evaluation_facts(evaluations: list[tuple[int | None, float]]) -> Facts:
    """Of the step and the seconds of each evaluation during the training."""
    return {
        "evaluation_seconds": sum(seconds for _, seconds in evaluations),
        "n_evaluations": len(evaluations),
        "evaluations": evaluations and json.dumps(evaluations),
    }


def per_step(total: object, steps: object) -> float | None:
    whole, count = figure(total), figure(steps)
    return whole / count if whole and count else None


def _evaluation_seconds(entry: Entry, keys: _Keys, steps: list[Step]) -> float:
    if keys.evaluations:
        return sum(figure(entry[key]) or 0 for key in keys.evaluations)
    # LLaMA-Factory's file leaves out the runtime, but its clock shows that of an evaluation after a logged step.
    if "eval_loss" in entry and steps and steps[-1]["step"] == entry.get("step"):
        start, end = steps[-1]["elapsed_seconds"], entry.get("elapsed_seconds")
        return max(end - start, 0) if start and end else 0
    return 0


def _counted_step_tokens(steps: list[Step]) -> float | None:
    """TRL's count begins anew when a run is resumed, so only its last rise counts."""
    counts = [(step["step"], step["tokens_seen"]) for step in steps if step["step"] and step["tokens_seen"]]
    first = max((at for at in range(1, len(counts)) if counts[at][1] < counts[at - 1][1]), default=0)
    if len(counts) - first < 2:
        return None
    return per_step(counts[-1][1] - counts[first][1], counts[-1][0] - counts[first][0])


def hf_statement(form: str, facts: Facts, history: list[Entry], **fields: Any) -> Statement:
    """`history` is like `log_history`. `fields` are those of a Statement; `ending` holds only without a summary."""
    steps: list[Step] = []
    closing: Entry = {}
    evaluated, evaluations = 0.0, []
    for entry in history:
        keys = _sorted_keys(tuple(entry))
        if "loss" in entry or (
            _tokens(entry) and not any(key.startswith(("eval", "train_")) for key in entry)
        ):
            steps.append(_step(entry, keys))
            if evaluated:
                steps[-1]["evaluated_seconds"] = evaluated
            closing = {}
        # One after the summary is no part of the runtime, and nor is one before the training, which has no epoch.
        if (
            not closing
            and (steps or "epoch" in entry)
            and (seconds := _evaluation_seconds(entry, keys, steps))
        ):
            evaluated += seconds
            evaluations.append((whole_number(entry.get("step")), seconds))
        if _is_summary(entry):
            closing = {**closing, **entry}
    found = summary(closing)
    last = whole_number(closing.get("step"))
    if found:
        fields["ending"] = "finish"
        if steps and last == steps[-1]["step"] and steps[-1]["tokens_seen"] and not found["num_tokens"]:
            found["num_tokens"] = whole_number(round(steps[-1]["tokens_seen"]))
        found["total_steps_run"] = last
    found |= {
        "counts_every_rank": found.get("counts_every_rank") or any(map(counts_every_rank, history[:2])),
        "counted_step_tokens": _counted_step_tokens(steps),
        "is_resumed": _was_resumed(steps, closing, facts.get("logging_steps")),
        "summed_loss": form == "state" and figure(_summed_loss(steps)),
        **evaluation_facts(evaluations),
    }
    stated = {name: value for name, value in found.items() if value}
    return Statement(form, {"framework": NAME} | facts | stated, steps, **fields)
