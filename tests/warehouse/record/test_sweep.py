"""From a command to rows in the warehouse."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import FIXTURES, one
from tests.warehouse.record.nvml import Gpu, Nvml
from warehouse import Warehouse
from warehouse.record import results
from warehouse.record.facts.gpus.nvidia import Nvidia
from warehouse.store.lock import writer_lock

pytestmark = pytest.mark.slow
TRAIN = [sys.executable, "-S", "train.py"]
FACTS = {"model": "qwen2.5-3b", "seq_len": 2048, "grad_accum": 1}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.py").write_text((FIXTURES / "scripts/train.py").read_text())


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def test_the_facts_of_a_run(warehouse, monkeypatch, tmp_path):
    git("init", "-qb", "trunk")
    Path("notes.txt").write_text("old")
    git("add", ".")
    git("commit", "-qm", "Train")
    Path("notes.txt").write_text("new")
    (tmp_path / "site/torch-9.8.7.dist-info").mkdir(parents=True)
    (tmp_path / "site/torch-9.8.7.dist-info/METADATA").write_text("Name: torch\nVersion: 9.8.7\n")
    monkeypatch.setenv("SLURM_JOB_ID", "4711")
    monkeypatch.setenv("LOGNAME", "somebody")
    monkeypatch.setattr(Nvidia, "seconds", 0.1)
    gpus = [
        Gpu("GPU-a", watts=600, busy_pct=90),
        Gpu("GPU-b", watts=500, busy_pct=100),
        Gpu("GPU-c", watts=111),
    ]
    gpus[2].processes = {1: 70_000}

    def update():
        # `process_iter` passes over a process that ends meanwhile.
        found = [process.info for process in psutil.process_iter(["pid", "ppid", "cmdline"])]
        ours = [
            info["pid"] for info in found if info["ppid"] == os.getpid() and "sgd" in (info["cmdline"] or ())
        ]
        gpus[0].processes, gpus[1].processes = (dict.fromkeys(ours[:1], size) for size in (20_480, 30_720))

    Nvml(monkeypatch, gpus).update = update
    done = warehouse.run(
        ["env", "PYTHONPATH=site", *TRAIN, "--batch", "2", "--optim", "sgd"], set=FACTS | {"mbs": 2}
    )
    (run,) = warehouse.sql("FROM run_metrics").to_dicts()
    extra = (
        {entry["key"]: entry["value"] for entry in run["extra"]}
        if isinstance(run["extra"], list)
        else run["extra"]
    )
    expected = {
        **{
            "run_name": "train",
            "model": "qwen2.5-3b",
            "gpu_model": "H100-SXM",
            "num_gpus": 2,
            "num_nodes": 1,
        },
        **{"peak_memory_gib": 30, "gpu_power_avg_watts": 550, "gpu_compute_avg_pct": 95, "job_id": "4711"},
        **{"git_commit": git("rev-parse", "HEAD"), "git_branch": "trunk", "outcome": "ran", "doubt": None},
        "settings_json": '{"optimizer":"sgd"}',
    }
    assert {name: run[name] for name in expected} == expected
    assert run["tokens_per_second"] == pytest.approx(2 * 2 * 2048 / 0.21, rel=0.1)
    expected = {"owner": "somebody", "git_dirty": "true", "exit_status": "0", "torch_version": "9.8.7"}
    assert extra.items() >= (expected | {"driver_version": "570.86.15"}).items()
    assert (done.exit_status, done.folders) == (0, [Path("tunehouse-runs/train")])


def test_a_sweep_skips_what_cannot_fit_and_runs_only_what_is_missing(warehouse):
    def sweep(sizes, **options):
        command = [*TRAIN, "--batch", "{micro_batch_size}", "--steps", "6"]
        return warehouse.run(
            command, set=FACTS | {"num_gpus": 1}, vary={"micro_batch_size": sizes}, **options
        )

    done = sweep([8, 4, 2, 1], repeat=2)
    assert [(row["micro_batch_size"], row["outcome"], row["n_runs"]) for row in done.ranking] == [
        ("2", "ran", 2),
        ("1", "ran", 2),
        ("4", "out of memory", 1),
        ("8", "skipped", 0),
    ]
    assert (done.exit_status, done.winner) == (0, {"micro_batch_size": "2"})
    assert warehouse.sql(
        "SELECT run_name, outcome_reason, doubt FROM run_metrics ORDER BY measured_at"
    ).rows() == [
        ("train-1", None, None),
        ("train-2", None, None),
        ("train-4", "out of memory", None),
        ("train-1.2", None, None),
        ("train-2.2", None, None),
    ]
    assert sweep([1, 2, 4, 8], repeat=2, dry_run=True).commands == []
    assert [command[4] for command in sweep([1, 3, 4, 8], repeat=3, dry_run=True).commands] == [
        "3",
        "3",
        "1",
        "3",
    ]
    Path("train.py").write_text(Path("train.py").read_text() + "# changed\n")
    assert len(sweep([1, 2, 4, 8], dry_run=True).commands) == 4


def test_changed_code_is_no_repeat_of_its_commit(warehouse):
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Train")
    for text in ("pass", "pass ", "pass "):
        Path("train.py").write_text(text)
        warehouse.run(TRAIN, ingest=False)
    warehouse.ingest("tunehouse-runs")
    first, second, third = warehouse.sql("SELECT git_commit FROM runs ORDER BY measured_at")["git_commit"]
    assert first != second == third
    assert first.startswith(git("rev-parse", "HEAD") + "-dirty.")


def test_a_failure_is_named_and_tried_again(cli, warehouse):
    arguments = ["run", "--no-ingest", "--vary", "steps=4,many", "--", *TRAIN, "--steps", "{steps}"]
    result = cli(*arguments)
    assert (result.exit_code, warehouse.path.exists()) == (3, False)
    assert "Failed: steps=many: exit status 2.\nFastest: steps=4." in result.stdout
    assert cli("run", "--dry-run", *arguments[1:]).stdout == f"{' '.join(TRAIN)} --steps many\n"


def test_stopping_on_purpose_is_no_interruption(warehouse):
    endless = [*TRAIN, "--steps", "100000"]
    statuses = [
        warehouse.run(endless, name="steady", until_steady=True, max_seconds=90, ingest=False).exit_status,
        warehouse.run(endless, name="limited", max_seconds=2, ingest=False).exit_status,
        warehouse.run(["sleep", "100"], name="silent", max_seconds=0.1, ingest=False).exit_status,
    ]
    warehouse.ingest("tunehouse-runs")
    runs = "SELECT outcome_reason, doubt, extra['stopped_by'] FROM run_metrics ORDER BY measured_at"
    assert statuses == [0, 0, 124]
    assert warehouse.sql(runs).rows() == [
        (None, None, "--until-steady"),
        (None, None, "--max-seconds"),
        ("it was stopped before its first logged step", None, "--max-seconds"),
    ]
    assert one(warehouse, "SELECT step_seconds FROM runs WHERE run_name = 'steady'") == pytest.approx(
        0.13, rel=0.05
    )


def test_the_tasks_of_srun_are_one_run_and_go_through_a_sweep_together(warehouse):
    """Only the second node runs out of memory, and the first fails for want of it."""
    Path("node.sh").write_text(
        f"if [ $1 -gt 2 ] && [ $SLURM_PROCID = 0 ]; then exit 1; fi; exec {' '.join(TRAIN)} --batch $1"
    )
    step = {
        "SLURM_JOB_ID": "77",
        "SLURM_STEP_ID": "0",
        "SLURM_STEP_NUM_TASKS": "2",
        "SLURM_STEP_NUM_NODES": "2",
    }
    command = [
        sys.executable,
        "-m",
        "warehouse",
        "run",
        "--no-ingest",
        "--vary",
        "mbs=1,4,8",
        "sh",
        "node.sh",
        "{mbs}",
    ]
    tasks = [subprocess.Popen(command, env=os.environ | step | {"SLURM_PROCID": task}) for task in "01"]
    assert [task.wait(120) for task in tasks] == [0, 0]
    warehouse.ingest("tunehouse-runs")
    assert warehouse.sql(
        "SELECT run_name, job_id, num_nodes, failure_reason, n_steps FROM runs ORDER BY 1"
    ).rows() == [
        ("node-1-77.0", "77", 2, None, 7),
        ("node-4-77.0", "77", 2, "out of memory", None),
    ]


def test_a_locked_warehouse_loses_nothing(warehouse, load, monkeypatch):
    load([{"model": "m", "tokens_per_second": 1}])
    monkeypatch.setattr(results, "_LOCK_SECONDS", 0.1)
    told = []
    with writer_lock(warehouse.path, None):
        done = Warehouse(warehouse.path, notify=told.append).run(["true"])
    assert (done.exit_status, done.is_ingested) == (0, False)
    assert told[-1].endswith("tunehouse ingest tunehouse-runs/true")


def test_the_folder_of_a_recorder_that_died_with_its_machine_loads(warehouse):
    warehouse.run([*TRAIN, "--steps", "5"], ingest=False)
    path = Path("tunehouse-runs/train/run.json")
    record = json.loads(path.read_text()) | dict.fromkeys(("ending", "exit_status", "wall_seconds"))
    path.write_text(json.dumps(record | {"process": 5_000_001}))
    with open("tunehouse-runs/train/console.log", "a") as console:
        console.write("2026-01-")
    assert not warehouse.ingest("tunehouse-runs").needs_attention
    assert one(warehouse, "SELECT run_name, is_valid, n_steps FROM runs") == ("train", True, 4)


def test_the_trainers_folder_joins_its_run_though_each_variant_overwrites_it(warehouse):
    Path("trainer.py").write_text("""
import json, os, sys, time
rank = int(sys.argv[3])
history = [{"loss": 3 - step / rank, "step": step, "epoch": step / 8} for step in range(1, 9)]
for row in history:
    time.sleep(0.05)
    print(row)
os.makedirs(sys.argv[2], exist_ok=True)
os.chdir(sys.argv[2])
with open("trainer_state.json", "w") as state, open("adapter_config.json", "w") as adapter:
    json.dump({"global_step": 8, "max_steps": 8, "train_batch_size": 4, "log_history": history}, state)
    json.dump({"peft_type": "LORA", "r": rank, "base_model_name_or_path": "Qwen/Qwen2.5-7B"}, adapter)
""")
    command = [sys.executable, "trainer.py", "--output_dir", "saved/it"]
    warehouse.run([*command, "16"])
    run = "SELECT run_name, model, method, n_steps FROM runs"
    assert one(warehouse, run) == ("trainer", "qwen2.5-7b", "lora", 7)
    warehouse.run([*command, "{size}"], vary={"size": [32, 64]})
    runs = warehouse.sql("SELECT settings['size'], settings['r'], model FROM runs ORDER BY 2").rows()
    assert runs == [(None, "16", "qwen2.5-7b"), ("32", "32", "qwen2.5-7b"), ("64", "64", "qwen2.5-7b")]
