"""MLflow's SQLite store, `mlflow.db`, with all its runs."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.errors import SourceError, UnrecognisedError
from ingest.files.document import Document
from ingest.readers.run_folder.trackers.gpu_samples import GpuSample, gpu_facts
from ingest.readers.run_folder.trackers.tracked import (
    STAGE,
    Point,
    history_of,
    plain_name,
    tracked,
    tracked_runs,
    unknown,
)
from ingest.readers.training.statements.statement import Statement
from ingest.records import Note, Piece, Reader

if TYPE_CHECKING:
    import sqlite3

ENDINGS = {"FINISHED": "finish", "FAILED": "crash", "KILLED": "interrupt"}
GIT_TAGS = {"mlflow.source.git.commit": "git_commit", "mlflow.source.git.branch": "git_branch"}
_GPU_METRICS = {
    "utilization_percentage": ("gpu_compute_avg_pct", 1),
    "power_usage_watts": ("gpu_power_avg_watts", 1),
    "memory_usage_percentage": ("gpu_memory_peak_pct", 1),
    "memory_usage_megabytes": ("peak_memory_gib", 1e6 / 2**30),
    "memory_usage_gigabytes": ("peak_memory_gib", 1e9 / 2**30),  # On AMD's GPUs.
}
_GPU_METRIC = re.compile(rf"system/([\w.-]{{1,64}}/)?gpu_(\d+)_({'|'.join(_GPU_METRICS)})")


def gpu_sample(point: Point) -> GpuSample | None:
    if not (match := _GPU_METRIC.fullmatch(point.name)):
        return None
    column, scale = _GPU_METRICS[match[3]]
    return GpuSample(point.wall_time, (match[1] or "") + match[2], column, point.value * scale)


def stage(run: str, lifecycle_stage: object) -> Statement:
    """It stands apart from the run's records, so that each version of the store says it anew."""
    return Statement(STAGE, {"tracker_id": run, "is_deleted": lifecycle_stage == "deleted"}, is_run=False)


def _statements(database: "sqlite3.Connection", has_tags: bool) -> Iterator[Statement]:
    runs = "SELECT run_uuid, status, start_time, lifecycle_stage FROM runs ORDER BY 3, 1"
    metrics = """
        SELECT timestamp / 1000.0, step, key, iif(is_nan, 'nan', value) FROM metrics
        WHERE run_uuid = ? ORDER BY timestamp, step, key"""
    for run, status, started, lifecycle_stage in database.execute(runs).fetchall():
        config = dict(database.execute("SELECT key, value FROM params WHERE run_uuid = ?", [run]))
        points = [
            Point(time, step, plain_name(name), float(value))
            for time, step, name, value in database.execute(metrics, [run])
        ]
        history = history_of(point for point in points if not point.name.startswith("system/"))
        # MLflow's own name is left out: it is drawn with the run's seed, so a whole sweep may have one.
        facts = {"tracker_id": run} | gpu_facts(filter(None, map(gpu_sample, points)), history)
        tags = database.execute("SELECT key, value FROM tags WHERE run_uuid = ?", [run]) if has_tags else ()
        facts |= {GIT_TAGS[key]: value for key, value in tags if key in GIT_TAGS}
        place = {"ending": ENDINGS.get(status), "started_at": started and started / 1000}
        if statement := tracked("mlflow", config, history, facts, **place):
            yield from (statement, stage(run, lifecycle_stage))


def _read(document: Document) -> Iterator[Piece]:
    import sqlite3

    path = Path(document.source.local_path).absolute()
    # `immutable` takes no lock that would hold up a training run, but misses rows that are only in a journal.
    is_open = any(os.path.exists(f"{path}-{journal}") for journal in ("wal", "journal"))
    try:
        with closing(
            sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={not is_open:d}", uri=True)
        ) as database:
            tables = {
                name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            }
            if not tables >= {"experiments", "runs", "params", "metrics"}:
                raise UnrecognisedError("it is a SQLite database, but not one of MLflow.")
            statements = list(_statements(database, "tags" in tables))
    except sqlite3.Error as error:
        raise SourceError(
            f"SQLite cannot read it ({error}). If it is being written, ingest it again; if it is packed, unpack it."
        ) from None
    if not statements:
        raise unknown()
    if is_open:
        # What is in the journal may change while the file's own bytes stay the same.
        yield Note("", is_provisional=True)
    yield from tracked_runs(document, statements)


READER = Reader("mlflow", lambda document: document.start.startswith(b"SQLite format 3\0"), _read)
