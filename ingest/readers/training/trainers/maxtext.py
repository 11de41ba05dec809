"""MaxText: `completed step: 3, seconds: 5.4, ...` or its metrics file, and the lines of elastic training."""

import re

import polars as pl

from ingest.readers.training.trainer import NAME, TEXT, Facts, Mark, Trainer, number
from ingest.vocabulary.precision import quantized_dtype

_STEP = r'completed step: \d+,|"perf/step_time_seconds": .*\}\s*$'
_SETTINGS = {
    "max_target_length": "seq_len",
    "global_batch_size_to_train_on": "global_batch_size",
    "gradient_accumulation_steps": "grad_accum",
}
# Each with the value that is not its default, and the fact that this gives.
_SWITCHES = {
    "packing": ("false", "settings.packing", "false"),
    "use_dpo": ("true", "settings.stage", "dpo"),
    "optimizer_memory_host_offload": ("true", "settings.offload_optimizer", "cpu"),
    "parameter_memory_host_offload": ("true", "settings.offload_param", "cpu"),
    "shard_optimizer_over_data": ("true", "settings.zero_stage", "1"),
}
_WORDS = {
    "dtype": "_dtype",
    "quantization": "_quantization",
    "remat_policy": "settings.remat_policy",
    "attention": "extra.attention",
    **{name: f"_{name}" for name in _SWITCHES},
}
# Not the data and FSDP axes, which follow from the number of chips. These count devices, so they are not `tp_size`.
_AXES = [
    f"{network}_{axis}_parallelism"
    for network in ("ici", "dcn")
    for axis in ("tensor", "context", "sequence", "pipeline", "expert")
]


def _parameter(text: str) -> Mark | None:
    # A choice is printed as its value or, from the typed config on, as `QuantizationType.FP8`.
    match = re.search(r"Config param (\w+): (?:[A-Z]\w+\.)?([\w-]{1,40})\s*$", text)
    if match and match[1] in _WORDS:
        return Mark(None, {_WORDS[match[1]]: match[2].lower()})
    if match and match[1] in _AXES and match[2] != "1":
        return Mark(None, {f"settings.{match[1]}": match[2]})
    return None


def _settle(facts: Facts) -> Facts:
    scheme = facts.get("_quantization", "")
    quantized = quantized_dtype(scheme)
    # Several schemes have one dtype.
    return facts | {
        **{
            name: value
            for key, (changed, name, value) in _SWITCHES.items()
            if facts.get(f"_{key}") == changed
        },
        "dtype": quantized or facts.get("_dtype"),
        "settings.quantization": scheme if quantized not in (None, scheme) else None,
    }


def _first_step(text: str) -> Facts:
    match = re.search(f'"run_name": "({NAME})"', text)
    return {"run_name": match and match[1]}


def _field(printed: str, in_file: str, closed: str = ",") -> pl.Expr:
    return number(f'(?:{printed}|"{in_file}"): ', closed)


TRAINER = Trainer(
    name="maxtext",
    literals=(
        "completed step: ",
        '"perf/step_time_seconds"',
        *(f"Config param {name}: " for name in (*_SETTINGS, "run_name", "model_name", *_WORDS, *_AXES)),
        "Jax Version: ",
        "TFRT TPU",
        "Num_devices: ",
        "Elastic ",
        "Slice down event",
        "Scale up requested",
        " slices. Poll interval",
        "Sufficient slices active",
        "in-memory snapshot at step",
        "estoring checkpoint from",
        "restoring from this run's directory",
        "checkpoint at step",
        "checkpoint save for step",
    ),
    evidence=rf"{_STEP}|System Information: Jax Version: ",
    evidence_literals=("completed step: ", '"perf/step_time_seconds"', "Jax Version: "),
    step=_STEP,
    fields={
        "progress": _field("completed step", "step", "[,}]"),
        "logged_seconds": _field(", seconds", "perf/step_time_seconds", "[,}]"),
        "logged_tflops": _field("TFLOP/s(?:/device)?", "perf/per_device_tflops_per_sec", "[,}]"),
        "logged_device_rate": _field("Tokens/s/device", "perf/per_device_tokens_per_sec", "[,}]"),
        "logged_weights": _field("total_weights", "learning/total_weights", "[,}]"),
        "logged_loss": _field(", loss", "learning/loss", ""),
        "live_slices": number("live slice count: ", ","),
        # While the batch ramps up, the metrics file only lacks its rates.
        "is_warmup": TEXT.str.contains("[Rampup Batch Size Phase]", literal=True)
        | (TEXT.str.contains('"learning/total_weights"') & ~TEXT.str.contains('"perf/per_device_t')),
    },
    whole=r", loss: (?:-?\d+\.\d{3}|nan|inf)|\}\s*$",
    marks={
        **{rf"Config param {theirs}: (?P<{ours}>\d+)\s*$": None for theirs, ours in _SETTINGS.items()},
        rf"Config param run_name: (?P<run_name>{NAME})$": None,
        rf"Config param model_name: (?!default)(?P<model>{NAME})$": None,
        r"System Information: Jax Version: ": "start",
        r"TFRT (?P<gpu_model>TPU v\d\w?(?: lite)?|TPU7x)\s*$": None,
        r"Num_devices: (?P<num_gpus>\d+),": None,
        r"Elastic event detected|Slice down event detected": "slice_loss",
        r"Scale up requested": "scale_up_request",
        r"Elastic attempt (?!1\b)\d": "retry",
        r"Waiting for \d+ slices\. Poll interval": "slice_wait",
        r"Sufficient slices active: (?P<live_slices>\d+) ": "slices_ready",
        r"Saving in-memory snapshot at step (?P<step>\d+)": "snapshot",
        r"Restoring the in-memory snapshot at step (?P<step>\d+)": "restore",
        r"Restoring checkpoint from (?:\S*/(?P<step>\d+)\b)?": "restore",
        r"restoring from this run's directory (?:latest )?step (?P<step>\d+)": "restore",
        r"(?i:saved a checkpoint at|Started an asynchronous checkpoint save for) step (?P<step>\d+)": "checkpoint",
    },
    read_line=_parameter,
    settle=_settle,
    first_step_facts=_first_step,
    counts_devices=True,
    # The first step holds the compilation, and the second is timed before the device has done it.
    warmup_records=2,
    is_averaged=False,
)
