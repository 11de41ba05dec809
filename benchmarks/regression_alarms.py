"""How often `change_points`, `regressions` and the gate find a change that is not there, and one that is.

The histories are seeded and synthetic: 20 configurations, 60 nights, one run a night, 2% noise of each run and a 2%
shift that a night's runs share. Run: python -m benchmarks.regression_alarms [HISTORIES]
"""

import itertools
import math
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from warehouse import Warehouse

CONFIGURATIONS, NIGHTS, NOISE = 20, 60, 0.02
FIRST_NIGHT = date(2026, 1, 1)
STEP_NIGHT = NIGHTS - 10


def step(night: int) -> float:
    return 0.85 if night >= STEP_NIGHT else 1


def drift(night: int) -> float:
    return 1 - 0.17 * night / (NIGHTS - 1)


@dataclass(frozen=True)
class Scenario:
    # The true speed on each night, of the first `n_changed` configurations.
    speed: Callable[[int], float] = lambda _: 1
    n_changed: int = 0
    # The share of runs that are 30% slow.
    slow_share: float = 0


SCENARIOS = {
    "unchanged": Scenario(),
    "unchanged, 3% of runs slow": Scenario(slow_share=0.03),
    "15% step in one": Scenario(step, 1),
    "15% step in all": Scenario(step, CONFIGURATIONS),
    "15% step in one, 3% of runs slow": Scenario(step, 1, 0.03),
    "17% drift in one": Scenario(drift, 1),
    "17% drift in all": Scenario(drift, CONFIGURATIONS),
}


def load_histories(folder: Path, scenario: Scenario, n_histories: int, seed: int) -> Warehouse:
    """Each history is a model, so that one query with `by=model` judges each as if it were alone."""
    draw = random.Random(seed)
    lines = ["model,seq_len,measured_at,tokens_per_second"]
    for history in range(n_histories):
        for night in range(NIGHTS):
            day, shift = FIRST_NIGHT + timedelta(night), draw.gauss(0, NOISE)
            for length in range(1, CONFIGURATIONS + 1):
                rate = 1e5 / length * math.exp(shift + draw.gauss(0, NOISE))
                rate *= scenario.speed(night) if length <= scenario.n_changed else 1
                rate *= 0.7 if draw.random() < scenario.slow_share else 1
                lines.append(f"history{history},{length},{day},{rate}")
    (folder / "nights.csv").write_text("\n".join(lines))
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(folder / "nights.csv")
    return warehouse


def shares(warehouse: Warehouse, scenario: Scenario, n_histories: int) -> dict[str, float]:
    """The share of histories with each outcome."""
    found = warehouse.query("change_points", by="model")

    def share(rows: pl.DataFrame) -> float:
        return rows["model"].n_unique() / n_histories

    if not scenario.n_changed:
        latest = warehouse.query("regressions", by="model", across="date", latest=True, verdict="confirmed")
        return {"any finding": share(found), "a regression confirmed on the last night": share(latest)}
    planted = found.filter(pl.col("ratio") < 1, "is_open", pl.col("seq_len").fill_null(1) == 1)
    if scenario.speed is step:
        days_off = (pl.col("changed_at") - (FIRST_NIGHT + timedelta(STEP_NIGHT))).dt.total_days().abs()
        planted = planted.filter(days_off <= 1)
    right = planted.filter(kind=scenario.speed.__name__)
    alone = found.filter(pl.len().over("model") == 1).join(right, "finding_id", "semi")
    return {"found": share(planted), "of the right kind": share(right), "and the only finding": share(alone)}


def _two_versions(folder: Path, n_pairs: int, n_configurations: int, drop: float, seed: int) -> Warehouse:
    """Pairs of versions with 3 repeats, each a model. In those named `drop`, the first configuration is slower."""
    draw, lines = random.Random(seed), ["model,seq_len,framework_version,tokens_per_second"]
    for kind, pair, length, version, _ in itertools.product(
        ("drop", "same"), range(n_pairs), range(1, n_configurations + 1), (1, 2), range(3)
    ):
        rate = 1e5 / length * (1 - drop if (kind, length, version) == ("drop", 1, 2) else 1)
        lines.append(f"{kind}{pair},{length},{version},{rate * draw.gauss(1, NOISE)}")
    (folder / "versions.csv").write_text("\n".join(lines))
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(folder / "versions.csv")
    return warehouse


def _found_and_false(alarms: pl.DataFrame, n_pairs: int) -> tuple[float, float]:
    is_planted = pl.col("model").str.starts_with("drop")
    found, false = alarms.filter(is_planted, seq_len=1), alarms.filter(~is_planted)
    return found["model"].n_unique() / n_pairs, false["model"].n_unique() / n_pairs


def confirmed_shares(folder: Path, n_pairs: int, seed: int) -> tuple[float, float]:
    """How often `regressions` confirms a 15% drop in one of 100 configurations, and anything where there is none."""
    warehouse = _two_versions(folder, n_pairs, 100, 0.15, seed)
    return _found_and_false(warehouse.query("regressions", by="model", verdict="confirmed"), n_pairs)


def gate_shares(folder: Path, n_pairs: int, seed: int) -> tuple[float, float]:
    """How often the gate fails for a 10% drop in one of 10 configurations, and where there is none.

    Whether a configuration is worse rests on its own runs alone, so one call judges all pairs.
    """
    gated = _two_versions(folder, n_pairs, 10, 0.1, seed).gate("framework_version=1", "framework_version=2")
    return _found_and_false(gated.rows.filter("is_worse"), n_pairs)


def main(n_histories: int = 200) -> None:
    for seed, (name, scenario) in enumerate(SCENARIOS.items()):
        with tempfile.TemporaryDirectory() as folder:
            measured = shares(
                load_histories(Path(folder), scenario, n_histories, seed), scenario, n_histories
            )
        print(f"{name}: {', '.join(f'{what} {share:.1%}' for what, share in measured.items())}", flush=True)
    for name, measure, n_pairs in (
        ("regressions", confirmed_shares, n_histories),
        ("gate", gate_shares, 10 * n_histories),
    ):
        with tempfile.TemporaryDirectory() as folder:
            found, false = measure(Path(folder), n_pairs, seed=1)
        print(f"two versions with repeats, {name}: found {found:.1%}, false alarms {false:.1%}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
