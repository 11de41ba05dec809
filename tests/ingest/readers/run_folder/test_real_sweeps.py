"""Real sweeps, made by scripts/real_sweeps, against what that script set and timed."""

import json
from statistics import median

import pytest

from tests.support import FIXTURES
from warehouse import Warehouse

pytestmark = pytest.mark.slow

SWEEPS = FIXTURES / "sweeps"
FRAMEWORKS = {
    "trainer": "transformers",
    "trl": "transformers",
    "defaults": "transformers",
    "llamafactory": "llamafactory",
    "swift": "ms-swift",
    "axolotl": "axolotl",
    "torchtune": "torchtune",
    "deepspeed": "deepspeed",
}
# What no file of a run says, and so must be NULL.
UNSAID = {
    # A plain Trainer has no length. It shows in the count of tokens, from the third logged step on.
    ("trainer", "full-crash"): {"seq_len"},
    # Without a tracker or an adapter, nothing keeps the model's name.
    ("defaults", "trainer-full"): {"seq_len", "model"},
    ("defaults", "trainer-lora"): {"seq_len"},
    ("defaults", "trl-full"): {"model"},
    ("defaults", "trl-full-checkpointing"): {"model"},
}
FACTS = {
    "model": "model",
    "method": "method",
    "micro_batch_size": "per_device_batch_size",
    "grad_accum": "grad_accum_steps",
    "seq_len": "seq_len",
}


def truth_of(sweep):
    return json.loads((SWEEPS / "truth" / f"{sweep}.json").read_text())


def runs_of(warehouse):
    return warehouse.sql(
        """
        SELECT
            runs.* REPLACE (metrics.samples_per_second AS samples_per_second),
            runs.settings['gradient_checkpointing'] AS checkpointing,
            list(DISTINCT path) AS paths
        FROM runs JOIN run_metrics AS metrics USING (run_id) JOIN run_facts USING (run_id) GROUP BY ALL
        """
    ).to_dicts()


def in_sweep(runs, name):
    return [run for run in runs if any(f"/sweeps/{name}/" in str(path) for path in run["paths"])]


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("sweeps"))
    result = warehouse.ingest(*(SWEEPS / name for name in FRAMEWORKS))
    assert not result.failed and not any(file.problems or file.rows_rejected for file in result.files)
    return warehouse, runs_of(warehouse)


def test_sweeps_with_the_same_names_keep_their_own_files(sweeps):
    assert sum(len(in_sweep(sweeps[1], name)) for name in FRAMEWORKS) == len(sweeps[1])


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_each_run_once_with_its_facts_and_its_rate(sweeps, name):
    runs, truth = in_sweep(sweeps[1], name), truth_of(name)
    assert len(runs) == len(truth)
    for folder, expected in truth.items():
        own = (f"/outputs/{folder}/", f"/logs/{folder}.log")
        (run,) = (run for run in runs if any(part in str(path) for path in run["paths"] for part in own))
        unsaid = {"model", "method", "seq_len"} if name == "deepspeed" else UNSAID.get((name, folder), ())
        assert {ours: run[ours] for ours in FACTS} == {
            ours: None if ours in unsaid else expected[theirs] for ours, theirs in FACTS.items()
        }, folder
        assert run["framework"] == FRAMEWORKS[name]
        assert run["failure_reason"] == ("out of memory" if expected["failed"] else None), folder
        assert run["is_valid"] is not expected["failed"]
        if expected["failed"]:
            continue
        is_on = run["checkpointing"] == "true"
        assert is_on == expected["gradient_checkpointing"], folder
        for rate in ("step_seconds", "samples_per_second"):
            assert run[rate] == pytest.approx(expected[rate], rel=0.05), folder
        if counted := run["tokens_per_second"] or run["tokens_per_second_per_gpu"]:
            assert counted == pytest.approx(expected["tokens_per_second"], rel=0.05), folder


def test_each_sweep_gives_the_timed_cost_of_checkpointing(sweeps):
    warehouse, runs = sweeps
    pairs = warehouse.query(
        "compare_pairs",
        axis="gradient_checkpointing",
        baseline="false",
        candidate="true",
        metric="samples_per_second",
    )
    # Runs of unnamed models are not paired.
    for name in FRAMEWORKS.keys() - {"defaults", "deepspeed"}:
        own = [run["run_id"] for run in in_sweep(runs, name)]
        (ratio,) = pairs.filter(pairs["candidate_run_id"].is_in(own))["ratio"]
        rates = {folder: run["samples_per_second"] for folder, run in truth_of(name).items()}
        timed = rates["full-checkpointing"] / median([rates["full"], rates["full-again"]])
        assert ratio == pytest.approx(timed, rel=0.05), name


def test_the_fastest_run_and_the_largest_batch(sweeps):
    warehouse = sweeps[0]
    ran = [run for name in FRAMEWORKS for run in truth_of(name).values() if not run["failed"]]
    fastest = warehouse.query("fastest", metric="samples_per_second")
    assert fastest["value"].max() == pytest.approx(max(run["samples_per_second"] for run in ran), rel=0.05)
    largest = warehouse.query("max_batch")
    assert largest["max_batch_size"].max() == max(run["per_device_batch_size"] for run in ran)
    assert set(largest["first_failed_batch_size"].drop_nulls()) == {8}


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("trl", "outputs/*/runs"), ("trl", "mlflow.db"), ("trainer", "mlruns"), ("trl", "wandb/*/*.wandb")],
)
def test_a_tracker_alone_gives_the_runs(name, pattern, warehouse):
    warehouse.ingest(*(SWEEPS / name).glob(pattern))
    runs = runs_of(warehouse)
    truth = truth_of(name).values()
    assert len(runs) == len(truth)
    # An event file has no model's name, and shows a crash only by a long silence.
    is_events = pattern.endswith("/runs")
    assert {run["model"] for run in runs} == {None if is_events else "tiny-llama"}
    assert is_events or [run["micro_batch_size"] for run in runs if not run["is_valid"]] == [8]
    found = sorted(
        (run["step_seconds"], run["tokens_per_second"], run["seq_len"])
        for run in runs
        if run["micro_batch_size"] < 8
    )
    timed = sorted(
        (run["step_seconds"], run["tokens_per_second"], run["seq_len"]) for run in truth if not run["failed"]
    )
    assert found == [pytest.approx(each, rel=0.05) for each in timed]
