"""The view `configs`, and the questions `fastest` and `energy`."""

import pytest

from tests.support import one, run

pytestmark = pytest.mark.slow


def test_the_fastest_run_of_the_sample(examples):
    (row,) = examples.query("fastest", method="full").rows(named=True)
    size = [row[name] for name in ("model", "gpu_model", "num_gpus", "seq_len", "batch_size", "enable_roce")]
    assert size == ["granite-3.1-8b-instruct", "A100-SXM-80GB", 16, 4096, 128, True]
    assert (row["tokens_per_second"], row["tokens_per_second_per_gpu"]) == pytest.approx(
        (42141.452494, 2633.840781)
    )
    assert examples.query("fastest", model="llama3.1-70b").select("method", "tokens_per_second").rows() == [
        ("lora", 5775.742812)
    ]


def test_energy_is_all_joules_over_all_tokens(examples):
    (row,) = examples.query("energy", by="all").rows(named=True)
    assert row["n_runs"] == 12
    assert row["joules_per_token"] == pytest.approx(0.169, abs=5e-4)
    assert row["best_tokens_per_joule"] == pytest.approx(7.1210, abs=5e-5)


def test_a_long_run_weighs_more_and_power_is_per_gpu(warehouse, load):
    load(
        [
            run(num_gpus=2, gpu_power_avg_watts=100, tokens_per_second=1000, runtime_seconds=30),
            run(num_gpus=2, gpu_power_avg_watts=200, tokens_per_second=100, runtime_seconds=10),
        ]
    )
    assert warehouse.query("energy")["joules_per_token"].item() == pytest.approx(
        (6000 + 4000) / (30000 + 1000)
    )


def test_repeats_count_by_their_median_and_a_failed_one_adds_no_rate(warehouse, load):
    repeats = [run(tokens_per_second=rate, is_valid=True) for rate in (900, 1000, 5000)]
    failed = run(tokens_per_second=9000, is_valid=False)
    load([*repeats, failed, run(num_gpus=2, tokens_per_second=1500, is_valid=True)])
    columns = "n_runs, n_valid, tokens_per_second, spread_pct, outcome"
    assert one(warehouse, f"SELECT {columns} FROM configs WHERE num_gpus = 1") == (4, 3, 1000, 410, "ran")
    assert warehouse.query("fastest").select("num_gpus", "n_runs").rows() == [(2, 1)]
    assert warehouse.query("fastest", per_gpu=True).select("num_gpus", "n_runs").rows() == [(1, 3)]


def test_a_published_result_never_stands_for_a_users_own(warehouse, load):
    load([run(), run(tokens_per_second=2000, is_published=True)])
    assert warehouse.query("fastest").select("tokens_per_second", "is_published").rows() == [
        (1000, False),
        (2000, True),
    ]


def test_a_setting_is_a_filter(warehouse, load):
    load([run(), run(optimizer="lion", tokens_per_second=900), run(optimizer="sgd", tokens_per_second=1200)])
    for setting, rate in (("optimizer=lion", 900), ("optimizer=unset", 1000)):
        assert warehouse.query("fastest", setting=setting)["tokens_per_second"].item() == rate
