"""MLPerf Training: `:::MLLOG {...}` lines, whatever framework printed them."""

import json
import re
from collections.abc import Mapping

import polars as pl

from ingest.readers.training.trainer import TEXT, Facts, Mark, Trainer, number, whole_number

_WORKLOADS = {
    "gpt3": ("gpt3-175b", "pretrain"),
    "llama2_70b_lora": ("llama2-70b", "lora"),
    "llama31_8b": ("llama3.1-8b", "pretrain"),
    "llama31_405b": ("llama3.1-405b", "pretrain"),
    "gpt_oss_20b": ("gpt-oss-20b", "pretrain"),
    "deepseekv3_671b": ("deepseek-v3", "pretrain"),
}
# Not the accumulation: without the parallel degrees it would suggest a wrong batch for each replica.
_COUNTS = {
    "global_batch_size": "global_batch_size",
    "max_sequence_length": "seq_len",
    "micro_batch_size": "micro_batch_size",
    **{f"{name}_parallelism": f"{name[0]}p_size" for name in ("tensor", "pipeline", "context", "expert")},
}
_EVENTS = {"init_start": "start", "run_start": "run_start", "eval_start": "evaluation"}
_TIMING = r'"train_step_tim(?:e|ing|ing in s)": '
_THROUGHPUT = '"throughput": '
_SAMPLES = number('"samples_count": ')
# From round 5.1 on, a block's mean time comes with the samples in that block, and with no running count.
_GIVES_SIZE = _SAMPLES.is_not_null() & ~TEXT.str.contains(f'"step": |"reduced_train_loss"|{_THROUGHPUT}')
# What a submitter left unfilled, and what `nvidia-smi` said in place of a GPU's name.
_NO_NAME = re.compile(r"placeholder|unknown_|no devices|not found|fail|unable|error|^n/?a$", re.IGNORECASE)


def _name(value: object) -> str | None:
    is_name = (
        isinstance(value, str) and re.fullmatch(r"[\w.,;+/() -]{1,100}", value) and not _NO_NAME.search(value)
    )
    return (str(value).strip() or None) if is_name else None


def system_facts(system: Facts) -> Facts:
    nodes, per_node = (whole_number(system.get(key)) for key in ("number_of_nodes", "accelerators_per_node"))
    return {
        "mlperf_system": _name(system.get("system_name")),
        "gpu_model": _name(system.get("accelerator_model_name")),
        "framework": _name(system.get("framework")),
        "num_nodes": nodes,
        "num_gpus": nodes and per_node and nodes * per_node,
    }


def _read_line(text: str) -> Mark | None:
    match = re.search(r":::(MLLOG|SYSJSON) (\{.*\})", text)
    try:
        record = json.loads(match[2]) if match else None
    except (ValueError, RecursionError):
        record = None
    if not match or not record:
        return None
    if match[1] == "SYSJSON":
        facts = system_facts(record)
        # The launcher counts the lines that `nvidia-smi` prints, and an error is one line.
        return Mark(None, facts if facts["gpu_model"] else facts | {"num_gpus": None})
    key, value, metadata = str(record.get("key")), record.get("value"), record.get("metadata")
    if key == "run_stop":
        return Mark(
            "finish" if isinstance(metadata, dict) and metadata.get("status") == "success" else "abort"
        )
    if key == "submission_benchmark" and (name := _name(value)):
        model, method = _WORKLOADS.get(name, (name, None))
        return Mark(None, {"mlperf_benchmark": name, "model": model, "method": method})
    if key == "submission_platform":
        return Mark(None, {"_platform": _name(value)})
    if key == "lowest_numerical_precision_in_linear":
        return Mark(None, {"dtype": _name(value)})
    if key in _COUNTS:
        return Mark(None, {_COUNTS[key]: whole_number(value)})
    return Mark(_EVENTS[key]) if key in _EVENTS else None


def _settle(facts: Facts) -> Facts:
    return facts | {"mlperf_system": facts.get("mlperf_system") or facts.get("_platform")}


def _completed(facts: Facts) -> Mapping[str, pl.Expr]:
    """Counts and `throughput` are of samples, or of tokens for GPT-3. For other benchmarks the unit is not known."""
    batch, benchmark = facts.get("global_batch_size"), str(facts.get("mlperf_benchmark"))
    per_sample = facts.get("seq_len") if benchmark == "gpt3" else 1
    is_known = benchmark in _WORKLOADS or benchmark.startswith("llama")
    per_step = pl.lit(batch * per_sample if is_known and batch and per_sample else None, pl.Float64)
    samples = pl.col("logged_sample_rate") / pl.lit(per_sample, pl.Float64)
    return {
        "step": pl.col("_position") / per_step,
        "steps_since": pl.col("_block_size") / per_step,
        "logged_sample_rate": samples,
        "logged_seconds": pl.col("logged_seconds").fill_null(pl.lit(batch, pl.Float64) / samples),
    }


TRAINER = Trainer(
    name="mlperf",
    literals=(":::MLLOG ", ":::SYSJSON "),
    evidence=r":::MLLOG \{",
    evidence_literals=(":::MLLOG ",),
    step=rf'"key": "tracked_stats".*(?:{_TIMING}|{_THROUGHPUT})\d.*"(?:step|samples_count)": \d.*\}}\}}',
    fields={
        # What a line is numbered by changes from round to round, and a block's number may go back.
        "progress": number('"time_ms": '),
        "_position": pl.when(~_GIVES_SIZE).then(pl.coalesce(_SAMPLES, number('"step": '))),
        "_block_size": pl.when(_GIVES_SIZE).then(_SAMPLES),
        "logged_seconds": number(_TIMING),
        "logged_sample_rate": number(_THROUGHPUT),
        "logged_loss": number('"reduced_train_loss": '),
        "is_summary": TEXT.str.contains(_THROUGHPUT) | _GIVES_SIZE,
    },
    whole=r"\}\}\s*$",
    read_line=_read_line,
    settle=_settle,
    completed=_completed,
    # The rules put compilation and warm-up before `run_start`.
    warmup_records=0,
    is_exclusive=True,
    resumes=False,
)
