"""MLPerf logs with the descriptions of their systems."""

import json

import pytest
from pytest import approx

from tests.ingest.readers.training.writers import Cases, mlperf, some
from tests.support import FIXTURES, one

FOLDERS = FIXTURES / "cases/folders"


def system(each, name="NVIDIA H200-SXM5-141GB"):
    described = {"submitter": "Example", "number_of_nodes": 1, "accelerators_per_node": str(each)}
    return json.dumps(described | {"accelerator_model_name": name})


def with_stats(minutes, *lines):
    """A log of a batch of 8 whose timed lines are these pairs of a value and its metadata."""
    *opening, timed, _, stop = mlperf("s", minutes).splitlines(keepends=True)
    record = json.loads(timed.removeprefix(":::MLLOG "))
    records = (
        record | {"time_ms": record["time_ms"] + n, "value": value, "metadata": metadata}
        for n, (value, metadata) in enumerate(lines)
    )
    return "".join([*opening, *(f":::MLLOG {json.dumps(each)}\n" for each in records), stop])


def block(seconds, samples):
    return {"train_step_time": seconds}, {"samples_count": samples}


def single(step):
    return {"train_step_time": 2.0, "reduced_train_loss": 7.5}, {"step": step - 1, "samples_count": 8 * step}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    files = {
        str(path.relative_to(FOLDERS)): path.read_text()
        for path in FOLDERS.glob("mlperf_*/**/*")
        if path.is_file()
    }
    return Cases(
        tmp_path_factory.mktemp("mlperf"),
        files
        | {
            "a/systems/half.json": system(4),
            "a/results/half/lora/result_0.txt": f":::SYSJSON {system(8, 'NVIDIA H200')}\n" + mlperf("s", 1),
            "a/results/half_n2/lora/result_0.txt": mlperf("s", 2),
            "sized_blocks.txt": with_stats(4, block(1.0, 1536), block(1.5, 384), block(1.25, 384)),
            "both_counts.txt": with_stats(5, single(32), single(64), block(9.0, 512), single(96)),
            "round_3.txt": with_stats(
                8, *(({"train_step_timing": 11.0}, {"step": step}) for step in (8, 16))
            ),
            "late_mean.txt": mlperf("s", 9) + mlperf("s", 10).splitlines(keepends=True)[5],
            "rerun.txt": mlperf("s", 6, status=None) + mlperf("s", 7),
            "a/systems/unused.json": system(2),
            "blind.txt": f":::SYSJSON {system(1, 'No devices were found')}\n"
            + mlperf("1xSUBMISSION_PLATFORM_PLACEHOLDER", 3),
        },
    )


@pytest.mark.slow
def test_a_blocks_mean_between_steps_begins_no_run(cases):
    assert [len(cases.steps(f"mlperf_block_summary/result_{n}")) for n in range(3)] == [6] * 3
    assert [step["step"] for step in cases.steps("mlperf_block_summary/result_0")] == [1, 2, 3, 61, 62, 63]
    (score,) = cases.warehouse.query("time_to_train", benchmark="llama31_405b").to_dicts()
    assert some(score, "n_runs", "n_converged", "minutes", "problem") == (3, 3, approx(53.2, abs=0.05), None)


def test_a_block_may_give_its_size_in_place_of_its_position(cases):
    assert some(cases.run("sized_blocks"), "step_seconds", "n_steps", "runtime_seconds") == (1.25, 288, 240)
    assert [step["step"] for step in cases.steps("both_counts")] == [32, 64, 96]


def test_the_name_of_a_steps_time_in_round_3(cases):
    assert cases.run("round_3")["step_seconds"] == 11


def test_a_mean_after_the_end_is_no_run(cases):
    assert cases.run("late_mean")["runtime_seconds"] == 540


def test_a_rerun_in_the_same_file_has_its_own_clock(cases):
    assert [run["runtime_seconds"] == 420 for run in cases.runs("rerun")] == [False, True]


def test_the_systems_file_gives_the_gpus(cases):
    columns = ("num_gpus", "num_nodes", "gpu_model", "problem")
    assert some(cases.run("mlperf_no_devices"), *columns) == (64, 8, "B200", None)
    assert some(cases.run("mlperf_systems_file"), *columns) == (8, 1, "MI300X", None)


def test_it_outweighs_the_log_and_the_run_says_so(cases):
    run = cases.run("half/")
    assert run["num_gpus"] == 4
    assert "8" in run["problem"]


def test_without_it_an_error_is_no_gpu(cases):
    assert some(cases.run("blind"), "num_gpus", "gpu_model", "num_nodes") == (None, None, 1)
    assert cases.run("half_n2")["num_gpus"] is None


@pytest.mark.slow
def test_it_may_come_later_and_go_again(warehouse, cli):
    folder = FOLDERS / "mlperf_systems_file"
    warehouse.ingest(folder / "results")
    run_id = one(warehouse, "SELECT run_id FROM runs")
    warehouse.ingest(folder / "systems")
    assert one(warehouse, "SELECT run_id, num_gpus FROM runs") == (run_id, 8)
    cli("remove", folder / "systems")
    assert one(warehouse, "SELECT run_id, num_gpus FROM runs") == (run_id, None)
