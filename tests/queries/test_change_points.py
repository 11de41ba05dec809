"""`change_points`, `history` and their agreement with `regressions`, on synthetic nights. Each model is a history."""

import math
import random
from datetime import date, timedelta

import polars as pl
import pytest

from benchmarks.regression_alarms import SCENARIOS, load_histories, shares
from ingest.errors import UsageError
from tests.support import run, write_rows
from warehouse import Warehouse


def day(night):
    return date(2026, 3, 1) + timedelta(night)


def nights(model, speeds, n_configs=1, noise=0.0, changed=None, **changes):
    """The first `changed` configurations follow `speeds`, and the others stay at 1,000 tokens/s."""
    draw = random.Random(model)
    return [
        run(model=model, batch_size=config + 1, measured_at=day(night), **changes)
        | {"tokens_per_second": 1000 * speed * math.exp(draw.gauss(0, noise))}
        for config in range(n_configs)
        for night, speed in enumerate(speeds if config < (changed or n_configs) else [1] * len(speeds))
    ]


def versions(model, speeds, n_configs=1, noise=0.0):
    rows = nights(model, speeds, n_configs, noise)
    return [row | {"measured_at": "", "framework_version": f"2.{row['measured_at'].day + 7}"} for row in rows]


HISTORIES = {
    "step": nights("step", [1] * 20 + [0.85] * 10, noise=0.02),
    "mended": nights("mended", [1] * 15 + [0.8] * 6 + [1] * 15, noise=0.02),
    "half-mended": nights("half-mended", [1] * 5 + [0.5] * 5 + [0.75] * 5),
    "drift": nights("drift", [1] * 30 + [1 - 0.2 * (n + 1) / 30 for n in range(30)], noise=0.005),
    "second-night": nights("second-night", [1, 0.5, 0.5]),
    "first-night": nights("first-night", [1] * 9 + [0.5]),
    "bad-night": nights("bad-night", [1] * 9 + [0.7] + [1] * 9, n_configs=8, noise=0.01),
    "most": nights("most", [1, 0.91], n_configs=31, changed=25),
    **{
        f"most{n}": nights(f"most{n}", [1] + [0.91] * n, n_configs=31, changed=25, noise=0.002)
        for n in (2, 3, 4, 9)
    },
    "together": nights("together", [1] * 20 + [0.9] * 10, n_configs=9, noise=0.02),
    "small": nights("small", [1] * 20 + [0.97] * 20, n_configs=9, noise=0.01),
    "release": versions("release", [1, 0.85], n_configs=270, noise=0.02),
    "releases": versions("releases", [1, 0.5, 0.5]),
    "side-by-side": [
        *nights("side-by-side", [0.5] * 10, framework_version="1"),
        *nights("side-by-side", [1] * 6 + [0.8] * 4, framework_version="2"),
    ],
    "failures": [
        row | {"is_valid": False, "tokens_per_second": ""} if row["measured_at"] in (day(2), day(6)) else row
        for row in nights("failures", [1] * 6 + [0.8] * 4)
    ],
    "samples": [
        row | {"tokens_per_second": "", "seq_len": "", "samples_per_second": row["tokens_per_second"]}
        for row in nights("samples", [1] * 4 + [0.5] * 2)
    ],
    "weekly": nights("weekly", ([1] * 5 + [0.88] * 2) * 6, n_configs=6, noise=0.01),
    "weekly-step": nights(
        "weekly-step", [(0.9 if n % 7 > 4 else 1) * (0.85 if n > 29 else 1) for n in range(42)]
    ),
    "memory": [
        row | {"peak_memory_gib": 40 if row["measured_at"] < day(4) else 50}
        for row in nights("memory", [1] * 8)
    ],
}


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    folder = tmp_path_factory.mktemp("histories")
    warehouse = Warehouse(folder / "warehouse")
    rows = [{"is_valid": True} | row for rows in HISTORIES.values() for row in rows]
    warehouse.ingest(write_rows(folder / "runs.csv", rows))
    return warehouse


@pytest.fixture(scope="module")
def findings(histories):
    return histories.query("change_points", by="model")


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("step", [("step", day(20), 0.85, True, None, 1)]),
        ("mended", [("step", day(15), 0.8, False, day(21), 1), ("step", day(21), 1.25, False, None, 1)]),
        ("half-mended", [("step", day(5), 0.5, True, None, 1), ("step", day(10), 1.5, False, None, 1)]),
        ("second-night", [("step", day(1), 0.5, True, None, 1)]),
        ("first-night", []),
        ("bad-night", []),
        ("most", [("step", day(1), 0.91, True, None, 25)]),
        *((f"most{n}", [("step", day(1), 0.91, True, None, 25)]) for n in (2, 3, 4, 9)),
        ("together", [("step", day(20), 0.9, True, None, 9)]),
        ("small", []),
        ("release", [("step", None, 0.85, True, None, 270)]),
        ("releases", [("step", None, 0.5, True, None, 1)]),
        ("side-by-side", [("step", day(6), 0.8, True, None, 1)]),
        ("failures", [("step", day(7), 0.8, True, None, 1)]),
        ("samples", [("step", day(4), 0.5, True, None, 1)]),
        ("memory", []),
        ("weekly", []),
        ("weekly-step", [("step", day(30), 0.85, True, None, 1)]),
    ],
)
def test_the_findings_of_a_history(findings, model, expected):
    rows = findings.filter(model=model).select(
        "kind", "changed_at", "ratio", "is_open", "recovered_at", "n_configs"
    )
    assert rows.rows() == [(*row[:2], pytest.approx(row[2], rel=0.03), *row[3:]) for row in expected]


def test_a_drift_has_its_start_and_its_whole_size(findings):
    (row,) = findings.filter(model="drift").rows(named=True)
    assert (row["kind"], row["is_open"], row["drifted_until"]) == ("drift", True, day(59))
    assert abs((row["changed_at"] - day(30)).days) <= 3
    assert (row["before_value"], row["after_value"]) == pytest.approx((1000, 800), rel=0.015)


@pytest.mark.slow
def test_a_finding_names_what_its_configurations_share(histories, findings):
    (row,) = findings.filter(model="release").rows(named=True)
    assert (row["baseline_version"], row["framework_version"]) == ("2.8", "2.9")
    assert (row["seq_len"], row["batch_size"]) == (1024, None)
    each = histories.query("change_points", by="model", model="release", per="configuration")
    assert each["batch_size"].sort().to_list() == list(range(1, 271))
    assert set(each["finding_id"]) == {row["finding_id"]}


@pytest.mark.slow
def test_another_metric_has_its_own_sense_of_worse(histories):
    rows = histories.query("change_points", metric="peak_memory_gib", is_open=True)
    assert rows.select("model", "changed_at", "ratio", "is_worse").rows() == [
        ("memory", day(4), pytest.approx(1.25), True)
    ]


@pytest.mark.slow
def test_no_finding_says_what_was_looked_at(histories):
    assert "history of 9 configurations" in histories.notes("change_points", model="small")[0]
    with pytest.raises(UsageError, match="gpu_model"):
        histories.query("change_points", by="gpu_modl")


def test_history_gives_each_night_and_its_failures(histories, findings):
    rows = histories.query("history", model="failures")
    assert rows["measured_on"].to_list() == list(map(day, range(10)))
    assert rows["value"].to_list() == [1000, 1000, None, 1000, 1000, 1000, None, 800, 800, 800]
    assert rows["n_failed"].sum() == 2
    assert set(rows["series_id"]) == set(findings.filter(model="failures")["series_id"])


@pytest.mark.slow
def test_regressions_confirms_just_the_slow_downs_that_are_change_points(histories, findings):
    rows = histories.query("regressions", by="model")
    confirmed = (
        rows.filter(verdict="confirmed")
        .group_by("finding_id")
        .agg(pl.len().cast(int), pl.col("ratio").median().round(3), pl.col("is_open").any())
    )
    slower = findings.filter("is_worse").select(
        "finding_id", "n_configs", pl.col("ratio").round(3), "is_open"
    )
    assert sorted(confirmed.rows()) == sorted(slower.rows())
    assert rows.filter(model="most")["n_configs"].to_list() == [25] * 25
    assert rows.filter(model="first-night").select("verdict", "is_open").rows() == [("unconfirmed", True)]
    assert rows.filter(pl.col("model").is_in(["weekly", "small"])).is_empty()


@pytest.mark.slow
def test_noisy_histories_give_the_planted_step_and_nothing_else(tmp_path):
    """The benchmark does the same on 200 histories."""
    scenario = SCENARIOS["15% step in one, 3% of runs slow"]
    assert shares(load_histories(tmp_path, scenario, 5, seed=0), scenario, 5)["and the only finding"] == 1
