"""The process that `progress` starts. It reads a console with the readers that an ingest uses."""

import json
import os
import select
import sys
import time
from contextlib import closing, suppress
from dataclasses import asdict
from typing import Any

import polars as pl

from ingest.errors import SourceError
from ingest.files.discover import Input
from ingest.files.document import Document
from ingest.options import NO_OPTIONS
from ingest.pipeline import Pipeline
from ingest.readers.training.trainers.failures import ending_of
from ingest.records import Batch, conform
from warehouse.record.progress import Progress
from warehouse.record.steadiness import is_steady

_TAIL_BYTES = 1 << 17
# It rests for this many times as long as it has read.
_REST = 50


def _read(path: str) -> tuple[list[dict[str, Any]], pl.DataFrame]:
    """The runs in a console, and all their steps."""
    frames = {table: [conform(pl.DataFrame(), table)] for table in ("trainer_logs", "log_records")}
    with (
        suppress(OSError, SourceError),
        closing(Document(Input(path, path, named=True), NO_OPTIONS)) as document,
    ):
        for event in Pipeline({}).read([("console", document)]):
            if isinstance(event, Batch) and event.table in frames:
                frames[event.table].append(conform(event.rows, event.table))
    steps = pl.concat(frames["log_records"]).filter(record_kind="step")
    return pl.concat(frames["trainer_logs"]).to_dicts(), steps


def has_steady_rate(path: str) -> bool:
    runs, steps = _read(path)
    if not runs:
        return False
    run = max(reversed(runs), key=lambda run: run["n_timed_records"] or 0)
    steps = steps.filter(pl.col("block_key").is_in([int(key) for key in run["block_keys"].split()]))
    n_steps, seconds = pl.col("steps_since").fill_null(1), pl.col("seconds_since")
    own_seconds = pl.col("logged_seconds") * n_steps
    timed = steps.filter(
        pl.col("attempt") == pl.col("attempt").max(),
        pl.col("step_place") > (run["warmup_records"] or 0),
        ~pl.col("is_warmup").fill_null(False),
    ).select(
        n_steps,
        seconds=pl.coalesce(seconds, own_seconds)
        if run["logs_totals"]
        else pl.coalesce(own_seconds, seconds),
        work=pl.when((pl.col("tokens_since") > 0).all(ignore_nulls=False))
        .then("tokens_since")
        .otherwise(n_steps),
    )
    counts, times, work = (column.to_list() for column in timed.drop_nulls())
    return is_steady(times, work, sum(counts), bool(run["logs_totals"]))


def progress(path: str) -> Progress:
    runs, steps = _read(path)
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
        lines = file.read().decode(errors="replace").splitlines()
    ending = next((run["log_ending"] for run in reversed(runs) if run["log_form"] == "console"), None)
    return Progress(steps.height > 0, ending, *ending_of("\n".join(line.partition(" ")[2] for line in lines)))


def _wait_until_steady(path: str) -> bool:
    """False if the recorder has gone, which closes our input."""
    rest, size = 1.0, 0
    while not select.select([sys.stdin], [], [], rest)[0]:
        if os.path.exists(path) and os.path.getsize(path) > size:
            size, start = os.path.getsize(path), time.process_time()
            if has_steady_rate(path):
                return True
            rest = max(1.0, _REST * (time.process_time() - start))
    return False


if __name__ == "__main__":
    if sys.argv[1] == "once":
        print(json.dumps(asdict(progress(sys.argv[2]))))
    else:
        sys.exit(not _wait_until_steady(sys.argv[2]))
