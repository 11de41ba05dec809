"""From a snapshot to the rows of the fitted tables."""

from functools import cache

import polars as pl

from ingest.schema import fits
from warehouse.engine.session import Session, sql_errors
from warehouse.predict import held_out, observations
from warehouse.predict.held_out import Backtest
from warehouse.predict.solver import Effect, Form
from warehouse.store.snapshot import Snapshot


@cache
def _forms(sql: str) -> dict[str, Form]:
    """The terms and effects of speed and memory, as the SQL lists them."""
    import duckdb

    with duckdb.connect() as connection:
        rows = connection.sql(sql).fetchall()
    forms = {}
    for quantity in ("speed", "memory"):
        sides: dict[str, int] = {}
        reached: dict[tuple[str, str, float], set[str]] = {}
        for _, kind, scope, prior, term, side, _ in (own := [row for row in rows if row[0] == quantity]):
            sides[term] = side
            reached.setdefault((kind, scope, prior), set()).add(term)
        effects = [
            Effect(*effect, tuple(term in terms for term in sides)) for effect, terms in reached.items()
        ]
        forms[quantity] = Form(list(sides), list(sides.values()), own[0][-1], effects)
    return forms


def learn(snapshot: Snapshot, sample_sql: str, effects_sql: str) -> dict[str, pl.DataFrame]:
    """No table, if no run teaches anything."""
    with Session(snapshot) as session, sql_errors("Cannot fit the predictions: "):
        variants = session.select_shipped(sample_sql, {}).pl()
    if variants.is_empty():
        return {}
    forms = _forms(effects_sql)
    variants = observations.with_telling_settings(variants.sort("config_id"))
    jobs = observations.with_likeliest_habits(forms["memory"], variants)
    found = {
        "speed": observations.of_speed(forms["speed"], jobs),
        "memory": observations.of_memory(forms["memory"], jobs),
    }
    observed = {quantity: each for quantity, each in found.items() if each}
    if not observed:
        return {}
    folds = held_out.deal(jobs, sum(each.problem.cost for each in observed.values()))
    backtests = {quantity: Backtest(each, folds) for quantity, each in observed.items()}
    coefficients = [
        (fold, quantity, *rest) for quantity, each in backtests.items() for fold, *rest in each.coefficients()
    ]
    is_nominal = "speed" in observed and observed["speed"].jobs["is_nominal"].any()
    return {
        fits.COEFFICIENTS.name: pl.DataFrame(coefficients, list(fits.COEFFICIENTS.columns), orient="row"),
        fits.FOLDS.name: _folds(folds, backtests),
        fits.SETUPS.name: _setups(jobs),
        fits.STATUS.name: pl.DataFrame({"is_stale": False, "is_nominal": is_nominal}),
    }


def _folds(folds: dict[str, dict[str, int]], backtests: dict[str, Backtest]) -> pl.DataFrame:
    rows: list[dict[str, object]] = []
    for hide, groups in folds.items():
        ranges: dict[int, dict[str, float]] = {fold: {} for fold in (0, *groups.values())}
        for fold, figures in ranges.items():
            for quantity, backtest in backtests.items():
                figures[f"{quantity}_noise"] = backtest.noise(fold)
                figures[f"{quantity}_spread"] = backtest.spread(hide, fold)
            figures["slack"] = backtests["memory"].slack(fold) if "memory" in backtests else 1.0
        rows += [
            {"hide": hide, "hidden": group, "fold": fold, **ranges[fold]}
            for group, fold in [*groups.items(), (None, 0)]
        ]
    return pl.DataFrame(rows)


def _setups(jobs: pl.DataFrame) -> pl.DataFrame:
    alike = ["method", "dtype", "harness", "traits"]
    setup = ["model", "gpu_model", *alike, "usual_stage", "usual_checkpointing", "size"]
    return (
        jobs.with_columns(n_alike=(pl.col("n_runs") * pl.col("has_run")).sum().over(alike))
        .group_by(*setup, "n_alike", is_large=pl.col("num_gpus") > 8, maintain_order=True)
        .agg(
            pl.col("num_gpus").max(),
            pl.col("n_runs").sum(),
            pl.col("run_id").min(),
            usual_accum=pl.col("grad_accum").filter(pp_size=1).quantile(0.5, "lower").cast(int),
        )
        .drop("is_large")
    )
