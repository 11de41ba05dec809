import polars as pl
import pytest

from benchmarks.source_holdout import judged, scores
from tests.queries.prediction import cluster
from tests.support import shared

pytestmark = pytest.mark.slow


def accuracy(warehouse, **given):
    (row,) = warehouse.query("predict_accuracy", **given).rows(named=True)
    return row


def test_the_backtest_is_what_a_warehouse_without_the_model_says(measured, warehouse, load):
    load(cluster.sweep([name for name in cluster.MODELS if name != "llama-13b"]))
    shown, every = (
        w.sql("SELECT * EXCLUDE (settings), model AS source FROM _present_jobs")
        for w in (warehouse, measured)
    )
    real = scores(*judged(warehouse, [(shown, every.filter(model="llama-13b"))]))
    backtest = measured.query("predict_accuracy", by="model").row(
        by_predicate=pl.col("breakdown") == "llama-13b", named=True
    )
    for name in ("median_error_pct", "memory_median_error_pct"):
        assert backtest[name] == pytest.approx(real[name], abs=1)


def test_the_speed_of_a_hidden_model_on_the_public_sweep(sweep):
    row = accuracy(sweep, hide="model")
    assert (row["n_configs"], row["n_groups"]) == (929, 10)
    assert row["answered_pct"] >= 95
    assert row["median_error_pct"] <= 10
    assert row["p90_error_pct"] <= 30
    assert 75 <= row["inside_range_pct"] <= 88
    assert row["fit_right_pct"] is None
    assert accuracy(sweep, hide="model_gpu")["median_error_pct"] <= 12


@pytest.mark.parametrize(
    ("name", "given", "n_outcomes", "right", "sure", "right_when_sure"),
    [
        ("llmfinetuningbench_memory_277_rows.csv", {}, 277, 93, 70, 98),
        ("nanotron_h100.csv", {"gpu_model": "H100-SXM"}, 3000, 97, 85, 99),
    ],
)
def test_whether_a_hidden_model_fits(warehouse, name, given, n_outcomes, right, sure, right_when_sure):
    warehouse.ingest(shared(f"public/sweeps/{name}"), set=given)
    row = accuracy(warehouse)
    assert row["n_outcomes"] >= n_outcomes
    assert row["fit_right_pct"] >= right
    assert row["fit_sure_pct"] >= sure
    assert row["fit_right_when_sure_pct"] >= right_when_sure
