"""The commit and branch of a run, from each tracker that records them."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.ingest.readers.run_folder.tracker_files import field, items, wandb_log
from tests.support import FIXTURES

COMMIT = "0f9e8d7c6b5a49382716f5e4d3c2b1a098765432"
TAGS = {"mlflow.source.git.commit": COMMIT, "mlflow.source.git.branch": "main"}
RESULT = {"train_runtime": 100.0, "train_loss": 1.5, "train_samples_per_second": 8.0}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.slow
def test_each_tracker_gives_what_it_records(warehouse, tmp_path):
    folder = tmp_path / "trackers"
    mlruns = {f"tags/{key}": value for key, value in TAGS.items()} | {
        "meta.yaml": "status: 3\nstart_time: 1750000000000\n",
        "params/_name_or_path": "mlruns",
        "params/per_device_train_batch_size": "4",
    }
    write(folder / "a/mlruns/1" / ("a" * 32), mlruns)
    online = {
        "wandb-summary.json": json.dumps(RESULT),
        "wandb-metadata.json": json.dumps({"git": {"remote": "https://example.org/x.git", "commit": COMMIT}}),
        "config.yaml": "_wandb: {}\n_name_or_path: {value: online}\nper_device_train_batch_size: {value: 2}",
    }
    write(folder / "b/wandb/run-20260101_000000-abc/files", online)
    header = "Name,State,Commit,_name_or_path,per_device_train_batch_size,train_runtime"
    write(folder, {"c/export.csv": f"{header}\nx,finished,{COMMIT},export,1,50\n", "d/notes.md": ""})
    records = [
        field(17, field(1, "id"), field(21, field(2, COMMIT))),
        field(5, items(1, {"_name_or_path": "offline", "per_device_train_batch_size": 8})),
        field(3, items(1, RESULT | {"train_runtime": 70.0})),
    ]
    (folder / "d/run-id.wandb").write_bytes(wandb_log(records))
    with (
        closing(sqlite3.connect(shutil.copy(FIXTURES / "sweeps/trl/mlflow.db", folder))) as database,
        database,
    ):
        database.executemany(
            "INSERT INTO tags (key, value, run_uuid) SELECT ?, ?, run_uuid FROM runs", TAGS.items()
        )
    warehouse.ingest(folder)
    found = warehouse.sql("SELECT git_commit, git_branch, count(*) FROM runs GROUP BY ALL ORDER BY ALL")
    assert found.rows() == [(COMMIT, "main", 8), (COMMIT, None, 3)]
