"""Tables whose headers are the arguments and metrics of Hugging Face's Trainer."""

from dataclasses import replace

import polars as pl

from ingest.normalise.layout.conventions.convention import Context, Convention
from ingest.vocabulary.headers import header_key
from ingest.vocabulary.wordings import RATES

_PEFT = {header_key(name) for name in ("peft_method", "peft_type")}
_ITS_HEADERS = _PEFT | {header_key(name) for name in ("train_samples_per_second", "bf16", "fp16")}


def _with_method(rows: pl.DataFrame, context: Context) -> pl.DataFrame:
    """Without a PEFT method, all weights are tuned."""
    is_peft = header_key(context.headers.get("method", "")) in _PEFT
    return rows.with_columns(pl.col("method").fill_null("full")) if is_peft else rows


def _completed(rows: pl.DataFrame, context: Context) -> pl.DataFrame:
    if "trainer_samples_per_second" in rows.columns and set(RATES).isdisjoint(rows.columns):
        rows = rows.with_columns(samples_per_second="trainer_samples_per_second")
    if "dtype" not in rows.columns and "settings" in rows.columns:
        rows = rows.with_columns(dtype=pl.col("settings").str.extract(r'"(bf16|fp16)":"(?:true|1)"'))
    return rows


CONVENTION = Convention(
    lambda table, keys: table == "runs" and not _ITS_HEADERS.isdisjoint(keys),
    unpack=_with_method,
    complete=_completed,
)

# Its benchmarks ask the Trainer for `include_tokens_per_second`, which counts the batches of one device.
FMS_ACCELERATION = replace(
    CONVENTION,
    applies=lambda table, keys: table == "runs" and header_key("mem_nvidia_mem_reserved") in keys,
    map={
        "epoch": "extra",
        "mem_nvidia_mem_reserved": "extra",
        "mem_torch_mem_alloc_in_bytes": "extra",
        "train_tokens_per_second": "trainer_tokens_per_second_per_gpu",
    },
    units={"mem_nvidia_mem_reserved": "MiB"},
    per_gpu=("train_tokens_per_second",),
)
