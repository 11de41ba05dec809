"""Whatever users do to a tree of runs, and whenever they ingest it:

a run whose files are all on disk is as in a fresh ingest, and a run whose files are gone stays as it was, once.

Many projects live in one tree, each with a seed of its own, so that one ingest serves them all.
"""

import json
import os
import random
import shutil
from collections import Counter
from dataclasses import dataclass, field
from itertools import count, takewhile

import pytest

from tests.ingest.readers.run_folder.folders import adapter, arguments, config, console, results, state
from warehouse import Warehouse

CRASH = 'Traceback (most recent call last):\n  File "trainer.py", line 9, in _inner_training_loop\nRuntimeError: NCCL\n'
HEADER = "model,batch_size,tokens_per_second\n"
RUNS = """
    SELECT run_id, path, run_name, method, seq_len, micro_batch_size, gpu_model, runtime_seconds, step_seconds, n_steps,
        tokens_per_second, is_valid, settings['r'] AS r
    FROM runs JOIN sources USING (source_id)
    -- A copy of a log's first few steps, or a resumed log whose folder is gone, may count again if it says so.
    WHERE NOT (regexp_matches(path, '/kept/|/again') AND coalesce(problem LIKE '%may be the same run as%', false))
"""


@dataclass(frozen=True)
class Script:
    """Its length tells it from all others. It is seeded, so all its runs have the same losses."""

    seq_len: int
    loss: float
    is_lora: bool


@dataclass(eq=False)
class Run:
    script: Script
    output_dir: str
    runtime: float
    # Where its folder is, with any copies. None is left once another run has used it.
    places: list
    log: str | None
    step: int = 0
    resumed_at: int = 0
    has_crashed: bool = False
    is_intact: bool = True
    was_copied_early: bool = False
    is_seen: bool = False
    # Its row, as of the last ingest that found it finished and intact.
    row: dict = field(default_factory=dict)

    @property
    def is_finished(self):
        return self.step == 40


class Project:
    def __init__(self, root, seed, numbers):
        self.root, self.random, self.numbers, self.clock = (
            root / f"p{seed}",
            random.Random(seed),
            numbers,
            1.7e9,
        )
        self.runs, self.done, self.gpu = [], [], None
        self.table, self.rates, self.rates_seen = "results.csv", [], set()

    def write(self, name, content):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(path, (self.clock, self.clock))

    @property
    def since_ingest(self):
        return takewhile(lambda name: name != "INGEST", reversed(self.done))

    def choose(self, condition):
        fitting = [run for run in self.runs if run.is_intact and condition(run)]
        return self.random.choice(fitting) if fitting else None

    def save(self, run, place):
        weights = ("adapter_config.json", adapter()) if run.script.is_lora else ("config.json", config())
        self.write(f"{place}/{weights[0]}", weights[1])
        self.write(f"{place}/training_args.bin", arguments(run.output_dir, max_length=run.script.seq_len))

    def advance(self, run, until, crashes=False):
        place, loss = run.places[0], run.script.loss
        for run.step in range(run.step + 10, until + 1, 10):  # noqa: B020
            self.clock += 100
            self.write(f"{place}/checkpoint-{run.step}/trainer_state.json", state(run.step, loss=loss))
            self.save(run, f"{place}/checkpoint-{run.step}")
        runtime = run.runtime if run.is_finished else None
        if runtime:
            self.save(run, place)
            self.write(f"{place}/trainer_state.json", state(40, runtime, loss))
            self.write(f"{place}/train_results.json", json.dumps(results(runtime, loss)))
        if run.log:
            text = console(runtime, loss, run.resumed_at + 1, min(run.step + 3, 40))
            self.write(run.log.format(place), text + CRASH * crashes)
        run.has_crashed = crashes

    def vacate(self, place, cleans=True):
        for run in (run for run in self.runs if place in run.places):
            run.places.remove(place)
            # A copy stands for the folder if it was made after the run's end.
            run.is_intact &= cleans and bool(run.places)
            run.is_intact &= not run.was_copied_early
        if cleans:
            shutil.rmtree(self.root / place, ignore_errors=True)

    def start(self, script, place, log, cleans):
        self.vacate(place, cleans)
        self.runs.append(run := Run(script, place, 200.1234 + 4 * next(self.numbers), [place], log))
        return run

    def train(self):
        """A new script, into a folder that may have been used."""
        number = next(self.numbers)
        script = Script(100 + number, 2 + number / 20, self.random.random() < 0.5)
        log = self.random.choice([None, "{}/train.log", f"logs/job{number}.log"])
        place = self.random.choice(["out", "out", f"run{number}"])
        until = self.random.choice([10, 20, 40, 40])
        run = self.start(script, place, log, cleans=until < 40 or self.random.random() < 0.5)
        self.advance(run, until, crashes=bool(log) and until < 40 and self.random.random() < 0.5)

    def rerun(self):
        """A real repeat: the same arguments and losses, in other times."""
        if earlier := self.choose(lambda run: run.is_finished):
            log = earlier.log and self.random.choice(["{}/train.log", f"logs/job{next(self.numbers)}.log"])
            self.advance(self.start(earlier.script, earlier.output_dir, log, cleans=True), 40)

    def go_on(self):
        if run := self.choose(lambda run: not (run.is_finished or run.has_crashed)):
            self.advance(run, self.random.choice([run.step + 10, 40]))

    def resume(self):
        if run := self.choose(lambda run: run.has_crashed):
            run.log, run.resumed_at = f"logs/again{next(self.numbers)}.log", run.step
            self.advance(run, 40)

    def rotate(self):
        if run := self.choose(lambda run: run.step > 10):
            for step in range(10, run.step, 10):
                shutil.rmtree(self.root / run.places[0] / f"checkpoint-{step}", ignore_errors=True)

    def copy(self):
        if run := self.choose(lambda run: run.is_finished or run.places == [run.output_dir]):
            run.places.append(place := f"copy{next(self.numbers)}")
            run.was_copied_early |= not run.is_finished
            shutil.copytree(self.root / run.places[0], self.root / place)

    def copy_log(self):
        if run := self.choose(lambda run: run.log and not run.is_finished):
            log = self.root / run.log.format(run.places[0])
            if log.exists():
                self.write(f"kept/{next(self.numbers)}.log", log.read_bytes())

    def move(self):
        if run := self.choose(lambda run: run.is_finished or len(run.places) == 1):
            old, new = run.places[0], f"moved{next(self.numbers)}"
            (self.root / old).rename(self.root / new)
            run.places[0] = new

    def delete(self):
        if run := self.choose(lambda run: True):
            if (
                run.log
                and (log := self.root / run.log.format(run.places[0])).exists()
                and self.random.random() < 0.5
            ):
                log.unlink()
                run.is_intact = False
            else:
                self.vacate(run.places[0])

    def change_options(self):
        self.gpu = self.random.choice(["H100-SXM", "B200", None])
        self.write("tunehouse.toml", f'[set]\ngpu_model = "{self.gpu}"\n' if self.gpu else "")

    def write_table(self):
        """Append to it, or overwrite it."""
        self.rates = [
            *self.rates[self.random.choice([0, 0, 1]) * (not self.gpu) :],
            10_000 + next(self.numbers),
        ]
        self.write(self.table, HEADER + "".join(f"m,8,{rate}\n" for rate in self.rates))

    def rename_table(self):
        if (
            self.rates
            and self.rates_seen >= set(self.rates)
            and not any("_table" in name for name in self.since_ingest)
        ):
            self.table = (self.root / self.table).rename(self.root / f"{next(self.numbers)}.csv").name

    def rotate_table(self):
        """Rename it, begin a new one, and read both otherwise."""
        name = self.table
        self.rename_table()
        if name != self.table:
            self.table, self.rates = name, []
            self.write_table()
            self.change_options()

    def act(self):
        for _ in range(self.random.randint(1, 3)):
            action = self.random.choice(ACTIONS) if self.runs else Project.train
            self.clock += 1000
            action(self)
            self.done.append(action.__name__)
        self.done.append("INGEST")

    def check(self, stored, fresh):
        stored, fresh = (
            [row for row in rows if row["path"].startswith(f"{self.root}/")] for rows in (stored, fresh)
        )
        self.rates_seen |= set(self.rates)
        of_table = [row for row in stored if row["path"].endswith(".csv")]
        assert sorted(row["tokens_per_second"] for row in of_table) == sorted(self.rates_seen)
        assert {row["gpu_model"] for row in of_table if row["tokens_per_second"] in self.rates} <= {self.gpu}
        stored = [row for row in stored if row not in of_table]
        assert len(stored) <= len(self.runs)
        for run in self.runs:
            run.is_seen |= run.is_intact
            own, anew = ([row for row in rows if is_of(row, run)] for rows in (stored, fresh))
            if run.is_intact:
                assert len(own) == 1 and [facts(row) for row in own] == [facts(row) for row in anew], run
                expected = ("lora" if run.script.is_lora else "full", self.gpu, not run.has_crashed)
                assert (own[0]["method"], own[0]["gpu_model"], own[0]["is_valid"]) == expected, run
                assert own[0]["run_id"] == run.row.get("run_id", own[0]["run_id"]), run
                run.row = own[0] if run.is_finished else {}
            elif run.row:
                assert [lasting(row) for row in own] == [lasting(run.row)], run
        seen = Counter(run.script.seq_len for run in self.runs if run.is_seen)
        assert seen <= Counter(row["seq_len"] for row in stored)


def ingested(warehouse, tree):
    assert not warehouse.ingest(tree).failed
    return warehouse.sql(RUNS).to_dicts()


def is_of(row, run):
    is_repeat = run.is_finished and abs((row["runtime_seconds"] or 0) - run.runtime) > 1
    return row["seq_len"] == run.script.seq_len and not is_repeat


def facts(row):
    return {name: value for name, value in row.items() if name not in ("run_id", "path")}


def lasting(row):
    """Its name and its options follow whichever of its files are left."""
    return {name: value for name, value in row.items() if name not in ("path", "run_name", "gpu_model")}


ACTIONS = [
    *(Project.train, Project.train, Project.rerun, Project.go_on, Project.go_on, Project.resume),
    *(Project.rotate, Project.copy, Project.copy_log, Project.move, Project.delete, Project.change_options),
    *(Project.write_table, Project.write_table, Project.rename_table, Project.rotate_table),
]


@pytest.mark.slow
def test_the_past_never_shows_in_a_whole_run_and_a_run_that_is_gone_stays(warehouse, tmp_path):
    first, n_projects = map(int, os.environ.get("TUNEHOUSE_SEEDS", "0 40").split())
    numbers = count()
    projects = [Project(tmp_path / "tree", seed, numbers) for seed in range(first, first + n_projects)]
    faults = {}
    for round_ in range(6):
        for project in projects:
            project.act()
        stored = ingested(warehouse, tmp_path / "tree")
        fresh = ingested(Warehouse(tmp_path / f"fresh{round_}"), tmp_path / "tree") if round_ else stored
        for project in projects:
            try:
                project.check(stored, fresh)
            except AssertionError as fault:
                faults.setdefault(project.root.name, f"{' '.join(project.done)}\n{fault}")
    if faults:
        pytest.fail("\n\n".join(f"{name}: {fault}" for name, fault in faults.items()), pytrace=False)
    assert warehouse.check().is_sound
