"""What `tunehouse run` costs a training run. Run: python -m benchmarks.recorder [SECONDS]

The synthetic run waits for each step, as for a GPU, and then prints. It runs alone into a file, buffered as Python does
by default, and at the same time under the recorder, so that a busy moment hits both alike.
"""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.timing import show

_STEPS = 1000
_TRAINING = f"""
import sys, time
seconds, lines = float(sys.argv[1]), int(sys.argv[2])
for step in range({_STEPS}):
    time.sleep(seconds / {_STEPS})
    print(f"step {{step}} | loss 1.9731 | lr 3.0e-04 | grad norm 0.41")
    for line in range(lines // {_STEPS} - 1):
        print(f"rank {{line % 8}}: bucket {{line}} of the gradients is reduced")
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    # Of the process itself, without its children.
    cpu_seconds: float
    peak_mb: float


def _cost(arguments: list[str], output: Path) -> Cost:
    start, peak, cpu = time.perf_counter(), 0, 0.0
    with (
        output.open("wb") as file,
        psutil.Popen(arguments, stdout=file, stderr=subprocess.DEVNULL) as process,
    ):
        # A process that has ended keeps its figures until it is waited for.
        while process.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        seconds, cpu = time.perf_counter() - start, sum(process.cpu_times()[:2])
    return Cost(seconds, cpu, peak / 1e6)


def main(seconds: float) -> None:
    print("| Work | Measured | Result | At most | |\n|---|---|---:|---:|---|")
    for lines in (_STEPS, 1_000_000):
        training = [sys.executable, "-c", _TRAINING, str(seconds), str(lines)]
        with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
            folder = Path(name)
            recorder = [sys.executable, "-m", "warehouse", "run", "--no-ingest", "--out", name, "--"]
            commands = (["env", "-u", "PYTHONUNBUFFERED", *training], recorder + training)
            alone, recorded = pool.map(_cost, commands, (folder / "alone", folder / "recorded"))
            with next(folder.glob("*/console.log")).open() as console:
                assert sum(1 for _ in console) == lines
        work, added = f"{lines:,} lines", recorded.seconds - alone.seconds
        show(
            f"{work}: time added",
            f"{added:.2f} s / {alone.seconds:.0f} s",
            100 * added / alone.seconds,
            1,
            "%",
        )
        own = recorded.cpu_seconds
        show(
            f"{work}: the recorder's CPU",
            f"{own:.2f} s / {alone.seconds:.0f} s",
            100 * own / alone.seconds,
            1,
            "%",
        )
        show(f"{work}: the recorder's memory", "", recorded.peak_mb, 100, "MB")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 300)
