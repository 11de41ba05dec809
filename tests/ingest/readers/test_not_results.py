"""What lies in a training folder and is not ours is passed over by its name or its first bytes."""

import gzip
import json
import os

import polars as pl
import pytest

from ingest.files.raw_file import RawFile
from tests.support import one, run, write_rows
from warehouse.store import state

SAMPLES = [{"prompt": f"a secret {n}", "completion": "yes", "model": "m", "status": "ok"} for n in range(3)]
LINES = "".join(f"{json.dumps(each)}\n" for each in SAMPLES)
FILES = {
    "model-00001-of-00002.safetensors": ("weights", b"x"),
    "pytorch_model.bin": ("weights", b"x"),
    "checkpoint-5/optimizer.pt": ("optimizer states", b"x"),
    "tokenizer.json": ("tokenizer files", b"{"),
    "renamed.json": ("tokenizer files", b'{\n  "version": "1.0",\n  "added_tokens": ['),
    "train.jsonl": ("data sets", LINES.encode() * 20_000),
    "train.jsonl.gz": ("data sets", gzip.compress(LINES.encode())),
    "train.json": ("data sets", json.dumps(SAMPLES, indent=1).encode()),
    "train.csv": ("data sets", pl.DataFrame(SAMPLES).write_csv().encode()),
    "nano.log": (
        "logs of an unknown trainer",
        b"iter 1, loss 4.2, lr 9e-4\niter 2, loss 4.1, lr 9e-4\n" * 3,
    ),
    "steps.jsonl": ("logs of an unknown trainer", b'{"step": 1, "loss": 4.2, "throughput": 9}\n' * 3),
    "blob": ("files without results", bytes(range(256)) * 20_000),
}


@pytest.fixture
def tree(tmp_path):
    for name, (_, content) in FILES.items():
        (path := tmp_path / "in" / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content)
    pl.DataFrame(SAMPLES).write_parquet(tmp_path / "in/train.parquet")
    write_rows(tmp_path / "in/results.csv", [run(prompt="short")])
    return tmp_path / "in"


def test_each_is_skipped_as_its_kind_without_being_read_to_its_end(warehouse, tree, monkeypatch):
    furthest, bytes_at = [], RawFile.bytes_at
    monkeypatch.setattr(
        RawFile,
        "bytes_at",
        lambda *given: (
            furthest.append((min(sum(given[1:]), given[0].size), given[0].name)) or bytes_at(*given)
        ),
    )
    monkeypatch.setattr(state, "_SETTLED_NS", 0)
    result = warehouse.ingest(tree)
    kinds = {os.path.relpath(path, tree): kind for path, kind in result.skipped_kinds.items()}
    assert kinds == {name: kind for name, (kind, _) in FILES.items()} | {"train.parquet": "data sets"}
    assert (result.needs_attention, one(warehouse, "SELECT count(*) FROM runs")) == (False, 1)
    assert [name for end, name in furthest if end > 1 << 20] == []

    monkeypatch.setattr("warehouse.write.load.loading.load", None)
    assert warehouse.ingest().skipped_kinds == result.skipped_kinds


def test_they_are_counted_by_kind_and_listed_on_request(cli, tree):
    said = cli("ingest", tree).stderr
    assert "Skipped 13 files (data sets: 5, " in said
    assert ("nano.log" in said, "train.jsonl" in said, "--map" in said) == (True, False, False)
    assert "train.jsonl: it is a data set" in cli("ingest", "--verbose").stderr


def test_a_named_log_of_an_unknown_trainer_is_called_that(cli, tree):
    assert "a log of an unknown trainer" in cli("ingest", tree / "nano.log").stderr
