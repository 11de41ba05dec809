"""Synthetic records of trackers: GPUs, other trainers, damage. Real ones are in test_real_sweeps.py."""

import json
import re
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from tests.ingest.readers.run_folder.tracker_files import event_file, field, items, wandb_log
from tests.ingest.readers.training.expected import assert_has
from tests.support import FIXTURES
from warehouse import Warehouse

START = 1_750_000_000
GIB = 2**30


def arguments(model, batch=4):
    return {"_name_or_path": model, "per_device_train_batch_size": batch, "gradient_accumulation_steps": 2}


def opening(run_id, config):
    return [
        field(17, field(1, run_id), field(17, field(1, START - zlib.crc32(run_id.encode()) % 10**6))),
        field(5, items(1, config)),
    ]


def history(seconds, start=START, steps=(10, 20, 30, 40)):
    rows = (
        {"train/loss": 2 - step / 100, "train/global_step": step, "_timestamp": start + 50 + seconds * step}
        for step in steps
    )
    return [field(2, items(1, row)) for row in rows]


def summary(runtime, samples_per_second):
    closing = {"train_runtime": runtime, "train_loss": 1.7, "train_steps_per_second": round(40 / runtime, 3)}
    return field(3, items(1, closing | {"train_samples_per_second": samples_per_second}))


def readings(time, *cards, **more):
    names = ("gpu", "powerWatts", "memoryAllocatedBytes")
    values = {
        f"gpu.{n}.{name}": value
        for n, card in enumerate(cards)
        for name, value in zip(names, card, strict=True)
    }
    return field(7, field(2, field(1, START + time)), items(3, values | more))


def console(text):
    return field(13, field(3, text))


def leaving(code):
    return field(18, field(1, code))


IDLE = (0, 60, 0)
ON_GPUS = [
    *opening("gpus", arguments("acme/on-gpus")),
    field(26, field(18, "NVIDIA A100-SXM4-80GB"), field(19, 4)),
    readings(5, (0, 70, GIB), (0, 70, GIB), IDLE, IDLE),  # It is still loading the model.
    console("x" * 70_000),  # Longer than two blocks.
    readings(80, (90, 300, 50 * GIB), (80, 320, 60 * GIB), IDLE, IDLE),
    readings(100, (90, 340, 50 * GIB), (100, 360, 61 * GIB), IDLE, IDLE),
    *history(2),
    summary(130, 4.923),  # 40 steps of 16 samples.
    leaving(0),
]


def on_a_shared_host(name, seconds, more):
    """A run on one GPU, beside a job that fills the other."""
    samples = readings(100, (90, 300, 20 * GIB), (99, 690, 78 * GIB), **more)
    return [
        *opening(name, arguments(f"acme/{name}")),
        samples,
        *history(seconds),
        summary(40 * seconds, 8 / seconds),
        leaving(0),
    ]


ONLINE = "wandb/run-20250615_150640-online/files"
EXPORT = """\
"Name","State","Created","Runtime","ID","GPU Type","GPU Count","_name_or_path","per_device_train_batch_size",\
"gradient_accumulation_steps","max_seq_length","learning_rate","bf16","train/global_step","train/loss","train_runtime",\
"train_samples_per_second","train_steps_per_second","train_loss"
"a","finished","2025-06-15T10:00:00.000Z","999","e1","NVIDIA L40S","1","acme/exported","4","2","512","0.0001",\
"true","100","1.1","200","4","0.5","1.3"
"b","crashed","2025-06-15T11:00:00.000Z","60","e2","NVIDIA L40S","1","acme/exported-crash","8","2","512","0.0001",\
"true","","","","","",""
"c","running","2025-06-15T12:00:00.000Z","60","e3","NVIDIA L40S","1","acme/exported-going","2","2","512","0.0001",\
"true","10","1.9","","","",""
"online","finished","2025-06-15T15:06:40.000Z","140","online","Tesla T4","1","acme/online","4","2","","","","40","1.5",\
"80","4","0.5","1.7"
"""
ONLINE_FILES = {
    "config.yaml": "_wandb:\n  value: {}\n"
    + "".join(f"{key}:\n  value: {value}\n" for key, value in arguments("acme/online").items()),
    "wandb-metadata.json": json.dumps({"gpu": "Tesla T4", "gpu_count": 1, "email": "someone@example.com"}),
    "wandb-summary.json": json.dumps(
        {
            "train/global_step": 40,
            "train/loss": 1.5,
            "_runtime": 140,
            "_timestamp": START + 140,
            "train_runtime": 80,
            "train_loss": 1.7,
        }
        | {"train_samples_per_second": 4, "train_steps_per_second": 0.5}
    ),
}
TORCHTUNE = {
    "checkpointer": {"checkpoint_dir": "/tmp/tuned-7b/original/"},
    "model": {"_component_": "torchtune.models.llama3.qlora_llama3_8b", "lora_rank": 8},
    "metric_logger": {},
    "dataset": {"_component_": "torchtune.datasets.alpaca_dataset"},
    "batch_size": 2,
}
FILES = {
    "gpus.wandb": wandb_log(ON_GPUS),
    "memory.wandb": wandb_log(
        [
            *opening("memory", arguments("acme/too-large")),
            console("Traceback (most recent call last):\n"),
            console("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n"),
            leaving(1),
        ]
    ),
    "notebook.wandb": wandb_log(
        [
            *opening("notebook", arguments("acme/first-cell")),
            *history(3),
            field(5, items(1, arguments("acme/second-cell", batch=8))),
            *history(5, START + 1000),
        ]
    ),
    "growing.wandb": wandb_log([*opening("growing", arguments("acme/growing")), *history(7)])[:-20],
    "torchtune.wandb": wandb_log(
        opening("tune", TORCHTUNE)
        + [
            field(2, items(1, {"global_step": step, "loss": 2, "tokens_per_second_per_gpu": rate}))
            for step, rate in enumerate((100, 900, 1000, 1100), 1)
        ]
    ),
    "own-loop.wandb": wandb_log(
        [
            *opening("own", {"lr": 1}),
            field(2, items(1, {"train/loss": 1, "epoch": 1, "_step": 1})),
            leaving(0),
        ]
    ),
    "own-loop/events.out.tfevents.1.host": event_file(1.0, [(2.0, 1, {"Loss/train": 1})]),
    "tensors/events.out.tfevents.1.host": event_file(
        START + 86400.0,
        [
            (START + 86400 + 11.0 * n, n, {"train/loss": 1, "train/epoch": n, "train/learning_rate": 1})
            for n in (1, 2, 3)
        ],
    ),
    # It lies beside the online run, and has the same config but for the model.
    "wandb/run-20250615_150000-before/run-before.wandb": wandb_log(
        [*opening("before", arguments("acme/before")), *history(9, START - 500), leaving(0)]
    ),
    "wandb_export.csv": EXPORT.encode(),
    # As a spreadsheet saves it again.
    "resaved.csv": b"Runtime;Name;bf16;per_device_train_batch_size;train_runtime;train_samples_per_second;train_loss;"
    b"_name_or_path\r\n999;a;TRUE;4;200,5;4,25;1,3;acme/resaved\r\n",
    "shared.wandb": wandb_log(on_a_shared_host("shared", 3, {})),
    "tied.wandb": wandb_log(on_a_shared_host("tied", 4, {"gpu.process.0.gpu": 90})),
    "stopped.wandb": wandb_log(
        [*opening("stopped", arguments("acme/stopped") | {"max_steps": 100}), *history(6), leaving(255)]
    ),
    **{f"{ONLINE}/{name}": text.encode() for name, text in ONLINE_FILES.items()},
    **{f"wandb/latest-run/files/{name}": text.encode() for name, text in ONLINE_FILES.items()},
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trackers")
    for name, content in FILES.items():
        # Records that lie together and do not contradict each other are taken for one run.
        path = folder / name.partition("/")[0] / "project/records" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    warehouse = Warehouse(tmp_path_factory.mktemp("warehouse"))
    return warehouse.ingest(folder), warehouse.sql("FROM runs").to_dicts()


EXPECTED = {
    "acme/on-gpus": {
        **{"gpu_model": "A100-SXM-80GB", "num_gpus": 2, "step_seconds": 2, "samples_per_second": 8},
        **{"gpu_power_avg_watts": 330, "gpu_compute_avg_pct": 90, "peak_memory_gib": 61},
    },
    "acme/too-large": {"is_valid": False, "failure_reason": "out of memory"},
    "acme/first-cell": {"step_seconds": 3, "micro_batch_size": 4, "is_valid": True},
    "acme/second-cell": {"step_seconds": 5, "micro_batch_size": 8, "is_valid": True},
    "acme/before": {"step_seconds": 9, "is_valid": True},
    "acme/growing": {
        **{"step_seconds": 7, "is_valid": True},
        "problem": "it has no end after step 30, so it was killed or is still running",
    },
    "acme/stopped": {"step_seconds": 6, "is_valid": True, "problem": "it was interrupted at step 40 of 100"},
    "acme/shared": {
        **{"num_gpus": 1, "peak_memory_gib": None, "gpu_power_avg_watts": None},
        "problem": "2 GPUs of its host were at work, and no file says which are its own",
    },
    "acme/tied": {"num_gpus": 1, "peak_memory_gib": 20, "gpu_power_avg_watts": 300, "problem": None},
    "acme/resaved": {"run_name": "a", "dtype": "bf16", "runtime_seconds": 200.5, "samples_per_second": 4.25},
    "acme/online": {"gpu_model": "T4", "num_gpus": 1, "samples_per_second": 4, "runtime_seconds": 80},
    "acme/exported": {
        "gpu_model": "L40S",
        "seq_len": 512,
        "dtype": "bf16",
        "step_seconds": 2,
        "run_name": "a",
    },
    "acme/exported-crash": {"is_valid": False, "micro_batch_size": 8},
    "acme/exported-going": {"is_valid": True, "step_seconds": None},
    "tuned-7b": {"framework": "torchtune", "method": "qlora", "tokens_per_second_per_gpu": 1000},
    None: {"step_seconds": 11, "is_valid": True},
}


@pytest.mark.parametrize("model", EXPECTED)
def test_each_record_is_one_run(loaded, model):
    (run,) = (run for run in loaded[1] if run["model"] == model)
    assert_has(run, EXPECTED[model])
    assert "example.com" not in str(run)


def test_the_record_of_an_unknown_loop_is_skipped(loaded):
    result, runs = loaded
    assert len(runs) == len(EXPECTED) and not result.failed
    assert sum("no training metrics of a known trainer" in why for why in result.skipped.values()) == 2


@pytest.mark.slow
def test_a_config_alone_is_no_run_and_is_reported(warehouse, tmp_path):
    (tmp_path / "run.wandb").write_bytes(wandb_log(opening("e3", arguments("acme/exported-going"))))
    (tmp_path / "early.csv").write_text("Name,State,ID,per_device_train_batch_size\nb,running,e2,8\n")
    files = warehouse.ingest(tmp_path / "run.wandb", tmp_path / "early.csv").files
    assert ["neither a metric nor a known end: 1." in " ".join(file.notes) for file in files] == [True, True]
    assert warehouse.sql("FROM runs").is_empty()
    (tmp_path / "later.csv").write_text(EXPORT)
    warehouse.ingest(tmp_path / "later.csv")
    assert sorted(warehouse.sql("FROM runs")["run_name"]) == ["a", "b", "c", "online"]


@pytest.mark.slow
def test_damage_ends_the_reading_and_is_reported(warehouse, tmp_path):
    (real,) = (FIXTURES / "sweeps/trl/outputs/full/runs").glob("*/*")
    events, log = bytearray(real.read_bytes()), bytearray(wandb_log(ON_GPUS))
    events[-600] ^= 1
    log[-60] ^= 1
    (tmp_path / real.name).write_bytes(events)
    (tmp_path / "run.wandb").write_bytes(log)
    (tmp_path / "cut.db").write_bytes((FIXTURES / "sweeps/trl/mlflow.db").read_bytes()[:9000])
    result = warehouse.ingest(tmp_path / real.name, tmp_path / "run.wandb", tmp_path / "cut.db")
    assert ["damaged" in file.problems[0] for file in result.files] == [True, True]
    assert "SQLite cannot read it" in result.failed[str(tmp_path / "cut.db")]
    assert sorted(warehouse.sql("SELECT round(step_seconds) AS s FROM runs")["s"]) == [1, 2]


@pytest.mark.slow
def test_mlflow_is_read_while_it_is_open_and_is_left_unchanged(warehouse, tmp_path):
    database = shutil.copy(FIXTURES / "sweeps/trl/mlflow.db", tmp_path / "a store?.db")
    writer = sqlite3.connect(database, isolation_level=None)
    writer.execute("PRAGMA journal_mode = wal")
    run, start = writer.execute("SELECT run_uuid, start_time FROM runs ORDER BY start_time").fetchone()
    writer.execute("UPDATE runs SET lifecycle_stage = 'deleted' WHERE run_uuid <> ?", [run])
    cards = {"0_utilization_percentage": 0, "0_power_usage_watts": 50, "1_utilization_percentage": 95}
    cards |= {"1_power_usage_watts": 400, "1_memory_usage_megabytes": 20 * GIB / 1e6}
    for name, value in cards.items():
        row = [f"system/gpu_{name}", value, start + 15_000, run]
        writer.execute("INSERT INTO metrics (key, value, timestamp, run_uuid) VALUES (?, ?, ?, ?)", row)
    before = database.read_bytes()
    warehouse.ingest(database)
    assert database.read_bytes() == before
    assert warehouse.sql("SELECT gpu_power_avg_watts, peak_memory_gib FROM runs").rows() == [(400, 20)]
    writer.close()


@pytest.mark.slow
def test_a_run_that_is_deleted_in_mlflow_goes_and_one_that_is_restored_comes_back(warehouse, tmp_path):
    folder = tmp_path / "in"
    shutil.copytree(FIXTURES / "cases/no_flags/mlruns_rocm_crash", folder / "files")
    shutil.copytree(FIXTURES / "cases/no_flags/eval_time_in_rate", folder / "database")
    (meta,) = folder.rglob("meta.yaml")

    def runs_after(stage, is_trashed=False):
        meta.write_text(re.sub("active|deleted", "active" if is_trashed else stage, meta.read_text()))
        if is_trashed:
            shutil.move(folder / "files/mlruns/0", folder / "files/mlruns/.trash/0")
        with closing(sqlite3.connect(folder / "database/mlflow.db")) as database, database:
            database.execute("UPDATE runs SET lifecycle_stage = ?", [stage])
        warehouse.ingest(folder)
        return warehouse.sql("SELECT run_id FROM runs UNION SELECT run_id FROM events ORDER BY 1").rows()

    before = runs_after("active")
    assert len(before) == 2
    assert runs_after("deleted") == []
    assert runs_after("active") == before
    assert runs_after("deleted", is_trashed=True) == []
