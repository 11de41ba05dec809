"""torchtitan: `step: 10  loss: 10.4  memory: 30.89GiB(32.51%)  tps: 6,344`, where `tps` is per device."""

import math
import re

import polars as pl

from ingest.readers.training.trainer import Facts, Mark, Trainer, captured, number, whole_number
from ingest.vocabulary.precision import quantized_dtype

_STEP = r"step: *\d+ .*loss: .*memory: .*[tw]ps: +[\d,]+ .*mfu: "
_LOSS = number("loss: *", r"[\s\[]")
# Recipes and layers whose names leave out the format.
_SCHEMES = {"tensorwise": "fp8", "rowwise": "fp8", "rowwise_with_gw_hp": "fp8", "MX": "mxfp8"}


def _grouped(name: str) -> pl.Expr:
    digits = captured(rf"{name}: +([\d,.]+)").str.replace_all(",", "", literal=True)
    return digits.cast(pl.Float64, strict=False)


def _mesh(text: str) -> Mark | None:
    if match := re.search(r"Building \d-D device mesh with [\[(]([^])]*)[])], [\[(]([\d, ]{0,60})[])]", text):
        sizes = dict(zip(re.findall(r"\w+", match[1]), map(int, re.findall(r"\d+", match[2])), strict=False))
    elif "Building device mesh with parallelism: " in text:
        sizes = {name: int(size) for name, size in re.findall(r"(\w+)=(\d{1,9})", text)}
        if not {"dp_shard", "tp"} <= sizes.keys():
            return None
    else:
        return None
    # Experts are spread over GPUs that the other dimensions already count.
    gpus = math.prod(size for name, size in sizes.items() if name not in ("ep", "etp"))
    degrees = {f"{name}_size": sizes.get(name, 1) for name in ("tp", "pp", "cp")}
    # By default it shards over all the replicas. Copies of the shards make that HSDP, or DDP.
    copies = {"settings.dp_replicate": sizes["dp_replicate"]} if sizes.get("dp_replicate", 1) > 1 else {}
    return Mark("start", {"num_gpus": gpus, "ep_size": sizes.get("ep"), **degrees, **copies})


def _settle(facts: Facts) -> Facts:
    def samples(tokens: str) -> int | None:
        """From 0.4 on, batches are stated in tokens."""
        return (
            whole_number(int(facts[tokens]) / facts["seq_len"])
            if tokens in facts and facts.get("seq_len")
            else None
        )

    # The experts may be quantized apart from the other layers, which then name the run's dtype.
    scheme = facts.get("_recipe", "").lower() or facts.get("_layers") or facts.get("_experts") or ""
    recompute = facts.get("_recompute", "").lower().removesuffix("ac")
    local_batch = whole_number(facts.get("_local_batch")) or samples("_local_tokens")
    return facts | {
        "dtype": quantized_dtype(_SCHEMES.get(scheme, scheme)),
        # Only a whole header shows that nothing is quantized.
        "default_dtype": "bf16" if "model" in facts and "seq_len" in facts else None,
        "settings.fp8_recipe": scheme if scheme.startswith("rowwise") else None,
        "settings.gradient_checkpointing": "true" if recompute == "full" else recompute,
        "settings.torch_compile": "true" if "_compiles" in facts else None,
        "settings.offload_param": "cpu" if "_offloads" in facts else None,
        "settings.async_tp": "true" if "_is_async" in facts else None,
        "global_batch_size": facts.get("global_batch_size") or samples("_step_tokens"),
        # A pipeline cuts the local batch into smaller ones, and the log does not say how.
        "micro_batch_size": local_batch if facts.get("pp_size") == 1 else None,
    }


TRAINER = Trainer(
    name="torchtitan",
    literals=(
        *("mfu: ", "Starting job: ", "torchtitan version: ", "Building ", " total parameters", " capacity: "),
        *(
            "Trainer is initialized",
            "Training starts at step",
            "Training completed",
            "Loading the checkpoint",
        ),
        *(
            " training active",
            "Swapped to ",
            "Converted ",
            " activation checkpointing to ",
            "Compiling each ",
            "Applied CPU Offloading",
            "Async TP is enabled",
            "Async Tensor Parallelism",
        ),
    ),
    evidence=rf"{_STEP}|\[titan\] .* (?:Starting job: |device mesh with |Trainer is initialized)",
    evidence_literals=("mfu: ", "[titan] "),
    step=_STEP,
    fields={
        "progress": number("step: *"),
        # A pipeline stage without the loss prints -1.
        "logged_loss": pl.when(_LOSS != -1).then(_LOSS),
        "logged_memory_gib": number("memory: *", "GiB"),
        "logged_device_rate": _grouped("[tw]ps"),
        "logged_tflops": _grouped("tflops"),
        "logged_mfu_pct": number("mfu: *", "%"),
    },
    whole=r"mfu: (?:[\d.]+%|N/A)",
    marks={
        r"INFO - Starting job: ": "start",
        r"torchtitan version: (?!0\.0\.0 )(?P<framework_version>\d[\w.+]{0,40}) \(": None,
        r"[A-Z]{3,4} capacity: (?P<gpu_model>[\w.+/() -]{1,100}) with ": None,
        # 0.2.2 leaves out the space before `with`, and later releases the rest of the line.
        r"Building (?P<model>\w{1,30} \d[\w.-]{0,30}?)(?: ?with |\s*$)": None,
        r"Model (?P<model>\w{1,30} [\w.-]{1,40}) size: [\d,]+ total parameters": None,
        r"(?:Float8|MX) training active with recipe (?:\w+\.)?(?P<_recipe>\w{1,40})": None,
        r"(?P<_layers>Float8) .*training active": None,
        r"(?:Swapped|Converted Linear layers) to (?P<_layers>\w{1,20})Linear": None,
        r"Converted .* to use dynamic (?P<_experts>[\w ]{1,40}) quantization": None,
        r"Applied (?P<_recompute>\w{1,30}) activation checkpointing to": None,
        r"Applied CPU (?P<_offloads>Offloading)": None,
        r"(?P<_is_async>Async) (?:TP is enabled|Tensor Parallelism to)": None,
        r"(?P<_compiles>Compiling) each TransformerBlock": None,
        r"(?:Trainer is initialized|Training starts at step \d+,) with "
        r"(?:local batch size:? (?P<_local_batch>\d+)|(?P<_local_tokens>\d{1,15}) tokens per DP rank), "
        r"(?:global batch size (?P<global_batch_size>\d+), |(?P<_step_tokens>\d{1,15}) tokens per train step, )?"
        r"(?:gradient accumulation steps (?P<grad_accum>\d+), )?"
        r"(?:sequence length:?|maximum context length) (?P<seq_len>\d+),": "start",
        r"Loading the checkpoint (?:at step |from .*step-)(?P<step>\d+)": "restore",
        r"INFO - Training completed": "finish",
    },
    read_line=_mesh,
    settle=_settle,
)
