"""Answers on other people's sweeps, and on a stand-in for the data of a published study."""

import re
import subprocess
import sys

import pytest

from tests.support import shared
from warehouse import Warehouse

pytestmark = pytest.mark.slow


def ingested(folder, name, **stated):
    warehouse = Warehouse(folder)
    warehouse.ingest(shared(f"public/sweeps/{name}"), set=stated)
    return warehouse


def test_the_63_rows_of_the_fine_tuning_data(tmp_path):
    warehouse = ingested(tmp_path, "llmfinetuningbench_63_rows.csv")
    assert (
        warehouse.sql("SELECT model FROM run_metrics WHERE NOT is_credible")["model"].to_list()
        == ["llama3-70b"] * 3
    )
    assert warehouse.query("fastest", model="llama3-70b").is_empty()
    points = warehouse.query("scaling", model="granite-3.1-8b-instruct", mode="weak", enable_roce=False)
    assert points["num_gpus", "prev_num_gpus"].row(-1) == (16, 8)
    assert points["step_efficiency_pct"][-1] == pytest.approx(99.3, abs=0.05)


@pytest.mark.parametrize("stated", [{}, {"seq_len": "4096"}], ids=["samples", "nominal tokens"])
def test_the_acceleration_benchmark(tmp_path, stated):
    warehouse = ingested(tmp_path, "fms_acceleration_a100_80gb.csv", gpu_model="A100-SXM-80GB", **stated)
    kernels = {"axis": "framework_config", "baseline": "none", "candidate": "foak-fast-kernels"}
    lora = {"axis": "method", "setting": "framework_config=none"}
    for params, n_pairs, speed, memory in ((kernels, 14, 1.1141, 0.9914), (lora, 4, 1.0645, 0.4765)):
        for metric, ratio in ((None, speed), ("peak_memory_gib", memory)):
            row = warehouse.query("compare", metric=metric, **params)["n_pairs", "median_ratio"].row()
            assert row == pytest.approx((n_pairs, ratio), abs=5e-5)


def test_nanotrons_failed_runs_have_the_setups_of_those_that_ran(tmp_path):
    warehouse = ingested(tmp_path, "nanotron_h100.csv", gpu_model="H100-SXM")
    setups = "SELECT DISTINCT dtype, settings_json FROM configs WHERE model = '1.34g' AND outcome"
    failed, ran = (set(warehouse.sql(f"{setups} = '{outcome}'").rows()) for outcome in ("failed", "ran"))
    assert failed and failed <= ran
    assert warehouse.query("failures", by="all")["n_ran", "n_out_of_memory"].row() == (1765, 1917)


@pytest.mark.parametrize(
    ("mode", "n_curves", "medians"),
    [("strong", [120, 195, 37], [86.54, 77.05, 93.08]), ("weak", [148, 246, 43], [90.89, 97.23, 99.07])],
)
def test_the_doublings_of_the_929_runs(sweep, mode, n_curves, medians):
    steps = sweep.query("scaling_steps", mode=mode)
    assert steps["num_gpus", "n_curves"].rows() == list(zip([2, 4, 8], n_curves, strict=True))
    assert steps["median_efficiency_pct"].to_list() == pytest.approx(medians, abs=0.005)


def study_figures(warehouse):
    """The figures that the study gives, under the names that its script prints. See docs/checked.md."""

    def compared(axis, **params):
        return warehouse.query("compare", axis=axis, **params)[
            "candidate", "breakdown", "median_ratio"
        ].rows()

    cards = {card: ratio for card, _, ratio in compared("gpu_model", baseline="A100-PCIe-80GB")}
    figures = {"L40S/PCIe": cards["L40S"], "SXM/PCIe": cards["A100-SXM-80GB"]}
    figures["LoRA/full"] = compared("method", baseline="full", candidate="lora")[0][2]
    figures["kernels"] = compared("fast_kernels")[0][2]
    figures["RoCE None"] = compared("enable_roce")[0][2]
    figures |= {
        f"RoCE {version}": ratio for _, version, ratio in compared("enable_roce", by="framework_version")
    }
    figures |= {
        f"MoE {method} {n}": ratio for n, method, ratio in compared("fast_moe", baseline=0, by="method")
    }
    networks = {None: "", "false": "TCP", "true": "RoCE"}
    for version in ("2.4.0", "2.7.1"):
        steps = warehouse.query("scaling_steps", mode="weak", framework_version=version, by="enable_roce")
        for roce, fewer, more, pct in steps[
            "breakdown", "prev_num_gpus", "num_gpus", "median_efficiency_pct"
        ].rows():
            figures[f"weak {version} {fewer}->{more} {networks[roce]}"] = pct / 100
    return figures


def check_the_study(folder, seed):
    """Compare each figure with the script's. Returns the largest relative difference, and the warehouse."""
    path = folder / "full.csv"
    subprocess.run([sys.executable, shared("tools/make_full_shape.py"), path, str(seed)], check=True)
    printed = subprocess.check_output([sys.executable, shared("tools/study_figures.py"), path], text=True)
    expected = {
        name: float(figure) for name, figure in re.findall(r"^(.*): (\d\.\d+) \(", printed, re.MULTILINE)
    }
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(path)
    found = study_figures(warehouse)
    assert len(expected) == 29
    batches = re.findall(r"(\d+): '(\d+)%", re.search("invalid by b .*", printed)[0])
    shares = warehouse.query("failures", by="batch_size")["breakdown", "not_valid_pct"].rows()
    assert [(batch, f"{pct:.0f}") for batch, pct in shares] == batches
    return max((abs(found[name] / expected[name] - 1), name) for name in expected), warehouse


def test_saved_questions_give_the_published_studys_figures(tmp_path):
    (difference, name), warehouse = check_the_study(tmp_path, seed=1)
    assert difference < 0.01, name
    drops = warehouse.query("regressions", across="version", verdict="confirmed")
    assert set(drops["model", "candidate"].rows()) == {
        ("llama3-8b", "0.4.0.1.0"),
        ("mistral-7b-v0.1", "3.1.0"),
    }
