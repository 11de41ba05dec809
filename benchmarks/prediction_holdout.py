"""Test the predictions with runs really taken away, on a copy of a warehouse.

Run: python -m benchmarks.prediction_holdout WAREHOUSE [model|model_gpu|recommend|next_runs]
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.source_holdout import judged, scores
from warehouse import Warehouse

# Of a job's settings, only the ZeRO stage is stated.
_STATED = "list_filter(traits, lambda trait: trait LIKE 'zero_stage=%')"
_SIZE = ["model", "method", "gpu_model", "num_gpus", "seq_len", "micro_batch"]
_PRICES = {"A100-SXM-80GB": 1.8, "A100-PCIe-80GB": 1.4, "L40S": 0.9, "H100-PCIe": 2.4}
_STARTS = 3
# GPU-hours spent by the end of each round.
_ROUNDS = (8, 32, 128)


def tried(warehouse: Warehouse) -> pl.DataFrame:
    return warehouse.sql(
        """SELECT * EXCLUDE (settings), 'own' AS source FROM _present_jobs
        WHERE is_current AND NOT is_published AND (outcome = 'ran' OR is_too_large) ORDER BY config_id""",
        warn=False,
    )


@contextmanager
def without(warehouse: Warehouse, jobs: pl.DataFrame) -> Iterator[None]:
    runs = warehouse.sql("SELECT run_id, config_id FROM run_metrics").join(jobs, "config_id", "semi")
    before = warehouse.snapshot().number
    warehouse.exclude(*runs["run_id"], reason="held out")
    yield
    warehouse.rollback(before)


def hiding(warehouse: Warehouse, *columns: str) -> pl.DataFrame:
    jobs = tried(warehouse)
    cases = ((jobs.join(some, "config_id", "anti"), some) for some in jobs.partition_by(columns))
    answers = pl.concat(judged(warehouse, cases, _STATED))
    is_sure = pl.col("fit_verdict") != "unsure"
    fits = (
        pl.when(is_sure)
        .then(pl.col("fit_verdict") == "fits")
        .otherwise(pl.col("peak_gib") <= pl.col("card_gib"))
    )
    is_right = fits == pl.col("has_run")
    return pl.DataFrame([scores(answers)]).hstack(
        answers.select(
            memory_inside_range_pct=100 * pl.col("true_gib").is_between("low_gib", "high_gib").mean(),
            fit_right_pct=100 * is_right.mean(),
            fit_right_when_sure_pct=100 * is_right.filter(is_sure).mean(),
        )
    )


def first_choices(warehouse: Warehouse) -> pl.DataFrame:
    """How much more `recommend`'s first measured choice costs than the best, at synthetic prices."""
    prices = warehouse.path.parent / "prices.csv"
    pl.DataFrame({"gpu_model": list(_PRICES), "usd_per_gpu_hour": _PRICES.values()}).write_csv(prices)
    warehouse.ingest(prices)
    cost = pl.col("gpu_model").replace_strict(_PRICES) / pl.col("measured_rate")
    extras = []
    for jobs in tried(warehouse).drop_nulls("measured_rate").partition_by("model"):
        with without(warehouse, jobs):
            for (model, method, length), sizes in jobs.group_by("model", "method", "seq_len"):
                sizes = sizes.with_columns(
                    extra=cost / cost.min() - 1, batch=pl.col("micro_batch") * pl.col("num_gpus")
                )
                offers = warehouse.query(
                    "recommend", model=model, method=method, seq_len=length, tokens=1e9, top=99
                )
                # Of the offer's GPUs, the measured batch nearest to the offer's.
                met = offers.join(sizes, ["gpu_model", "num_gpus"]).sort(
                    "place", (pl.col("batch") / pl.col("batch_size")).log().abs(), "batch"
                )
                extras.append(100 * met["extra"][0] if met.height else None)
    extra = pl.col("extra")
    return pl.DataFrame({"extra": extras}).select(
        workloads=pl.len(),
        answered=extra.count(),
        median_extra_pct=extra.median(),
        p90_extra_pct=extra.quantile(0.9),
    )


def _campaign(
    warehouse: Warehouse, pool: pl.DataFrame, seed: int, is_guided: bool
) -> Iterator[dict[str, float]]:
    """After each round of runs from the pool: the GPU-hours spent, and the median error on the rest of the pool."""
    shuffled = pool.sample(fraction=1, shuffle=True, seed=seed)
    # One run of each model, method and GPU model, so that the warehouse knows which there are.
    made = shuffled.filter(pl.any_horizontal(pl.col("model", "method", "gpu_model").is_first_distinct()))
    spent = 0.0
    for limit in (*_ROUNDS, 0):
        left = shuffled.join(made, "config_id", "anti", maintain_order="left")
        with without(warehouse, left):
            error = scores(*judged(warehouse, [(made.drop("hours"), left)], _STATED))["median_error_pct"]
            yield {"gpu_hours": spent, "error_pct": error or 0.0}
            if is_guided and limit:
                advice = warehouse.query("next_runs", budget_gpu_hours=1e6, top=5000)
                advice = advice.with_columns(micro_batch=pl.col("micro_batch_size").cast(float))
                ranks = advice.group_by(_SIZE).agg(pl.col("place").min())
                left = left.join(ranks, _SIZE, "left", maintain_order="left").sort(
                    "place", nulls_last=True, maintain_order=True
                )
        chosen = left.head(max(1, left.filter(pl.col("hours").cum_sum() <= limit - spent).height)).select(
            pool.columns
        )
        made, spent = pl.concat([made, chosen]), spent + sum(chosen["hours"])


def campaigns(warehouse: Warehouse) -> pl.DataFrame:
    """The error against the GPU-hours spent, by `next_runs` and by random choice, as means over seeded starts."""
    hours = warehouse.sql("SELECT config_id, num_gpus * runtime_seconds / 3600 AS hours FROM run_metrics")
    pool = tried(warehouse).drop_nulls("measured_rate").join(hours, "config_id").sort("config_id")
    rows = [
        {"choice": "next_runs" if is_guided else "random", "round": turn, **row}
        for is_guided in (True, False)
        for seed in range(_STARTS)
        for turn, row in enumerate(_campaign(warehouse, pool, seed, is_guided))
    ]
    curves = pl.DataFrame(rows).group_by("choice", "round", maintain_order=True).mean()
    guided, random = curves.partition_by("choice")
    # The first GPU-hours at which `next_runs` had the error that random choice has in a round.
    reached = np.interp(
        -random["error_pct"], -guided["error_pct"].cum_min(), guided["gpu_hours"], right=np.nan
    )
    return pl.concat([guided, random.with_columns(guided_gpu_hours=reached)], how="diagonal")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        copy = Warehouse(shutil.copytree(sys.argv[1], Path(temporary) / "warehouse", symlinks=True))
        tests = {
            "model": lambda: hiding(copy, "model"),
            "model_gpu": lambda: hiding(copy, "model", "gpu_model"),
            "recommend": lambda: first_choices(copy),
            "next_runs": lambda: campaigns(copy),
        }
        print(tests[sys.argv[2] if sys.argv[2:] else "model"]().write_csv(float_precision=1), end="")
