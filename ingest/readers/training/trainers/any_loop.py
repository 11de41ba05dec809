"""The one form of line into which `any_loop/` rewrites the steps of a loop that has no trainer of its own here."""

import json

import polars as pl

from ingest.readers.training.trainer import TEXT, Facts, Mark, Trainer

STEP, END = "@@loop step ", "@@loop end "
# After `STEP`, separated by spaces. `-` is none. A run's first step goes on with its facts, as JSON.
FIGURES = (
    *("progress", "logged_loss", "logged_seconds", "elapsed_seconds", "bar_seconds", "shown_seconds"),
    "clock_tick",
    *("logged_job_rate", "logged_device_rate", "logged_sample_rate", "tokens_seen", "logged_tflops"),
    *("logged_mfu_pct", "logged_memory_gib", "is_warmup", "steps_since"),
)
_WRITTEN = TEXT.str.split(STEP).list.last().str.split(" ")
_FIELDS = {
    name: _WRITTEN.list.get(place, null_on_oob=True).cast(pl.Float64, strict=False)
    for place, name in enumerate(FIGURES)
}


def _facts(text: str) -> Facts:
    _, brace, rest = text.rpartition("@@loop ")[2].partition("{")
    return json.loads(brace + rest) if brace else {}


TRAINER = Trainer(
    name="any loop",
    is_framework=False,
    literals=("@@loop ",),
    step=STEP,
    # Ranks print one step with different losses and times, so only its number tells an echo.
    fields=_FIELDS | {"values": pl.lit(""), "is_warmup": _FIELDS["is_warmup"] > 0},
    read_line=lambda text: Mark("finish", _facts(text)) if END in text else None,
    first_step_facts=_facts,
    is_averaged=False,
)
