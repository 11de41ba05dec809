"""What Hugging Face Trainer logs, in whichever file it ends up: an entry for some steps, and one for the run."""

from collections.abc import Mapping
from typing import Any

from ingest.readers.training.statements.recorder import FIELDS
from ingest.readers.training.statements.statement import Statement, Step
from ingest.vocabulary.config_keys import Facts, figure, whole_number

NAME = "transformers"
Entry = Mapping[str, Any]
# Trainer's own count, TRL's and Axolotl's.
TOKEN_KEYS = ("num_input_tokens_seen", "num_tokens", "tokens/total")
# Axolotl's, ms-swift's and Liger's, with the factor to GiB.
MEMORY_KEYS = {"memory/device_reserved (GiB)": 1, "memory(GiB)": 1, "step_peak_memory_reserved_MB": 1 / 1024}
_OWN_KEYS = {"wall_time", *FIELDS} - {"step"}


def _tokens(entry: Entry) -> float | None:
    return next(filter(None, (figure(entry[key]) for key in TOKEN_KEYS if key in entry)), None)


def summary(metrics: Entry) -> Facts:
    """The facts in the metrics that `Trainer.train` returns. None at all, if they are not those."""
    runtime = figure(metrics.get("train_runtime"))
    if runtime is None:
        return {}
    printed = (runtime, metrics.get("train_loss"), metrics.get("epoch"))
    return {
        "runtime_seconds": runtime,
        "num_tokens": whole_number(round(_tokens(metrics) or 0)),
        # Trainer adds up the batches of all ranks, also of those that share one.
        "counts_every_rank": bool(figure(metrics.get(TOKEN_KEYS[0]))),
        # To the four digits of the console.
        "summary_key": " ".join(f"{figure(value) or 0:.4g}" for value in printed),
        "final_epoch": figure(metrics.get("epoch")),
        **{
            f"trainer_{unit}_per_second": figure(metrics.get(f"train_{unit}_per_second"))
            for unit in ("tokens", "samples", "steps")
        },
    }


def _loss(entry: Entry) -> float | None:
    try:
        return float(str(entry.get("loss")))
    except ValueError:
        return None


def _step(entry: Entry) -> Step:
    step = {
        "progress": figure(entry.get("epoch")),
        "step": whole_number(entry.get("step")),
        "logged_loss": _loss(entry),
        "tokens_seen": _tokens(entry),
        "elapsed_seconds": figure(entry.get("train_runtime")),
    }
    for key in entry.keys() & MEMORY_KEYS.keys():
        step["logged_memory_gib"] = (figure(entry[key]) or 0) * MEMORY_KEYS[key]
    return step | {key: entry[key] for key in entry.keys() & _OWN_KEYS}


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
    logged_loss, before = 0.0, 0
    for step in steps:
        if step["step"] and step["logged_loss"]:
            logged_loss, before = logged_loss + step["logged_loss"] * (step["step"] - before), step["step"]
    # Older versions divide the last session's loss by all steps.
    lacks_loss = all_steps and loss and loss * all_steps < 0.98 * logged_loss
    # Newer ones count only that session's steps in the rate, which has three decimals.
    lacks_steps = all_steps and rate and runtime and (rate + 0.0005) * runtime < 0.99 * all_steps
    return bool(begins_late or clocks != sorted(clocks) or lacks_loss or lacks_steps)


def hf_statement(form: str, facts: Facts, history: list[Entry], **fields: Any) -> Statement:
    """`history` is like `log_history`. `fields` are those of a Statement; `ending` holds only without a summary."""
    steps: list[Step] = []
    closing: Entry = {}
    for entry in history:
        if "loss" in entry or (
            _tokens(entry) and not any(str(key).startswith(("eval", "train_")) for key in entry)
        ):
            steps.append(_step(entry))
            closing = {}
        if _is_summary(entry):
            closing = {**closing, **entry}
    found = {name: value for name, value in summary(closing).items() if value}
    last = whole_number(closing.get("step"))
    if found:
        fields["ending"] = "finish"
        if steps and last == steps[-1]["step"] and steps[-1]["tokens_seen"]:
            found.setdefault("num_tokens", whole_number(round(steps[-1]["tokens_seen"])))
        found["total_steps_run"] = last
    if any(figure(entry.get(TOKEN_KEYS[0])) for entry in history[:2]):
        found["counts_every_rank"] = True
    if _was_resumed(steps, closing, facts.get("logging_steps")):
        found["is_resumed"] = True
    return Statement(form, {"framework": NAME} | facts | found, steps, **fields)
