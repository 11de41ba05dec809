"""Seeded properties of the answers, on synthetic runs."""

import itertools
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support import run, write_rows
from warehouse import Warehouse
from warehouse.ask.answers import ask

pytestmark = pytest.mark.slow

SIZE = {"model": "a", "num_gpus": 2, "seq_len": 1500, "batch_size": 16}
QUESTIONS = {
    "compare": {"axis": "method"},
    "compare_pairs": {"axis": "num_gpus"},
    "estimate": SIZE,
    "fit": SIZE,
    "plan": {"tokens": "2B"},
    "regressions": {"verdict": "any"},
    **{name: {} for name in ("coverage", "doubts", "energy", "estimate_accuracy", "failures", "fastest")},
    **{name: {} for name in ("max_batch", "min_gpus", "node_cost", "scaling", "scaling_limit")},
}


def ragged_sweep(seed):
    """A sweep with holes, repeats, failures, ties and several matches for one configuration."""
    draw = random.Random(seed)
    methods = ({"method": "full"}, {"method": "lora", "r": 4}, {"method": "lora", "r": 16})
    places = ((1, 1, False), (2, 1, False), (2, 2, True), (4, 2, False), (4, 2, True))
    rows = []
    for model, method, (gpus, nodes, roce), length, batch, version in itertools.product(
        "ab", methods, places, (512, 1024, 2048), (8, 16, 32), ("1.9", "1.10")
    ):
        for _ in range(draw.choice((0, 1, 1, 3))):
            ran = draw.random() > 0.15
            rows.append(
                run(model=model, **method, num_gpus=gpus, num_nodes=nodes, enable_roce=roce, seq_len=length)
                | {
                    "batch_size": batch,
                    "framework_version": version,
                    "is_valid": ran,
                    "gpu_power_avg_watts": 300,
                }
                | {"tokens_per_second": gpus * draw.randrange(800, 1200, 50) if ran else None}
            )
    return rows


def ingested(folder, *files):
    folder.mkdir(exist_ok=True)
    warehouse = Warehouse(folder / "warehouse")
    for number, rows in enumerate(files):
        warehouse.ingest(write_rows(folder / f"{number}.csv", rows))
    return warehouse


def test_row_order_splitting_and_ingesting_twice_change_no_answer(tmp_path):
    rows = ragged_sweep(1)
    shuffled = random.Random(2).sample(rows, len(rows))
    whole = ingested(tmp_path / "whole", rows)
    pieces = ingested(tmp_path / "pieces", shuffled[:200], shuffled[200:], shuffled[100:400], shuffled)
    with whole.session() as first, pieces.session() as second:
        for name, params in QUESTIONS.items():
            expected, found = (ask(each, name, params, with_notes=False).frame() for each in (first, second))
            assert expected.height, name
            assert_frame_equal(found, expected, rel_tol=1e-9)


@pytest.mark.parametrize(
    ("seed", "axis", "one", "other"),
    [(3, "method", "full", "lora"), (4, "num_gpus", 2, 4), (5, "batch_size", 8, 32), (6, "num_nodes", 1, 2)],
)
def test_swapping_the_sides_inverts_the_ratio(tmp_path, seed, axis, one, other):
    warehouse = ingested(tmp_path, ragged_sweep(seed))
    there, back = (
        warehouse.query("compare", axis=axis, baseline=a, candidate=b).row(0, named=True)
        for a, b in ((one, other), (other, one))
    )
    assert there["n_pairs"] == back["n_pairs"] > 20
    assert there["n_only_baseline_ran"] == back["n_only_candidate_ran"]
    mirrored = {"median": "median", "geomean": "geomean", "min": "max", "low": "high"}
    for name, mirror in mirrored.items():
        assert there[f"{name}_ratio"] * back[f"{mirror}_ratio"] == pytest.approx(1, rel=1e-9)
    pairs = warehouse.query("compare_pairs", axis=axis, baseline=one, candidate=other)
    assert pairs["baseline_run_id"].is_unique().all() and pairs["candidate_run_id"].is_unique().all()


def test_a_planted_effect_is_recovered_under_planted_confounding(tmp_path):
    """The kernel costs 10%, but was mostly tried on short samples, which are much faster."""
    rows = []
    for seed in range(10):
        draw = random.Random(seed)
        for length, kernel in itertools.product(range(1, 121), ("a", "b")):
            if draw.random() < (0.9 if (length < 60) == (kernel == "b") else 0.2):
                rate = 1e6 / (length + 10) * (0.9 if kernel == "b" else 1) * draw.gauss(1, 0.02)
                rows.append(run(model=f"m{seed}", seq_len=length, kernel=kernel, tokens_per_second=rate))
    means = dict(pl.DataFrame(rows).group_by("kernel").agg(pl.mean("tokens_per_second")).rows())
    assert means["b"] / means["a"] > 1.3
    found = ingested(tmp_path, rows).query("compare", axis="kernel", by="model")
    assert found["verdict"].to_list() == ["slower"] * 10
    assert found["geomean_ratio"].to_list() == pytest.approx([0.9] * 10, abs=0.02)
