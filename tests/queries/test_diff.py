"""`diff`, and MFU as a metric."""

from datetime import datetime

import pytest
from click.testing import CliRunner

from tests.queries.recordings import write_recording
from tests.support import run, write_rows
from warehouse import Warehouse
from warehouse.cli import cli

pytestmark = pytest.mark.slow


def table_row(name, rate, model="m", batch=4, checkpointing="false", compile="false", **more):
    return run(run_name=name, model=model, tokens_per_second=rate, batch_size=batch, **more) | {
        "gradient_checkpointing": checkpointing,
        "compile": compile,
    }


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    rows = [
        table_row("plain", 1000, peak_memory_gib=60, gpu_power_avg_watts=500),
        table_row(
            "all",
            792,
            batch=8,
            checkpointing="true",
            compile="true",
            peak_memory_gib=45,
            gpu_power_avg_watts=550,
        ),
        table_row("short", 500, seq_len=128),
        table_row("short-checkpointing", 400, seq_len=128, checkpointing="true"),
        table_row("other", 100, "n"),
        table_row("other-checkpointing", 50, "n", checkpointing="true"),
        table_row("other-large", 110, "n", batch=8),
        *(table_row(f"noisy-{rate}", rate, "o") for rate in (900, 1000, 1100)),
        *(table_row(f"noisy-compiled-{rate}", rate, "o", compile="yes") for rate in (990, 1100, 1210)),
        table_row("twice", 1, "p"),
        table_row("twice", 2, "q"),
        table_row("bf16", 10_000, "llama3-8b", dtype="bf16"),
        table_row("bf16-checkpointing", 8000, "llama3-8b", checkpointing="true", dtype="bf16"),
    ]
    write_rows(folder / "table.csv", rows)
    write_recording(folder / "even", datetime(2026, 3, 1), [1.0] * 20)
    events = {
        12: "Saving model checkpoint to out/checkpoint-11",
        16: str({"eval_loss": 2.0, "eval_runtime": 4.0, "epoch": 0.15}),
    }
    write_recording(
        folder / "uneven",
        datetime(2026, 3, 2),
        [7, *[1.5] * 4, 11.5, *[1.5] * 4, 4.5, *[1.5] * 3, 5.5, *[1.5] * 5],
        "two",
        events,
    )
    events = {5: "evaluating ...", 9: "Saving checkpoint to out/8.pt"}
    write_recording(
        folder / "loop",
        datetime(2026, 3, 3),
        [1, 1, 1, 2.5, 1, 1, 1, 4, 1, 1],
        events=events,
        line="step {step}",
    )
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(folder)
    return warehouse


def diff(runs, a, b):
    return {row["name"]: row for row in runs.query("diff", a=a, b=b).to_dicts()}


def test_each_setting_costs_what_other_pairs_say_and_the_rest_is_unexplained(runs):
    rows = diff(runs, "plain", "all")
    settings = {
        name: (row["a"], row["b"], row["remark"]) for name, row in rows.items() if row["section"] == "setting"
    }
    assert settings == {
        "gradient_checkpointing": ("false", "true", "1 pair"),
        "micro_batch_size": ("4", "8", "1 pair of other models or GPUs"),
        "batch_size": ("4", "8", "follows micro_batch_size"),
        "compile": ("false", "true", "no other pair"),
    }
    expected = {"gradient_checkpointing": 0.8, "micro_batch_size": 1.1, "tokens_per_second": 0.792}
    expected |= {"peak_memory_gib": 0.75, "gpu_power_avg_watts": 1.1, "explained": 0.88, "unexplained": 0.9}
    assert {name: rows[name]["ratio"] for name in expected} == pytest.approx(expected)
    assert rows["tokens_per_second"]["remark"] == "the noise is unknown"


def test_two_runs_do_not_explain_their_own_gap(runs):
    rows = diff(runs, "other", "other-large")
    assert (rows["micro_batch_size"]["ratio"], rows["unexplained"]["remark"]) == (
        None,
        "only micro_batch_size differs",
    )


def test_other_models_supply_pairs_from_at_most_100_000_configurations(tmp_path):
    rows = [
        *(table_row(f"vast-{length}", 100, "vast", seq_len=length) for length in range(1, 100_000)),
        table_row("vast-compiled-1", 150, "vast", seq_len=1, compile="true"),
        table_row("vast-compiled-2", 140, "vast", seq_len=2, compile="true"),
        table_row("plain", 1000),
        table_row("compiled", 1200, compile="true"),
        table_row("other", 100, "n"),
        table_row("other-compiled", 110, "n", compile="true"),
    ]
    warehouse = Warehouse(tmp_path / "warehouse")
    warehouse.ingest(write_rows(tmp_path / "table.csv", rows))
    assert diff(warehouse, "plain", "compiled")["compile"]["ratio"] == pytest.approx(1.1)
    assert diff(warehouse, "vast-1", "vast-compiled-1")["compile"]["ratio"] == pytest.approx(1.4)


def test_a_gap_within_the_scatter_of_repeats(runs):
    """The logs of the repeats have a standard deviation of 0.1004, and t for 4 degrees of freedom is 2.776."""
    remark = diff(runs, "noisy-1000", "noisy-compiled-1100")["tokens_per_second"]["remark"]
    assert remark == "within the noise of repeats, ±39.4%"


def test_where_the_time_went(runs):
    rows = diff(runs, "even", "uneven")
    times = {name: (row["a_value"], row["b_value"]) for name, row in rows.items() if row["section"] == "time"}
    assert {name: tuple(each and round(each, 2) for each in pair) for name, pair in times.items()} == {
        "start_seconds": (20, 20),
        "warmup_seconds": (None, 7),
        "steady_seconds": (20, 19 * 1.5),
        "stall_seconds": (0, 10),
        "evaluation_seconds": (None, 4),
        "saving_seconds": (None, 3),
        "end_seconds": (5, 5),
        "wall_seconds": (45, 77.5),
    }
    assert (rows["host"]["section"], rows["host"]["a"], rows["host"]["b"]) == ("fact", "one", "two")
    assert rows["tokens_per_second"]["remark"].startswith("beyond the noise of steps")


def test_the_pauses_of_a_loop(runs):
    rows = diff(runs, "even", "loop")
    phases = ("steady", "stall", "evaluation", "saving")
    assert [rows[f"{name}_seconds"]["b_value"] for name in phases] == pytest.approx([10, 0, 1.5, 3])


def test_the_command_takes_a_folder(runs, monkeypatch):
    monkeypatch.chdir(runs.path.parent)
    result = CliRunner().invoke(cli, ["--warehouse", "warehouse", "diff", "./even", "uneven/console.log"])
    assert "uneven (b) is " in result.stderr
    assert "slower than even (a)" in result.stderr


@pytest.mark.parametrize(
    ("name", "note"), [("twice", '"twice" matches 2 runs'), ("nobody", "No run has the id or the name")]
)
def test_a_name_must_be_that_of_one_run(runs, name, note):
    assert runs.query("diff", a="plain", b=name).is_empty()
    assert note in runs.notes("diff", a="plain", b=name)[0]


def test_mfu_is_a_metric_and_its_absence_is_explained(runs):
    pairs = runs.query("compare_pairs", axis="gradient_checkpointing", metric="mfu_pct", model="llama3-8b")
    # 6 × 7,504,658,432 parameters in products + 6 × 4,096 × 1,024 × 32 for attention, of 989.4 TFLOP/s.
    assert pairs.select("baseline_value", "ratio").row(0) == pytest.approx((46.32, 0.8), rel=1e-3)
    assert "for 4 runs, dtype is unknown" in " ".join(runs.notes("fastest", metric="mfu_pct", model="m"))
