"""Synthetic lines in each trainer's format, and a warehouse of many small cases that is loaded once."""

import json
from datetime import datetime, timedelta
from functools import cached_property

from warehouse import Warehouse

START = datetime(2026, 3, 2, 10)
OOM = (
    "Traceback (most recent call last):\n"
    '  File "train.py", line 9, in <module>\n'
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n"
)


def at(seconds):
    return START + timedelta(seconds=seconds)


def megatron_header(gpus=8, batch=64):
    arguments = {"bf16": True, "global_batch_size": batch, "micro_batch_size": 2, "seq_length": 4096}
    arguments["tensor_model_parallel_size"] = 2
    listed = "".join(f"  {name} ........ {value}\n" for name, value in arguments.items())
    return f"using world size: {gpus}, data-parallel size: {gpus // 2}\n{listed}"


def megatron_step(step, seconds, loss=5.0, batch=64, clock=None):
    stamp = "" if clock is None else f" [{at(clock):%Y-%m-%d %H:%M:%S}]"
    losses = "" if loss is None else f" lm loss: {loss:.6E} |"
    return (
        f"{stamp} iteration {step:8}/    1000 | consumed samples: {step * batch:8} | "
        f"elapsed time per iteration (ms): {seconds * 1000:.1f} | global batch size: {batch:5} |"
        f"{losses} number of nan iterations:   {int(loss is None)} |\n"
    )


def megatron(seconds, n=6, first=1, clock=None, batch=64):
    """A first step of 30 s, then steps of `seconds`."""
    return "".join(
        megatron_step(
            first + i,
            seconds if i else 30,
            9 - (first + i) / 100,
            batch,
            None if clock is None else clock + i * seconds,
        )
        for i in range(n)
    )


def titan_step(step, clock, rate):
    return (
        f"[titan] {at(clock):%Y-%m-%d %H:%M:%S},000 - root - INFO - \x1b[31mstep: {step:2}  \x1b[32mloss:  8.1000  "
        f"\x1b[33mmemory: 30.50GiB(32.51%)  \x1b[34mtps: {rate:,}  \x1b[36mtflops: 360.00  \x1b[35mmfu: 36.00%\n"
    )


def absl(clock, text, start=START):
    return f"I{start + timedelta(seconds=clock):%m%d %H:%M:%S.%f} 1234 train.py:1] {text}\n"


def maxtext_step(step, seconds, rate, weights, slices=None):
    live = f"live slice count: {slices}, " if slices else ""
    return (
        f"completed step: {step}, seconds: {seconds:.3f}, {live}TFLOP/s/device: 100.000, "
        f"Tokens/s/device: {rate:.3f}, total_weights: {weights}, loss: 9.000"
    )


def hf_header(each=4, total=32, accumulation=2):
    return (
        f"***** Running training *****\n  Instantaneous batch size per device = {each}\n"
        f"  Total train batch size (w. parallel, distributed & accumulation) = {total:,}\n"
        f"  Gradient Accumulation steps = {accumulation}\n"
    )


def hf_steps(first_loss, n=4):
    return "".join(
        f"{ {'loss': first_loss - i / 8, 'grad_norm': 1.0, 'epoch': (i + 1) / 4} }\n" for i in range(n)
    )


def hf_summary(runtime, tokens=100_000, loss=1.5):
    return (
        f"{ {'train_runtime': runtime, 'train_loss': loss, 'epoch': 1.0, 'num_input_tokens_seen': tokens} }\n"
    )


def mlperf(system, minutes, status="success", benchmark="llama2_70b_lora"):
    def line(key, seconds, value=None, **metadata):
        record = {
            "time_ms": 1_780_000_000_000 + (3600 * minutes + seconds) * 1000,
            "key": key,
            "value": value,
        }
        return f":::MLLOG {json.dumps(record | {'metadata': metadata})}\n"

    return "".join(
        [
            line("init_start", 0),
            line("submission_benchmark", 0, benchmark),
            line("submission_platform", 0, system),
            line("global_batch_size", 0, 8),
            line("run_start", 50),
            line("tracked_stats", 55, {"throughput": 4.0}, step=16),
            "Training epoch 0, iteration 1/9 | global_step: 1 | train_step_timing in s: 2 | consumed_samples: 8\n",
            line("run_stop", 50 + minutes * 60, status=status) if status else "",
        ]
    )


def goodput(name, *records):
    """Records from (key, seconds) or (key, seconds, other fields). A number as the key is a step's start."""
    lines = []
    for key, seconds, *more in records:
        fields = {"step_count": key} if isinstance(key, int) else {}
        time = {"step_start_time" if fields else key: 1_780_000_000.0 + seconds}
        lines.append(json.dumps({"job_name": name, **fields, **time, **(more[0] if more else {})}) + "\n")
    return "".join(lines)


class Cases:
    """Files by name, ingested together. The runs of a case are those whose steps come from a path with its name."""

    def __init__(self, folder, files):
        for name, text in files.items():
            (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "in" / name).write_bytes(text.encode())
        self.load(folder / "warehouse", folder / "in")

    def load(self, root, *paths):
        self.warehouse = Warehouse(root)
        self.result = self.warehouse.ingest(*paths)

    @cached_property
    def _runs(self):
        sql = "FROM run_metrics JOIN (SELECT source_id, path FROM sources) USING (source_id) ORDER BY path, source_line"
        return self.warehouse.sql(sql).to_dicts()

    @cached_property
    def _steps(self):
        return self.warehouse.sql("FROM steps ORDER BY source_line, step").to_dicts()

    @cached_property
    def _events(self):
        return self.warehouse.sql("FROM events ORDER BY event_number").to_dicts()

    @cached_property
    def _goodput(self):
        return self.warehouse.sql("FROM goodput").to_dicts()

    def runs(self, name):
        return [run for run in self._runs if f"/{name}" in run["path"]]

    def run(self, name):
        (run,) = self.runs(name)
        return run

    def _of(self, rows, name):
        run_id = self.run(name)["run_id"]
        return [row for row in rows if row["run_id"] == run_id]

    def steps(self, name):
        return self._of(self._steps, name)

    def events(self, name):
        return [row["event"] for row in self._of(self._events, name)]

    def goodput(self, name):
        (row,) = self._of(self._goodput, name)
        return row

    def notes(self, name):
        return " ".join(note for file in self.result.files if f"/{name}" in file.path for note in file.notes)


class Folder(Cases):
    """Files that are already there."""

    def __init__(self, root, *paths):
        self.load(root, *paths)


def some(row, *names):
    return tuple(row[name] for name in names)
