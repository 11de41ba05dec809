"""NeMo: `Training epoch 0, iteration 45/99 | ...`, or the same fields in Lightning's progress bar."""

import re

import polars as pl

from ingest.readers.training.console.progress_bar import bar_fields, bar_step
from ingest.readers.training.trainer import NUMBER, Facts, Mark, Trainer, number, whole_number

_IS = "[:=] ?"
# The bar prints a NaN as `nan.0`.
_CLOSED = r"(?:\.0)?\s*(?:[|,\]]|$)"
# NeMo 1 shows the step's time only from 1.21 on.
_FIGURE = rf"(?:train_step_timing(?: in s)?{_IS}|reduced_train_loss=)[\dn]"
_STEP = rf"global_step{_IS}\d.*{_FIGURE}|{_FIGURE}.*global_step{_IS}\d"
_PROGRESS = number(f"global_step{_IS}")
_SECONDS = number(f"train_step_timing(?: in s)?{_IS}", _CLOSED)
_COUNTS = {
    "micro_batch_size": "micro_batch_size",
    "global_batch_size": "global_batch_size",
    "encoder_seq_length": "seq_len",
}
_WORDS = (
    "precision",
    "fp8",
    "fsdp",
    "fsdp_sharding_strategy",
    "activations_checkpoint_granularity",
    "sequence_parallel",
)
# NeMo 1 opens with its config. At this depth stand the keys of `trainer` and `model`, and not those of a data set.
_CONFIG = re.compile(r"(?:^|\S) {6,7}(\w+): '?([\w-]{1,20})'?\s*$")
_GROUP = re.compile(r"Rank \d+ has (tensor|pipeline|context) (?:model )?parallel group: \[([\d, ]+)\]")
_BITS = {"16": "fp16", "16-mixed": "fp16", "32": "fp32", "32-true": "fp32"}


def _read_line(text: str) -> Mark | None:
    if match := _GROUP.search(text):
        return Mark(None, {f"{match[1][0]}p_size": match[2].count(",") + 1})
    if not (match := _CONFIG.search(text)):
        return None
    if match[1] in _COUNTS:
        return Mark(None, {_COUNTS[match[1]]: whole_number(match[2])})
    return Mark(None, {f"_{match[1]}": match[2]}) if match[1] in _WORDS else None


def _settle(facts: Facts) -> Facts:
    precision = facts.get("_precision", "")
    base = "bf16" if precision.startswith("bf16") else _BITS.get(precision)
    recompute, is_sharded = facts.get("_activations_checkpoint_granularity", ""), facts.get("_fsdp") == "true"
    strategy = "SHARD_GRAD_OP" if facts.get("_fsdp_sharding_strategy") == "grad" else None
    return facts | {
        "dtype": "fp8" if facts.get("_fp8") == "true" else base,
        "settings.fsdp": is_sharded or None,
        "settings.fsdp_sharding_strategy": strategy if is_sharded else None,
        "settings.gradient_checkpointing": {"full": "true", "selective": "selective"}.get(recompute),
        "extra.sequence_parallel": facts.get("_sequence_parallel"),
    }


def _from_the_bar() -> dict[str, pl.Expr]:
    """Times for lines that state none. Some releases count micro batches, whose rate is not that of steps."""
    fields = {name: pl.when(_SECONDS.is_null()).then(value) for name, value in bar_fields().items()}
    counts_steps = (bar_step() - _PROGRESS).is_between(0, 2)
    return fields | {"shown_seconds": pl.when(counts_steps).then(fields["shown_seconds"])}


TRAINER = Trainer(
    name="nemo",
    literals=(
        *(
            "train_step_timing",
            "reduced_train_loss=",
            "All distributed processes registered",
            " parallel group: [",
        ),
        *("`Trainer.fit` stopped", "Restored all states from the checkpoint"),
        *(f"      {name}: " for name in (*_COUNTS, *_WORDS)),
    ),
    evidence=_STEP,
    evidence_literals=("train_step_timing", "reduced_train_loss="),
    step=_STEP,
    fields={
        "progress": _PROGRESS,
        "logged_seconds": _SECONDS,
        "logged_loss": number(f"reduced_train_loss{_IS}", _CLOSED),
        "logged_batch": number(f"global_batch_size{_IS}", _CLOSED),
        "logged_device_rate": number(f"tokens_per_sec_per_gpu{_IS}", _CLOSED),
        "logged_tflops": number(f"TFLOPS_per_GPU{_IS}", _CLOSED),
        "logged_memory_gib": number(f"(?:max_memory_reserved|peak_memory_usage){_IS}", _CLOSED) / 2**30,
        **_from_the_bar(),
    },
    whole=rf"global_step=.*\]\s*$|train_step_timing in s{_IS}{NUMBER}.*\| consumed_samples: \d",
    marks={
        r"All distributed processes registered\. Starting with (?P<num_gpus>\d+) processes": "start",
        r"Restored all states from the checkpoint": "restore",
        r"`Trainer\.fit` stopped: ": "finish",
    },
    read_line=_read_line,
    settle=_settle,
    is_averaged=False,
)
