"""The parts of the benchmark that time questions and the report."""

import shlex
import shutil
from pathlib import Path

import polars as pl

from benchmarks.bench import MEDIUM, SMALL, TUNEHOUSE, Bench
from benchmarks.logs import write_log
from benchmarks.timing import Command, in_turns, once, show, show_ratio
from ingest.files.discover import EXAMPLES, discover
from warehouse import Warehouse
from warehouse.sqlfiles.questions import saved_queries

_COUNT = (
    "import duckdb, sys; duckdb.execute('SELECT count(*) FROM read_parquet(?)', [sys.argv[1:]]).fetchall()"
)
# They hide each row or group in turn, and have no target against a count.
_BACKTESTS = ("estimate_accuracy", "predict_accuracy")
# Questions that need a subject get one from the synthetic data.
_WORKLOAD = "model=aster-1b-instruct method=full gpu_model=A100-SXM-80GB"
_JOB = f"{_WORKLOAD} num_gpus=8 seq_len=3000 batch_size=48"
PARAMETERS = {
    **dict.fromkeys(("compare", "compare_pairs"), "axis=gpu_model"),
    **dict.fromkeys(("fit", "estimate", "predict"), _JOB),
    "plan": "tokens=2B",
    "diff": "a=train b=rewind",
    "what_to_try": "run=train",
    "recommend": "model=aster-1b-instruct method=full seq_len=3000 tokens=2B",
}


def arguments_of(name: str) -> list[str]:
    question = saved_queries()[name]
    needs_one = any(each.is_required for each in question.parameters.values())
    return shlex.split(PARAMETERS.get(name, question.field("example")[0] if needs_one else ""))


def query(name: str, warehouse: Path, *more: str) -> Command:
    return Command(
        [*TUNEHOUSE, "query", name, *arguments_of(name), *more, "--format", "csv", "--warehouse", warehouse]
    )


def _with_records(bench: Bench, rows: int) -> Path:
    """The runs, and recipes, jobs and logs for the questions on those."""
    warehouse = Warehouse(
        shutil.copytree(bench.loaded(bench.csv(rows)), bench.folder / f"asked-{rows}", symlinks=True)
    )
    write_log(log := bench.folder / "train.log", rows * 30)
    warehouse.ingest(log, *(each.local_path for each in discover(EXAMPLES)))
    return warehouse.path


def questions(bench: Bench) -> None:
    """Each is asked once before it is timed, so the views that it reads are kept by then."""
    small = _with_records(bench, SMALL)
    count = Command(
        ["-c", _COUNT, *(small / part.path for part in Warehouse(small).snapshot().parts("runs"))]
    )
    ratios = []
    for name in [name for name in saved_queries() if name not in _BACKTESTS]:
        once(query(name, small))
        ours, bare = in_turns(bench.rounds, query(name, small), count)
        target = 4 if name in ("predict", "recommend") else 5
        ratios.append(
            show_ratio(f"`{name}` on 31,000 runs, {ours.peak_gib:.2f} GiB / bare count", ours, bare, target)
        )
    show("The median question / bare count", "", sorted(ratios)[len(ratios) // 2], 1.8)


def more_runs(bench: Bench) -> None:
    small, medium = (bench.loaded(bench.csv(rows)) for rows in (SMALL, MEDIUM))
    for name in saved_queries():
        more, fewer = in_turns(bench.rounds, query(name, medium), query(name, small))
        show_ratio(f"`{name}` on 310,000 / 31,000 runs", more, fewer, 12)


def _of_one_model(bench: Bench, configurations: int, nights: int) -> Path:
    """A dense synthetic sweep over GPUs, length and batch, run each night with 2% of noise."""
    place, night = (
        pl.int_range(configurations * nights) % configurations,
        pl.int_range(configurations * nights) // configurations,
    )
    gpus, tokens = 2 ** (place % 4), pl.col("seq_len") * pl.col("batch_size") / pl.col("num_gpus")
    noise = 0.97 + 0.06 * (pl.int_range(pl.len()).hash(0) % 1000) / 1000
    pl.select(
        num_gpus=gpus,
        seq_len=512 + 64 * (place // 40),
        batch_size=gpus * (1 + place // 4 % 10),
        measured_at=pl.date(2026, 1, 1) + pl.duration(days=night),
    ).with_columns(
        pl.lit(value).alias(name) for name, value in (each.split("=") for each in _WORKLOAD.split())
    ).with_columns(tokens_per_second=9000 * pl.col("num_gpus") * tokens / (tokens + 900) * noise).write_csv(
        source := bench.folder / f"dense-{configurations}-{nights}.csv"
    )
    return bench.loaded(source)


def dense_sweeps(bench: Bench) -> None:
    sizes = {
        "5,000 / 500 configurations of one model": ((5000, 1), (500, 1)),
        "365 / 36 nights of 200 configurations": ((200, 365), (200, 36)),
    }
    for work, both in sizes.items():
        warehouses = [_of_one_model(bench, *size) for size in both]
        timings = {name: in_turns(1, *(query(name, each) for each in warehouses)) for name in saved_queries()}
        steepest = max(timings, key=lambda name: timings[name][0].seconds[0] / timings[name][1].seconds[0])
        largest = max(timings, key=lambda name: timings[name][0].peak_gib)
        for name in dict.fromkeys(("estimate", steepest)):
            large, small = timings[name]
            show_ratio(f"{work}: `{name}`{', the steepest' * (name == steepest)}", large, small, 12)
        show(
            f"The most memory of any question there: `{largest}`", "", timings[largest][0].peak_gib, 1, "GiB"
        )


def many_ingests(bench: Bench) -> None:
    grown = Warehouse(bench.folder / "grown")
    for path in bench.split("nights", SMALL, 31):
        grown.ingest(path)
    for name in ("fastest", "scaling", "compare"):
        after, whole = in_turns(
            bench.rounds, query(name, grown.path), query(name, bench.loaded(bench.csv(SMALL)))
        )
        show_ratio(f"`{name}` after 1,000 ingests / after one", after, whole, 1.5)


def report(bench: Bench) -> None:
    commands = (
        Command(
            [
                *TUNEHOUSE,
                "report",
                "--out",
                bench.folder / name,
                "--warehouse",
                bench.loaded(bench.csv(SMALL), code),
            ],
            code=code,
        )
        for name, code in (("report", None), ("report-before", bench.before))
    )
    ours, then = in_turns(bench.rounds, *commands)
    show_ratio("`report` on 31,000 runs / before", ours, then, 0.5)


PARTS = (questions, more_runs, dense_sweeps, report, many_ingests)
