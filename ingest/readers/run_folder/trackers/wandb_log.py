"""W&B's `run-ID.wandb`, which holds all of a run, online or offline: `Record` messages in a LevelDB log."""

import json
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Any

from ingest.files.document import Document
from ingest.readers.run_folder.trackers.gpu_samples import GpuSample, gpu_facts
from ingest.readers.run_folder.trackers.protobuf_schema import message_class
from ingest.readers.run_folder.trackers.tracked import (
    SUMMARY,
    TRAINER_ARGUMENT,
    is_carried,
    plain_name,
    tracked,
    tracked_runs,
    unknown,
)
from ingest.readers.training.lookups import Record, as_number
from ingest.readers.training.statements.statement import Statement
from ingest.readers.training.trainer import Facts
from ingest.readers.training.trainers.failures import ending_of
from ingest.records import Note, Piece, Reader

# From wandb_internal.proto of wandb 0.32.
_SCHEMA = {
    "Record": {
        "history": (2, "Items"),
        "summary": (3, "Items"),
        "output": (4, "Output"),
        "config": (5, "Items"),
        "stats": (7, "Stats"),
        "output_raw": (13, "Output"),
        "run": (17, "Run"),
        "exit": (18, "Exit"),
        "environment": (26, "Environment"),
    },
    "Items": {"item": (1, "Item[]")},
    "Item": {
        "key": (1, "string"),
        "nested_key": (2, "string[]"),
        "integer": (5, "sint64"),
        "number": (6, "double"),
        "value_json": (16, "bytes"),
    },
    "Output": {"line": (3, "bytes")},
    "Stats": {"timestamp": (2, "Time"), "item": (3, "Item[]")},
    "Time": {"seconds": (1, "int64"), "nanos": (2, "int32")},
    "Run": {
        "run_id": (1, "string"),
        "config": (4, "Items"),
        "name": (8, "string"),
        "start_time": (17, "Time"),
        "git": (21, "Git"),
    },
    "Git": {"commit": (2, "string")},
    "Exit": {"exit_code": (1, "int32"), "not_complete": (3, "bool")},
    "Environment": {"gpu_type": (18, "string"), "gpu_count": (19, "uint32")},
}
MAGIC = b":W&B\xe1\xbe\x00"
BLOCK_BYTES = 32768
HEAD = struct.Struct("<IHB")
WHOLE, FIRST, MIDDLE, LAST = 1, 2, 3, 4
_GPU_METRICS = {
    "gpu": ("gpu_compute_avg_pct", 1),
    "powerWatts": ("gpu_power_avg_watts", 1),
    "memoryAllocated": ("gpu_memory_peak_pct", 1),
    "memoryAllocatedBytes": ("peak_memory_gib", 2**-30),
}
_GPU_METRIC = re.compile(rf"gpu\.(process\.)?(\d+)\.({'|'.join(_GPU_METRICS)})")
_NESTED = [[name] for name in SUMMARY]
_EXITS = {0: "finish", 255: "interrupt"}
_CONSOLE_BYTES = 16384


@cache
def _record_class() -> Any:
    return message_class(_SCHEMA, "Record")


def records(file: IO[bytes]) -> Iterator[bytes | None]:
    """Ends with None if the file is damaged. A last record that is cut is still being written."""
    file.seek(0)
    at, parts = len(MAGIC), b""
    while block := file.read(BLOCK_BYTES):
        while at + HEAD.size <= len(block):
            expected, length, kind = HEAD.unpack_from(block, at)
            data = block[at + HEAD.size : (at := at + HEAD.size + length)]
            if kind == 0 or (len(data) < length and len(block) < BLOCK_BYTES):
                break
            if zlib.crc32(bytes([kind]) + data) != expected:
                yield None
                return
            parts = data if kind in (WHOLE, FIRST) else parts + data
            if kind in (WHOLE, LAST):
                yield parts
        at = 0


def _values(items: Iterable[Any]) -> dict[str, Any]:
    values = {}
    for item in items:
        try:
            value = json.loads(item.value_json) if item.value_json else item.number or item.integer
        except ValueError:
            continue
        values[str(item.key or ".".join(map(str, item.nested_key)))] = value
    return values


def history_row(values: Record) -> dict[str, Any]:
    """A row of W&B's history or its summary, with its step and time where every tracker has them."""
    numbers = ((plain_name(name), as_number(value)) for name, value in values.items())
    row = {name: value for name, value in numbers if value is not None}
    # `_step` counts the calls of `log`, unless the trainer sets it.
    step = row.get("global_step", row.get("step", None if "epoch" in row else row.get("_step")))
    return row | {"step": step, "wall_time": row.get("_timestamp")}


def summary_row(values: Record) -> dict[str, Any]:
    """A summary holds the last value of each name, from different moments. A finished run's is no step."""
    row = history_row(values)
    has_ended = any(name in row for name in SUMMARY[1:])
    return {
        name: value for name, value in row.items() if is_carried(name) or (name == "loss" and not has_ended)
    }


@dataclass
class _Training:
    """A notebook keeps one W&B run open while it trains again and again."""

    config: dict[str, Any]
    started_at: float | None
    history: list[Record] = field(default_factory=list)
    # Trainer sends its closing metrics to W&B's summary, and not to its history.
    summary: dict[str, Any] = field(default_factory=dict)
    console: bytes = b""

    def records(self) -> list[Record]:
        if "train_loss" not in self.summary:
            return self.history
        last = {name: value for row in self.history[-1:] for name, value in row.items() if is_carried(name)}
        return [*self.history, last | self.summary]


@dataclass
class _Run:
    facts: Facts = field(default_factory=dict)
    trainings: list[_Training] = field(default_factory=lambda: [_Training({}, None)])
    samples: list[GpuSample] = field(default_factory=list)
    ending: str | None = None

    def take(self, record: Any) -> None:
        training = self.trainings[-1]
        if record.HasField("history"):
            training.history.append(history_row(_values(record.history.item)))
        elif record.HasField("summary"):
            own = (
                item for item in record.summary.item if item.key in SUMMARY or item.nested_key[:1] in _NESTED
            )
            training.summary |= _values(own)
        elif line := record.output_raw.line or record.output.line:
            training.console = (training.console + line)[-_CONSOLE_BYTES:]
        elif record.HasField("stats"):
            for name, value in _values(item for item in record.stats.item if item.key[:4] == "gpu.").items():
                if (match := _GPU_METRIC.fullmatch(name)) and (number := as_number(value)) is not None:
                    column, scale = _GPU_METRICS[match[3]]
                    time = record.stats.timestamp.seconds
                    self.samples.append(GpuSample(time, match[2], column, number * scale, bool(match[1])))
        elif record.HasField("config"):
            update = _values(record.config.item)
            if TRAINER_ARGUMENT in update and TRAINER_ARGUMENT in training.config and training.history:
                self.trainings.append(_Training(update, None))
            else:
                training.config |= update
        elif record.HasField("run"):
            run = record.run
            training.config = _values(run.config.item) | training.config
            training.started_at = training.started_at or run.start_time.seconds + run.start_time.nanos / 1e9
            self.facts |= {"tracker_id": run.run_id, "run_name": run.name}
            self.facts["git_commit"] = run.git.commit or self.facts.get("git_commit")
        elif record.environment.gpu_count:
            self.facts |= {
                "gpu_model": record.environment.gpu_type,
                "node_gpus": record.environment.gpu_count,
            }
        elif record.HasField("exit") and not record.exit.not_complete:
            self.ending = _EXITS.get(record.exit.exit_code, "crash")

    def statements(self) -> Iterator[Statement | None]:
        for number, training in enumerate(self.trainings, 1):
            facts, ending = self.facts | gpu_facts(self.samples, training.history), self.ending
            if number < len(self.trainings):
                # The files beside this one describe the last training, which therefore keeps the id.
                facts["tracker_id"], ending = f"{facts.get('tracker_id')}-{number}", "interrupt"
            shown, reason = ending_of(training.console.decode(errors="replace"))
            if ending and shown and "train_loss" not in training.summary:
                ending, facts["failure_reason"] = shown, reason
            elif ending == "finish" and TRAINER_ARGUMENT in training.config:
                # Unlike MLflow, W&B sees a crash. Without a summary, this is a notebook's cell that was stopped.
                ending = "interrupt"
            place = {"ending": ending, "started_at": training.started_at or None}
            yield tracked("wandb", training.config, training.records(), facts, **place)


def _read(document: Document) -> Iterator[Piece]:
    run, parse = _Run(), _record_class().FromString
    with document.binary() as file:
        for record in records(file):
            if record is None:
                yield Note(
                    f"It is damaged before byte {file.tell():,}; the rest was not read. Copy it again.", True
                )
            else:
                run.take(parse(record))
    if not (statements := list(filter(None, run.statements()))):
        raise unknown()
    yield from tracked_runs(document, statements)


READER = Reader("wandb", lambda document: document.start.startswith(MAGIC), _read)
