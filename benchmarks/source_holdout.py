"""How well a job is predicted on a stack that the warehouse has not seen, or has seen three runs of.

Each CSV file in the folders is one source of measurements, and `_models.csv` has the shapes of its models. Each source
is hidden in turn, among all the others, and its runs are asked for with their settings. Sources are weighed equally.

Run: python -m benchmarks.source_holdout FOLDER...
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import duckdb
import polars as pl

from warehouse import Warehouse
from warehouse.sqlfiles.definitions import expand, views

_DRAWS = 3
_BACKTEST = """WITH {{ backtest(jobs=hidden, hide=CAST(NULL AS TEXT), label=source, stated=%s, is_exact=%s) }}
FROM judged"""
_ERROR = 100 * (pl.col("tokens_per_second") / pl.col("true_rate") - 1).abs()
_MEMORY_ERROR = 100 * (pl.col("peak_gib") / pl.col("true_gib") - 1).abs()
_VERDICT, _RAN = pl.col("fit_verdict"), pl.col("has_run")


def judged(
    warehouse: Warehouse, cases: Iterable[tuple[pl.DataFrame, pl.DataFrame]], stated: str = "traits"
) -> Iterator[pl.DataFrame]:
    """For each case of rows of `_present_jobs`: the judgement of the second, had only the first been measured.

    `stated` is SQL for the settings that the jobs are asked with.
    """
    sql = expand(_BACKTEST % (stated, stated == "traits")).sql
    with duckdb.connect() as connection:

        def store(name: str, rows: pl.DataFrame) -> None:
            connection.register("given", rows)
            connection.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given")

        for name in ("models", "accelerators"):
            store(name, warehouse.sql(f"FROM {name}"))
        for shown, hidden in cases:
            store("_present_jobs", shown)
            store("hidden", hidden)
            connection.execute(f"CREATE OR REPLACE TABLE _measured_jobs AS {views()['_measured_jobs'].sql}")
            yield connection.sql(sql).pl()


def _cases(jobs: pl.DataFrame, n_shown: int) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    for own in jobs.partition_by("source"):
        ran = own.filter(outcome="ran")
        for seed in range(_DRAWS if n_shown else 1):
            hidden = own.join(ran.sample(n_shown, seed=seed), "config_id", "anti")
            yield jobs.join(hidden, "config_id", "anti"), hidden


def _share(answers: pl.DataFrame, is_so: pl.Expr) -> float | None:
    """In percent, of the rows where it is not NULL."""
    share: float | None = answers.group_by("label").agg(x=is_so.mean()).select(100 * pl.mean("x")).item()
    return share


def _quantile(answers: pl.DataFrame, figure: pl.Expr, level: float) -> float | None:
    rows = answers.select("label", x=figure).drop_nulls().sort("x")
    weight = 1 / pl.len().over("label")
    value: float | None = rows.filter(weight.cum_sum() >= level * weight.sum())["x"].min()  # type: ignore[assignment]
    return value


def scores(answers: pl.DataFrame) -> dict[str, float | None]:
    has_rate = pl.when(pl.col("true_rate").is_not_null())
    is_inside = pl.col("true_rate").is_between("low_tokens_per_second", "high_tokens_per_second")
    return {
        "answered_pct": _share(answers, has_rate.then(_ERROR.is_not_null())),
        "median_error_pct": _quantile(answers, _ERROR, 0.5),
        "p90_error_pct": _quantile(answers, _ERROR, 0.9),
        "inside_range_pct": _share(answers, is_inside),
        "memory_median_error_pct": _quantile(answers, _MEMORY_ERROR, 0.5),
        "ran_refused_pct": _share(answers, pl.when(_RAN).then(_VERDICT == "does not fit")),
        "failed_promised_pct": _share(answers, pl.when(~_RAN).then(_VERDICT == "fits")),
        "unsure_pct": _share(answers, _VERDICT == "unsure"),
    }


def holdout(warehouse: Warehouse, shown: Iterable[int] = (0, 3)) -> pl.DataFrame:
    jobs = warehouse.sql(
        """SELECT jobs.* EXCLUDE (settings), parse_filename(path, true) AS source
        FROM _present_jobs AS jobs INNER JOIN runs USING (run_id) INNER JOIN sources USING (source_id)
        ORDER BY source, config_id""",
        warn=False,
    )
    rows = []
    for n_shown in shown:
        answers = pl.concat(judged(warehouse, _cases(jobs, n_shown)))
        for source, some in [*answers.group_by("label", maintain_order=True), (("all",), answers)]:
            rows.append({"runs_shown": n_shown, "source": source[0], **scores(some)})
    return pl.DataFrame(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        everything = Warehouse(Path(temporary) / "warehouse")
        everything.ingest(*(path for folder in sys.argv[1:] for path in sorted(Path(folder).glob("*.csv"))))
        print(holdout(everything).write_csv(float_precision=1), end="")
