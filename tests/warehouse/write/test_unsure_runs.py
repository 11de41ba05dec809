"""Files that are easily taken for two runs, or for one. Where they cannot decide, the run says so."""

import os

import pytest

from tests.ingest.readers.run_folder.folders import (
    adapter,
    arguments,
    bar,
    config,
    console,
    folder,
    state,
    write,
)
from tests.ingest.readers.run_folder.tracker_files import event_file
from tests.ingest.readers.training.writers import Folder, hf_header, hf_steps, megatron, megatron_header
from tests.support import FIXTURES

pytestmark = pytest.mark.slow
CRASH = 'Traceback (most recent call last):\n  File "trainer.py", line 9, in _inner_training_loop\nRuntimeError: NCCL\n'
THEN = 1_750_000_000


def paced(loss, seconds, last, total=4000):
    """A console with a bar that is drawn at every step, and a loss at every tenth."""
    lines = (
        bar(step, int(step * seconds), total)
        + f"\r  \r{{'loss': {loss}, 'epoch': {step / total}}}\n" * (step % 10 == 0)
        for step in range(1, last + 1)
    )
    return "".join(lines) + "\n"


def node(launch, letter, seconds, gpus):
    header = megatron_header(gpus) if gpus else ""
    return {
        f"{launch}_{letter * 8}/attempt_0/{rank}/stdout.log": header
        + megatron(seconds + (2 * ord(letter) + rank) / 1e4)
        for rank in range(2)
    }


def sessions(place, loss):
    """The first crashes before it logs a step."""
    scalars = {"train/loss": loss, "train/epoch": 1, "train/learning_rate": 1}
    steps = [
        (THEN + 1000.0 + 5 * step, step, scalars | {"train/loss": loss - step / 100})
        for step in (10, 20, 30, 40)
    ]
    return {
        f"{place}/out/first.log": hf_header(2, 8 * len(place), 4) + CRASH,
        f"{place}/out/runs/events.out.tfevents.1.host": event_file(THEN + 1000.0, steps),
        f"{place}/out/trainer_state.json": state(40, 200 + loss, loss),
    }


def header_of_events():
    """An event file, up to its first step."""
    (path,) = (FIXTURES / "cases/no_flags/wandb_gpu_beside_crashed_events").rglob("events.out.*")
    data, end = path.read_bytes(), 0
    while (
        end < len(data)
        and b"train/" not in data[: (after := end + 16 + int.from_bytes(data[end : end + 8], "little"))]
    ):
        end = after
    return data[:end]


FILES = {
    "unflushed/out/runs/events.out.tfevents.1.host": header_of_events(),
    "unflushed/out/checkpoint-40/trainer_state.json": state(40, loss=9.1),
    "unflushed/notes.log": console(280.5, 9.1),
    **{f"chain/logs/{first}.log": megatron_header() + megatron(2.1, 12, first) for first in (1, 11, 21)},
    "chain/logs/other.log": megatron_header(16) + megatron(2.11, 12),
    "rotated/train.log.1": megatron_header() + megatron(2.2, 10),
    "rotated/train.log": megatron(2.2, 10, 11),
    "by_bar/a.log": hf_header() + console(loss=4.1, last=25) + CRASH,
    "by_bar/b.log": hf_header() + console(160.5, 4.1, first=21),
    "in_folder/out/checkpoint-10/trainer_state.json": state(10, loss=4.2),
    "in_folder/out/train.log": hf_header() + console(loss=4.2, last=15) + CRASH,
    "in_folder/logs/again.log": hf_header() + console(170.5, 4.2, first=11),
    "no_headers/a.log": megatron(2.25, 10),
    "no_headers/b.log": megatron(2.25, 10, 11),
    "gap/a.log": megatron_header() + megatron(2.3, 10),
    "gap/b.log": megatron_header() + megatron(2.3, 10, 50),
    "of_two/a.log": megatron_header() + megatron(2.41, 12),
    "of_two/b.log": megatron_header() + megatron(2.42, 12),
    "of_two/later.log": megatron_header() + megatron(2.43, 12, 11),
    **{f"tie/{name}/checkpoint-10/trainer_state.json": state(10, loss=5.1) for name in "xy"},
    "tie/job.log": console(loss=5.1, last=15),
    "copy/train.log": paced(6.1, 3.3, 3500),
    "copy/elsewhere/early.log": paced(6.1, 3.3, 147),
    "repeat/a.log": paced(6.2, 3.3, 90),
    "repeat/b.log": paced(6.2, 3.4, 47),
    "no_times/a.log": hf_header() + hf_steps(6.3),
    "no_times/b.log": hf_header() + hf_steps(6.3, 2),
    "killed/train.log": paced(6.4, 3.3, 47),
    **node("nodes/job", "a", 1.1, 4),
    **node("nodes/job", "b", 1.1, 4),
    **node("launches/job", "a", 1.2, 2),
    **node("launches/job", "b", 1.2, 2),
    **node("uncounted/job", "a", 1.3, None),
    **node("uncounted/job", "b", 1.3, None),
    **sessions("early_checkpoint", 7.1),
    "early_checkpoint/out/checkpoint-5/trainer_state.json": state(5),
    **sessions("no_checkpoint", 7.2),
    **{
        name: content for name, content in folder("stale/out", 301.5, 8.1).items() if "20/adapter" not in name
    },
    **{f"stale/out/{place}config.json": config() for place in ("", "checkpoint-20/")},
    **folder("merged/out", 302.5, 8.2),
    "merged/out/config.json": config(),
    "either/out/trainer_state.json": state(40, 303.5, 8.3),
    "either/out/training_args.bin": arguments("either/out"),
    "either/out/adapter_config.json": adapter(),
    "either/out/config.json": config(),
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("unsure")
    tree = write(root / "in", FILES)
    for path in tree.rglob("*"):
        os.utime(path, (THEN + 2000,) * 2)
    os.utime(tree / "early_checkpoint/out/checkpoint-5/trainer_state.json", (THEN,) * 2)
    cases = Folder(root / "warehouse", tree)
    write(tree, {"killed/train.log": paced(6.4, 2.2, 90)})
    cases.warehouse.ingest()
    return cases


def doubted(runs):
    return [run for run in runs if " may be " in (run["problem"] or "")]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        *(
            ("chain/", 2),
            ("rotated/", 1),
            ("by_bar/", 1),
            ("unflushed/", 1),
            ("in_folder/", 1),
            ("gap/", 2),
            ("copy/", 1),
            ("repeat/", 2),
            ("killed/", 2),
        ),
        *(("nodes/", 1), ("launches/", 2), ("early_checkpoint/", 1), ("stale/", 1), ("merged/", 1)),
    ],
)
def test_the_files_decide(cases, name, count):
    assert (len(cases.runs(name)), doubted(cases.runs(name))) == (count, [])


def test_a_run_in_several_logs_has_the_steps_and_the_end_of_all(cases):
    (run,) = (run for run in cases.runs("chain/") if run["num_gpus"] == 8)
    sql = "SELECT max(attempt), max(step), count(*) FILTER (is_lost) FROM steps WHERE run_id = ?"
    assert cases.warehouse.sql(sql, [run["run_id"]]).rows() == [(3, 32, 4)]
    assert cases.run("by_bar/")["outcome"] == cases.run("early_checkpoint/")["outcome"] == "ran"


def test_a_killed_run_that_is_overwritten_keeps_its_own_rate(cases):
    assert sorted(round(run["step_seconds"], 1) for run in cases.runs("killed/")) == [2.2, 3.3]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("of_two/", "later.log"),
        ("tie/", "job.log"),
        ("no_times/", "b.log"),
        ("no_headers/", "b.log"),
        ("uncounted/", "stdout.log"),
        ("no_checkpoint/", "first.log"),
    ],
)
def test_a_doubt_names_the_other_runs_and_the_command(cases, name, file):
    (run,) = doubted(cases.runs(name))
    assert run["path"].endswith(file)
    assert f"tunehouse exclude {run['run_id']} --reason" in run["problem"]
    others = [other["run_id"] for other in cases.runs(name) if other is not run]
    assert others and all(other in run["problem"] for other in others)


def test_a_runs_checkpoints_tell_whether_an_adapter_is_its_own(cases):
    assert [cases.run(name)["method"] for name in ("stale/", "merged/")] == ["full", "lora"]
    run = cases.run("either/")
    cases.warehouse.remove(run["problem"].partition("tunehouse remove ")[2].partition(";")[0])
    sql = "SELECT method, problem FROM runs WHERE run_id = ?"
    assert cases.warehouse.sql(sql, [run["run_id"]]).rows() == [("full", None)]
