"""nanotron: `iteration: 20 / 400 | consumed_tokens: 5.24M | ...`, with three digits for each figure."""

import math
import re

import polars as pl

from ingest.readers.training.lookups import Record, as_number, found, renamed
from ingest.readers.training.trainer import TEXT, Facts, Trainer
from ingest.vocabulary.config_keys import facts_of

_SUFFIXES = {"": 1.0, "K": 1e3, "M": 1e6, "B": 1e9, "G": 1e9, "T": 1e12}
_FIGURE = r": (\d+\.?\d*(?:e[-+]\d+)?|nan|inf)([KMBGT]?)(?: \||\s*$)"
_STEP = r"iteration: \d+ / \d+ \| .*tokens_per_sec: "


def _value(name: str) -> pl.Expr:
    parts = TEXT.str.extract_groups(f" {name}{_FIGURE}").struct
    scale = parts[1].replace_strict(_SUFFIXES, default=None, return_dtype=pl.Float64)
    return (parts[0].cast(pl.Float64, strict=False) * scale).round(9)


def _first_step_facts(text: str) -> Facts:
    figures = {
        name: float(digits) * _SUFFIXES[suffix]
        for name in ("tokens_per_sec", "tokens_per_sec_per_gpu", "global_batch_size")
        for digits, suffix in re.findall(f" {name}{_FIGURE}", text)
    }
    # From 1,000 on the batch is rounded, and the releases that drop `elapsed_` count it in tokens.
    batch = figures.get("global_batch_size", math.inf)
    return {
        "num_gpus": _gpus(figures.get("tokens_per_sec", 0), figures.get("tokens_per_sec_per_gpu", 0)),
        "global_batch_size": int(batch) if batch < 1000 and "elapsed_time_per" in text else None,
    }


def _gpus(whole: float, per_gpu: float) -> int | None:
    """The one count, or else the one count of whole nodes, that both rounded rates allow."""
    if not (0 < per_gpu <= whole < per_gpu * 1e6):
        return None
    whole_error, per_gpu_error = (0.5 * 10 ** (math.floor(math.log10(rate)) - 2) for rate in (whole, per_gpu))
    least, most = (
        (whole - whole_error) / (per_gpu + per_gpu_error),
        (whole + whole_error) / (per_gpu - per_gpu_error),
    )
    counts = list(range(math.ceil(least), math.floor(most) + 1))
    counts = counts if len(counts) == 1 else [count for count in counts if count % 8 == 0]
    return counts[0] if len(counts) == 1 else None


_START = {
    "mbs": "micro_batch_size",
    "grad_accum": "grad_accum",
    "cp": "cp_size",
    "sequence_length": "seq_len",
    "global_batch_size": "global_batch_size",
    "train_steps": "planned_steps",
}


_NAMES = {
    "tokens.micro_batch_size": "micro_batch_size",
    "tokens.batch_accumulation_per_replica": "grad_accum",
    "tokens.sequence_length": "seq_len",
    "tokens.train_steps": "planned_steps",
    "parallelism.dp": "num_replicas",
    "parallelism.tp": "tp_size",
    "parallelism.pp": "pp_size",
    "parallelism.context_parallel_size": "cp_size",
    "parallelism.expert_parallel_size": "ep_size",
    "parallelism.recompute_layer": "settings.gradient_checkpointing",
    "parallelism.tp_mode": "settings.tp_mode",
    "parallelism.pp_engine": "settings.pp_engine",
    "optimizer.zero_stage": "settings.zero_stage",
    "model.dtype": "dtype",
    "general.run": "run_name",
}


def _read_config(config: Record) -> Facts:
    config = config.get("nanotron_config", config)  # As it is sent to W&B.
    return facts_of({path: found(config, path) for path in _NAMES}, _NAMES)


def _read_step(record: Record) -> dict[str, float]:
    names = {"step": "step", "iteration_step": "step", "wall_time": "wall_time", "lm_loss": "logged_loss"}
    step = renamed(
        record,
        names
        | {
            "tokens_per_sec": "logged_job_rate",
            "tokens_per_sec_per_gpu": "logged_device_rate",
            "model_tflops_per_gpu": "logged_tflops",
        },
    )
    if time := as_number(record.get("time_per_iteration_ms", record.get("elapsed_time_per_iteration_ms"))):
        step["logged_seconds"] = time / 1000
    return step


TRAINER = Trainer(
    name="nanotron",
    literals=(
        *("| tokens_per_sec: ", "mbs: ", "ParallelismArgs(", " pp=", " tp=", " dtype=torch.", " run='"),
        *("  recompute_layer=", "zero_stage=", "  tp_mode=<"),
    ),
    evidence=rf"{_STEP}|mbs: \d+ \| grad_accum: ",
    evidence_literals=("| tokens_per_sec: ", "| grad_accum: "),
    step=_STEP,
    fields={
        "progress": TEXT.str.extract(r"iteration: (\d+) /").cast(pl.Float64),
        "logged_seconds": (_value("(?:elapsed_)?time_per_iteration_ms") / 1000).round(9),
        "logged_job_rate": _value("tokens_per_sec"),
        "logged_tflops": _value("model_tflops_per_gpu"),
        "logged_loss": _value("lm_loss"),
    },
    whole=r"model_tflops_per_gpu: \S+ \|",
    marks={
        # The order of the line's parts differs between releases.
        r"(?=mbs: \d+ \| grad_accum: )"
        + "".join(rf"(?=(?:.*\b{theirs}: (?P<{ours}>\d+))?)" for theirs, ours in _START.items())
        + r"(?=(?:.*start_iteration_step: (?P<is_resumed>[1-9]))?)": "start",
        r"ParallelismArgs\(dp=(?P<num_replicas>\d+),": None,
        r"  pp=(?P<pp_size>\d+),$": None,
        r"  tp=(?P<tp_size>\d+),$": None,
        r"  recompute_layer=(?P<_recomputes>True|False),$": None,
        r"  tp_mode=<TensorParallelLinearMode\.(?P<settings__tp_mode>\w{1,20})": None,
        r"[ (]zero_stage=(?P<settings__zero_stage>\d),$": None,
        r"  dtype=torch\.(?P<dtype>b?float\d\d),$": None,
        r"  run='(?P<run_name>[\w.+-]{1,100})',$": None,
    },
    first_step_facts=_first_step_facts,
    settle=lambda facts: (
        facts | {"settings.gradient_checkpointing": facts.get("_recomputes", "").lower() or None}
    ),
    is_averaged=False,
    config_keys=(("general", "parallelism", "tokens"), ("nanotron_config",)),
    read_config=_read_config,
    step_key="lm_loss",
    read_step=_read_step,
)
