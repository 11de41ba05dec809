"""`metric=`, and samples/s where there are no tokens."""

import pytest

from tests.support import run, write_rows
from warehouse import Warehouse

pytestmark = pytest.mark.slow


def measured(factor, **changes):
    """A run that is `factor` times better in every metric but memory, of which it needs that much more."""
    figures = {
        "tokens_per_second": 1000 * factor,
        "samples_per_second": 8 * factor,
        "step_seconds": 1 / factor,
    }
    others = {"runtime_seconds": 600 / factor, "peak_memory_gib": 10 * factor, "gpu_power_avg_watts": 500}
    return run(**figures, **others) | changes


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """The model `m` has every figure. `untold` has no length, and so no token rate."""
    folder = tmp_path_factory.mktemp("both")
    untold = {"model": "untold", "tokens_per_second": "", "seq_len": ""}
    rows = [
        measured(factor, batch_size=batch, kernel=kernel, **which)
        for which in ({}, untold)
        for batch in (2, 4, 8)
        for kernel, factor in (("a", 1), ("b", 1.25))
    ]
    rows += [measured(1.6, kernel="a", num_gpus=2, **which) for which in ({}, untold)]
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "runs.csv", rows))
    return warehouse


@pytest.mark.parametrize(
    ("metric", "ratio", "verdict", "best", "efficiency_pct"),
    [
        ("tokens_per_second", 1.25, "faster", 1600, 80),
        ("samples_per_second", 1.25, "faster", 12.8, 80),
        ("step_seconds", 0.8, "faster", 0.625, 80),
        ("runtime_seconds", 0.8, "faster", 375, 80),
        ("peak_memory_gib", 1.25, "more memory", 10, 31.25),
        ("tokens_per_joule", 1.25, "less energy", 2.5, 80),
    ],
)
def test_a_metric_has_its_own_direction_and_words(both, metric, ratio, verdict, best, efficiency_pct):
    compared = both.query("compare", axis="kernel", model="m", metric=metric)
    assert compared["median_ratio", "verdict", "metric"].rows() == [(pytest.approx(ratio), verdict, metric)]
    assert both.query("fastest", model="m", metric=metric)["value"].to_list() == pytest.approx([best])
    curve = both.query("scaling", model="m", metric=metric)
    assert curve["efficiency_pct"].to_list() == pytest.approx([100, efficiency_pct])


def test_samples_stand_in_where_no_run_has_a_token_rate(both):
    metrics = ["tokens_per_second", "samples_per_second"]
    compared = both.query("compare", axis="kernel", by="model")
    assert compared["n_pairs", "median_ratio", "metric"].rows() == [(3, 1.25, metric) for metric in metrics]
    assert both.query("fastest")["metric", "value"].rows() == list(zip(metrics, [1600, 12.8], strict=True))
    assert both.query("scaling_steps")["metric"].to_list() == metrics
    pairs = both.query("compare_pairs", axis="kernel", model="untold")
    assert pairs["baseline_value", "candidate_value"].rows() == [(8, 10)] * 3
    assert any("samples/s" in note for note in both.notes("fastest"))


def test_a_metric_that_is_asked_for_has_no_stand_in(both):
    assert both.query("fastest", metric="tokens_per_second")["model"].to_list() == ["m"]


def test_the_winner_shows_its_setup(both):
    assert both.query("fastest", model="m", num_gpus=1)["setup"].to_list() == ["kernel=b"]
