"""A long log is read in blocks, and by the shapes of its lines. That gives what reading it whole does."""

import gzip

import polars as pl
import pytest

from benchmarks import logs
from ingest.files import document
from ingest.files.discover import Input
from ingest.options import Options
from ingest.pipeline import Pipeline
from ingest.readers.training.console import shapes
from ingest.records import Batch
from tests.support import FIXTURES

NAMES = [
    "maxtext_ramp",
    "torchtitan_0.4_two_runs",
    "nemo_automodel",
    "nanotron",
    "deepspeed",
    "hf_tp2",
    "ms_swift",
]


def read(path):
    """Its records and its readings, without what depends on the file's name."""
    file = document.Document(Input(str(path), str(path), True), Options())
    batches = [event for event in Pipeline({}).read([("id", file)]) if isinstance(event, Batch)]
    return [
        pl.concat(batch.rows for batch in batches if batch.table == table).drop(
            "row_key", "path_key", strict=False
        )
        for table in ("log_records", "trainer_logs")
    ]


def read_both_ways(text, folder):
    (folder / "a.log").write_bytes(text)
    # A packed file is taken for a long one.
    (folder / "a.log.gz").write_bytes(gzip.compress(text, 1))
    return read(folder / "a.log"), read(folder / "a.log.gz")


def test_blocks_of_steps(tmp_path, monkeypatch):
    logs.write_log(tmp_path / "big.log", 300_000)
    text = (tmp_path / "big.log").read_bytes()
    monkeypatch.setattr(document, "BLOCK_BYTES", 70_000)
    monkeypatch.setattr(shapes, "_MOST_SHAPES", 2)
    whole, pieces = read_both_ways(text, tmp_path)
    assert [frame.rows() for frame in pieces] == [frame.rows() for frame in whole]
    steps = pieces[0].filter(record_kind="step")
    assert steps.height == text.count(b"consumed samples")
    assert steps["logged_seconds"].median() == pytest.approx(logs.STEP_SECONDS, rel=0.01)


@pytest.mark.parametrize("name", NAMES)
def test_shapes_of_each_trainer(name, tmp_path, monkeypatch):
    monkeypatch.setattr(shapes, "_MOST_SHAPES", 2)
    whole, shaped = read_both_ways((FIXTURES / f"cases/logs/{name}.log").read_bytes(), tmp_path)
    assert [frame.rows() for frame in shaped] == [frame.rows() for frame in whole]
