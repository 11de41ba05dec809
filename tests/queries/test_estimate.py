import itertools
import random

import pytest

from tests.support import run, write_rows
from warehouse import Warehouse

pytestmark = pytest.mark.slow


def rate(gpus, length, batch):
    """A synthetic machine: a fixed time per pass, a time per token that grows with the length, a loss per doubling."""
    tokens = batch / gpus * length
    return gpus**0.95 * tokens / (0.05 + tokens * (1e-4 + 5e-9 * length))


def grid(model, noise, seed=0):
    draw = random.Random(seed)
    return [
        run(
            model=model,
            num_gpus=gpus,
            seq_len=length,
            batch_size=gpus * each,
            tokens_per_second=rate(gpus, length, gpus * each) * draw.gauss(1, noise),
        )
        for gpus, length, each in itertools.product(
            (1, 2, 8), (512, 1024, 2048, 4096, 8192), (1, 2, 4, 8, 16, 32)
        )
        if each * length <= 32768
    ]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    rows = [
        *grid("exact", 0),
        *(row for seed in range(4) for row in grid(f"noisy{seed}", 0.015, seed)),
        run(model="exact", seq_len=1024, batch_size=48, tokens_per_second=None),
        run(model="lengths", seq_len=1024, batch_size=1, tokens_per_second=1000),
        run(model="lengths", seq_len=16384, batch_size=1, tokens_per_second=250),
    ]
    folder = tmp_path_factory.mktemp("machine")
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(
        write_rows(folder / "runs.csv", [row | {"is_valid": bool(row["tokens_per_second"])} for row in rows])
    )
    return warehouse


def estimate(warehouse, gpus, length, batch, model="exact"):
    (row,) = warehouse.query("estimate", model=model, num_gpus=gpus, seq_len=length, batch_size=batch).rows(
        named=True
    )
    return row


@pytest.mark.parametrize(
    ("size", "basis"),
    [
        ((2, 2048, 12), "neighbouring batches"),
        ((2, 3000, 6), "other lengths"),
        ((4, 1500, 12), "other GPU counts"),
    ],
)
def test_a_size_never_run_is_estimated_and_marked(machine, size, basis):
    row = estimate(machine, *size)
    assert row["tokens_per_second"] == pytest.approx(rate(*size), rel=0.02)
    assert (row["is_estimate"], row["basis"]) == (True, f"estimate: interpolated from {basis}")
    noisy = estimate(machine, *size, model="noisy0")
    assert noisy["low_tokens_per_second"] < rate(*size) < noisy["high_tokens_per_second"]


@pytest.mark.parametrize(
    ("size", "why"),
    [
        ((16, 1024, 32), "outside the evidence"),
        ((2, 16384, 2), "outside the evidence"),
        ((2, 8192, 64), "at most 32768 tokens in a pass"),
        ((8, 1024, 12), "do not divide"),
        ((1, 1024, 48), "failed"),
    ],
)
def test_outside_the_evidence_it_declines(machine, size, why):
    row = estimate(machine, *size)
    assert (row["tokens_per_second"], row["low_tokens_per_second"], row["is_estimate"]) == (None, None, False)
    assert row["basis"].startswith("declined") and why in row["basis"]


def test_what_was_run_is_given_as_measured(machine):
    row = estimate(machine, 2, 1024, 8)
    assert (row["basis"], row["is_estimate"]) == ("measured", False)
    assert row["tokens_per_second"] == pytest.approx(rate(2, 1024, 8))


def test_distant_neighbours_give_a_wide_range(machine):
    row = estimate(machine, 1, 6144, 1, model="lengths")
    # The cost of a token is linear in the length, which gives 500.
    assert 250 < row["tokens_per_second"] < 1000
    assert row["low_tokens_per_second"] < 500 < row["high_tokens_per_second"]


def test_the_backtest_does_not_see_the_hidden_row(warehouse, load):
    load([run(batch_size=batch, tokens_per_second=rate) for batch, rate in ((2, 100), (3, 125), (6, 100))])
    # The ends are declined or extrapolated; the middle one is estimated near 100.
    rows = warehouse.query("estimate_accuracy", by="batch_size")
    assert rows.filter(breakdown="3")["median_error_pct"].item() == pytest.approx(20, abs=5)
    assert rows.filter(breakdown="6")["n_answered"].item() == 0


@pytest.mark.parametrize("data", ["sweep", "machine"])
def test_the_backtest_meets_its_targets(request, data):
    (row,) = request.getfixturevalue(data).query("estimate_accuracy").rows(named=True)
    assert row["answered_pct"] >= 95
    assert row["median_error_pct"] <= 3
    assert row["p90_error_pct"] <= 12
    assert 75 <= row["inside_range_pct"] <= 92
