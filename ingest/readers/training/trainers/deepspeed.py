"""DeepSpeed's engine, alone or under a trainer: its table of settings, and its lines of progress."""

import polars as pl

from ingest.readers.training.trainer import NUMBER, TEXT, Trainer, number

_SETTINGS = {
    "train_batch_size": "global_batch_size",
    "train_micro_batch_size_per_gpu": "micro_batch_size",
    "gradient_accumulation_steps": "grad_accum",
    "world_size": "num_replicas",  # Its world is one data-parallel group.
    "zero_optimization_stage": "settings__zero_stage",
}
# Older timers print `0/40`, which counts micro-batches. So the step is the line before, which has its number.
_STEP = r"\[Rank 0\] step=[1-9]\d*, skipped=\d+|/global_step=\d+, RunningAvgSamplesPerSec="
_PROGRESS = number(r"(?:\] |/global_)step=")
_TIMER = pl.when(TEXT.str.contains("SamplesPerSec=")).then(TEXT).otherwise("next_text")


def _timed(name: str) -> pl.Expr:
    return _TIMER.str.extract(f"{name}=({NUMBER})").cast(pl.Float64, strict=False)


TRAINER = Trainer(
    name="deepspeed",
    is_library=True,
    literals=(
        ", skipped=",
        "RunningAvgSamplesPerSec=",
        "DeepSpeed info: version=",
        "DeepSpeedEngine configuration:",
        "dist_world_size=",
        *(f"  {name} " for name in (*_SETTINGS, "bfloat16_enabled", "fp16_enabled")),
        *("float16_config ", " zero_config ..", " tensor_parallel_config ..", " torch_autocast_dtype .."),
    ),
    evidence=rf"{_STEP}|DeepSpeedEngine configuration:",
    evidence_literals=(", skipped=", "RunningAvgSamplesPerSec=", "DeepSpeedEngine configuration:"),
    step=_STEP,
    fields={
        "progress": _PROGRESS,
        "values": _PROGRESS.cast(pl.String),
        # `CurrSamplesPerSec` has meant a micro-batch, a step and several steps in different releases.
        "logged_sample_rate": _timed(r"(?:RunningAvg| )SamplesPerSec"),
        "logged_memory_gib": _timed("MaxMemAllocated"),
    },
    whole=r"mom=\[.*\]|MaxMemAllocated=\S+GB",
    marks={
        r"DeepSpeed info: version=\d": "start",
        r"\] dist_world_size=(?P<num_gpus>\d+)": None,
        r"print\] +zero_config \.+ (?=(?:.*offload_param=\w+\(device=[^,]*'(?P<settings__offload_param>cpu|nvme)')?)"
        r"(?:.*offload_optimizer=\w+\(device=[^,]*'(?P<settings__offload_optimizer>cpu|nvme)')?": None,
        r"print\] +tensor_parallel_config \.+ .*autotp_size=(?P<tp_size>[1-9]\d*)": None,
        r"print\] +torch_autocast_dtype \.+ torch\.(?P<dtype>b?float16)": None,
        # Under sequence parallelism the counts are floats.
        **{rf"print\] +{theirs} \.* (?P<{ours}>\d+)(?:\.0)?\s*$": None for theirs, ours in _SETTINGS.items()},
        r"print\] +(?P<dtype>bfloat16|fp16|float16)_(?:enabled \.+ True|config \.+ enabled=True)": None,
    },
)
