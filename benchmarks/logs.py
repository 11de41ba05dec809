"""A synthetic trainer log of any size: Megatron-LM under `srun --label`, among the usual other output."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

GPUS, SEQ_LEN, GLOBAL_BATCH = 64, 8192, 128
STEP_SECONDS = 2.0
_CHECKPOINT_EVERY = 500
_ARGUMENTS = {
    "bf16": True,
    "context_parallel_size": 1,
    "global_batch_size": GLOBAL_BATCH,
    "micro_batch_size": 1,
    "pipeline_model_parallel_size": 2,
    "seq_length": SEQ_LEN,
    "tensor_model_parallel_size": 4,
    "world_size": GPUS,
}


def _header() -> Iterator[str]:
    for rank in range(GPUS):
        yield f"{rank:2}: node{rank // 8}:41:41 [{rank % 8}] NCCL INFO Connected all rings\n"
    yield f" 0: using world size: {GPUS}, data-parallel size: 8, tensor-model-parallel size: 4\n"
    for name, value in _ARGUMENTS.items():
        yield f" 0:   {name} {'.' * (48 - len(name))} {value}\n"


def _steps(chance: random.Random) -> Iterator[str]:
    clock, step = datetime(2026, 1, 5, 8), 0
    while True:
        step += 1
        seconds = 45.0 if step == 1 else chance.gauss(STEP_SECONDS, 0.02) + 9 * (chance.random() < 0.001)
        clock += timedelta(seconds=seconds)
        yield (
            f"63:  [{clock.isoformat(' ', 'seconds')}] iteration {step:8}/ 9000000 | "
            f"consumed samples: {step * GLOBAL_BATCH:12} | elapsed time per iteration (ms): {seconds * 1000:.1f} | "
            f"throughput per GPU (TFLOP/s/GPU): {840 / seconds:.1f} | learning rate: 3.000000E-04 | "
            f"global batch size: {GLOBAL_BATCH:5} | lm loss: {2 + 9 / step**0.3 + chance.random() / 10:.6E} | "
            f"loss scale: 1.0 | grad norm: {chance.random():.3f} | number of skipped iterations:   0 | "
            "number of nan iterations:   0 |\n"
        )
        if step % 4 == 0:
            yield (
                f"{step % GPUS:2}: /opt/venv/lib/python3.12/site-packages/torch/distributed/c10d_logger.py:79: "
                "FutureWarning: this function is private, and will be deprecated.\n"
            )
        if step % _CHECKPOINT_EVERY == 0:
            clock += timedelta(seconds=20)
            yield f" 0:   successfully saved checkpoint from iteration {step:7} to /checkpoints/run\n"


def write_log(path: Path, size_bytes: int, seed: int = 0) -> None:
    """Write whole lines until the file has the size. Nine tenths of it are steps, which is the hard case."""
    with path.open("w", encoding="ascii", newline="\n") as file:
        written = file.write("".join(_header()))
        for line in _steps(random.Random(seed)):
            if written >= size_bytes:
                return
            written += file.write(line)
