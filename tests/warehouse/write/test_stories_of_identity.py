"""What users do to folders of real runs between two ingests. Each story has a folder in one tree."""

import json
import os
import shutil
import time

import pytest

from tests.ingest.readers.run_folder.folders import arguments, console, folder, state, write
from tests.ingest.readers.training.writers import OOM, megatron, megatron_header
from tests.support import FIXTURES
from warehouse import Warehouse

pytestmark = pytest.mark.slow
SWEEPS = FIXTURES / "sweeps"
TABLE = 'model,gpu,num_gpus,seq_len,batch_size,tokens_per_second\nm,H100,8,4096,8,"40,960"\nm,H100,{},4096,8,"{}"\n'
SWEEP = "run_name,output_dir,model,gpu,train_runtime,train_samples_per_second\n"


def train(place, name, runtime):
    """A real run's folder, with a runtime that tells it from those of the other stories."""
    shutil.copytree(SWEEPS / "defaults/outputs" / name, place, dirs_exist_ok=True, copy_function=shutil.copy)
    for path in (place / f"{stem}.json" for stem in ("trainer_state", "train_results", "all_results")):
        saved = json.loads(path.read_text())
        summary = saved["log_history"][-1] if "log_history" in saved else saved
        rates = {
            "train_samples_per_second": round(120 / runtime, 3),
            "train_steps_per_second": round(30 / runtime, 3),
        }
        summary.update(rates, train_runtime=runtime)
        path.write_text(json.dumps(saved))


def copied(here):
    train(here / "out", "trl-full", 31.1)
    yield
    shutil.copytree(here / "out", here / "out.bak")


def renamed_and_reused(here):
    train(here / "out", "trl-full", 32.2)
    yield
    (here / "out").rename(here / "out.old")
    train(here / "out", "trl-lora", 33.3)


def rerun(here):
    train(here / "out", "trl-full", 34.4)
    yield
    shutil.rmtree(here / "out")
    train(here / "out", "trl-full", 35.5)


def full_over_lora(here):
    train(here / "out", "trl-lora", 36.6)
    for path in (here / "out").iterdir():
        os.utime(path, (time.time() - 2 * 86400,) * 2)
    yield
    train(here / "out", "trl-full", 37.7)


def moved_in_progress(here):
    shutil.copytree(SWEEPS / "trl/outputs/lora/checkpoint-10", here / "tmp/checkpoint-10")
    yield
    shutil.rmtree(here / "tmp")
    shutil.copytree(
        SWEEPS / "trl/outputs/lora", here / "final", ignore=shutil.ignore_patterns("checkpoint-[12]0")
    )


def overwritten_with_an_option(here):
    write(here, {"r.csv": TABLE.format(4, "20,480"), "tunehouse.toml": 'decimal = ","'})
    yield
    write(here, {"r.csv": TABLE.format(2, "10,240"), "tunehouse.toml": 'decimal = "."'})


def renamed_and_written_anew_with_an_option(here):
    write(
        here,
        {"r.csv": TABLE.format(4, "20,480").replace("\nm,", "\nrotated,"), "tunehouse.toml": 'decimal = ","'},
    )
    yield
    with (here / "r.csv").rename(here / "old.csv").open("a") as file:
        file.write("rotated,H100,1,4096,8,7\n")
    write(here, {"r.csv": "model,tokens_per_second\nrotated,9\n", "tunehouse.toml": 'decimal = "."'})


def renamed_and_grown_with_an_option(here):
    write(here, {"r.csv": "model,tokens_per_second\ngrown,1\n"})
    yield
    (here / "r.csv").unlink()
    write(
        here,
        {"s.csv": "model,tokens_per_second\ngrown,1\ngrown,2\n", "tunehouse.toml": '[set]\ndtype = "fp8"'},
    )


def row_of_a_sweep(here):
    rows = "a,outputs/first,tiny,B200,38.81,3.092\nother,outputs/other,tiny,B200,38.81,3.1\n"
    write(here, {"results.csv": SWEEP + rows})
    yield
    train(here / "outputs/first", "trl-full", 38.8123)


def edited_config(here):
    settings = (
        "model_name_or_path: {}\nstage: sft\ndo_train: true\nfinetuning_type: full\noutput_dir: edited\n"
    )
    write(
        here, {"edited/trainer_state.json": state(40, 410.5, 9.0), "train.yaml": settings.format("org/first")}
    )
    yield
    write(here, {"train.yaml": settings.format("org/second")})


def layouts(here):
    launch, header = "torchrun/none_ab12cd34/attempt_0", megatron_header()
    crash = f'Traceback (most recent call last):\n  File "train.py", line 1\n{OOM}'
    files = {f"{launch}/{rank}/stdout.log": header + megatron(2.01 + rank / 1000) for rank in range(3)}
    files |= {
        f"oom/77_x9y8z7w6/attempt_0/{rank}/stderr.log": header + megatron(3.1 + rank, 3) + crash
        for rank in range(2)
    }
    files |= {f"named/train.rank{rank}.log": console(420.5 + rank / 10, 11.0) for rank in range(2)}
    files |= {f"lora/rank{rank}.log": console(430.5 + rank / 100, 12.0) for rank in (8, 16)}
    files |= {"early/out/checkpoint-10/trainer_state.json": state(10, loss=13.0)}
    files |= {"early/out/checkpoint-10/training_args.bin": arguments("out", seed=13)}
    files |= {
        f"nodes/job_{node * 8}/attempt_0/0/stdout.log": header + megatron(1.6 + ord(node) / 1e3, clock=0)
        for node in "ab"
    }
    write(here, files)
    shutil.copytree(here / "early/out", here / "early/backup")
    yield
    write(here / "early", folder("out", 440.5, 13.0, seed=13))


def models_by_case(here):
    write(here, {"r.csv": "model,tokens_per_second\nacme-7b,1\nacme-7B,2\nAcme-7B,3\n"})
    yield


STORIES = (
    *(copied, renamed_and_reused, rerun, full_over_lora, moved_in_progress, overwritten_with_an_option),
    *(
        renamed_and_written_anew_with_an_option,
        renamed_and_grown_with_an_option,
        row_of_a_sweep,
        edited_config,
        layouts,
        models_by_case,
    ),
)


class Tree:
    def __init__(self, root):
        self.root, self.warehouse, fresh = (
            root / "tree",
            Warehouse(root / "warehouse"),
            Warehouse(root / "fresh"),
        )
        stories = [story(self.root / story.__name__) for story in STORIES]
        for story in stories:
            next(story)
        self.warehouse.ingest(self.root)
        self.before = self.read(self.warehouse)
        excluded = self.runs("renamed_and_reused", "run_id", rows=self.before)
        excluded += [
            run_id
            for name, run_id in self.runs("row_of_a_sweep", "run_name run_id", self.before)
            if name == "a"
        ]
        self.warehouse.exclude(*excluded, reason="a bad node")
        for story in stories:
            next(story, None)
        self.warehouse.ingest()
        fresh.ingest(self.root)
        self.after, self.fresh = self.read(self.warehouse), self.read(fresh)

    def read(self, warehouse):
        sql = "SELECT run.*, settings['r'] AS r, path FROM run_metrics AS run JOIN sources USING (source_id)"
        return warehouse.sql(f"{sql} ORDER BY runtime_seconds, tokens_per_second").to_dicts()

    def runs(self, story, columns, rows=None):
        own = [row for row in rows or self.after if row["path"].startswith(f"{self.root / story}/")]
        values = [tuple(row[name] for name in columns.split()) for row in own]
        return values if " " in columns else [value for (value,) in values]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return Tree(tmp_path_factory.mktemp("stories"))


@pytest.mark.parametrize(
    ("story", "columns", "expected"),
    [
        ("copied", "run_name", ["out"]),
        (
            "renamed_and_reused",
            "run_name method r is_excluded",
            [("out.old", "full", None, True), ("out", "lora", "4", False)],
        ),
        (
            "rerun",
            "runtime_seconds method micro_batch_size seq_len",
            [(34.4, "full", 2, 64), (35.5, "full", 2, 64)],
        ),
        ("full_over_lora", "runtime_seconds method r", [(36.6, "lora", "4"), (37.7, "full", None)]),
        ("moved_in_progress", "run_name outcome", [("final", "ran")]),
        ("overwritten_with_an_option", "num_gpus tokens_per_second", [(4, 20.48), (2, 10240), (8, 40960)]),
        ("renamed_and_written_anew_with_an_option", "tokens_per_second", [7, 9, 20480, 40960]),
        ("renamed_and_grown_with_an_option", "dtype", ["fp8", "fp8"]),
        ("row_of_a_sweep", "gpu_model method is_excluded", [("B200", None, False), ("B200", "full", True)]),
        ("edited_config", "model", ["org/first"]),
        ("layouts/torchrun", "outcome", ["ran"]),
        ("layouts/nodes", "outcome", ["ran"]),
        ("layouts/oom", "outcome_reason", ["out of memory"]),
        ("layouts/named", "step_seconds", [5]),
        ("layouts/lora", "step_seconds", [5, 5]),
        ("layouts/early", "run_name runtime_seconds", [("out", 440.5)]),
        (
            "models_by_case",
            "model source_model",
            [("acme-7b", "acme-7b"), ("acme-7b", "acme-7B"), ("acme-7b", "Acme-7B")],
        ),
    ],
)
def test_the_runs_afterwards(tree, story, columns, expected):
    assert tree.runs(story, columns) == expected


@pytest.mark.parametrize(
    "story", ["copied", "renamed_and_reused", "rerun", "full_over_lora", "moved_in_progress"]
)
def test_the_first_run_keeps_its_id_and_the_last_is_as_in_a_fresh_ingest(tree, story):
    assert tree.runs(story, "run_id")[:1] == tree.runs(story, "run_id", tree.before)
    columns = "run_name method num_gpus micro_batch_size grad_accum seq_len dtype r runtime_seconds tokens_per_second"
    assert tree.runs(story, columns)[-1] == tree.runs(story, columns, tree.fresh)[-1]


def test_no_exclusion_has_lapsed_and_no_gone_config_is_a_model(tree):
    assert tree.warehouse.check().is_sound
    names = tree.warehouse.sql("SELECT name FROM models WHERE source_id IS NOT NULL")["name"]
    assert {"out", "out.old", "tmp"}.isdisjoint(names)
