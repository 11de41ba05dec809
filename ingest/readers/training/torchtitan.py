"""torchtitan: `step: 10  loss: 10.4  memory: 30.89GiB(32.51%)  tps: 6,344`, where `tps` is per device."""

import math
import re

import polars as pl

from ingest.readers.training.trainer import NAME, TEXT, Mark, Trainer, number

_STEP = r"step: *\d+ .*loss: .*memory: .*[tw]ps: [\d,]+ .*mfu: "
_LOSS = number("loss: *", r"[\s\[]")


def _mesh(text: str) -> Mark | None:
    if match := re.search(r"Building \d-D device mesh with \[([^]]*)\], \[([\d, ]{1,60})\]", text):
        sizes = dict(zip(re.findall(r"\w+", match[1]), map(int, re.findall(r"\d+", match[2])), strict=False))
    elif "Building device mesh with parallelism: " in text:
        sizes = {name: int(size) for name, size in re.findall(r"(\w+)=(\d{1,9})", text)}
    else:
        return None
    # Experts are spread over GPUs that the other dimensions already count.
    gpus = math.prod(size for name, size in sizes.items() if name not in ("ep", "etp"))
    degrees = {f"{name}_size": sizes.get(name, 1) for name in ("tp", "pp", "cp")}
    return Mark(None, {"num_gpus": gpus, "ep_size": sizes.get("ep"), **degrees}) if sizes else None


TRAINER = Trainer(
    name="torchtitan",
    literals=(
        "mfu: ",
        "Starting job: ",
        "Building ",
        " capacity: ",
        "Trainer is initialized",
        "Training starts at step",
        "Training completed",
        "Loading the checkpoint",
        "Float8 ",
    ),
    evidence=rf"{_STEP}|\[titan\] .* Starting job: ",
    evidence_literals=("mfu: ", "[titan] "),
    step=_STEP,
    fields={
        "progress": number("step: *"),
        # A pipeline stage without the loss prints -1.
        "logged_loss": pl.when(_LOSS != -1).then(_LOSS),
        "logged_memory_gib": number("memory: *", "GiB"),
        "logged_device_rate": TEXT.str.extract(r"[tw]ps: ([\d,]+)")
        .str.replace_all(",", "", literal=True)
        .cast(pl.Float64, strict=False),
        "logged_tflops": TEXT.str.extract(r"tflops: ([\d,.]+)")
        .str.replace_all(",", "", literal=True)
        .cast(pl.Float64, strict=False),
        "logged_mfu_pct": number("mfu: *", "%"),
    },
    whole=r"mfu: (?:[\d.]+%|N/A)",
    marks={
        r"INFO - Starting job: ": "start",
        rf"CUDA capacity: (?P<gpu_model>{NAME}) with ": None,
        r"Building (?P<model>\w{1,30} \d[\w.-]{0,30}) with ": None,
        r"(?P<dtype>Float8) .*training active": None,
        r"(?:Trainer is initialized|Training starts at step \d+,) with "
        r"local batch size \d+, global batch size (?P<global_batch_size>\d+), "
        r"(?:gradient accumulation steps (?P<grad_accum>\d+), )?sequence length (?P<seq_len>\d+),": "start",
        r"Loading the checkpoint (?:at step |from .*step-)(?P<step>\d+)": "restore",
        r"INFO - Training completed": "finish",
    },
    read_line=_mesh,
)
