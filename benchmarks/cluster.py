"""10,000,000 runs: on DuckDB, and on a standalone Spark master with two workers on this machine."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import cast

import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.answers import arguments_of, query
from benchmarks.bench import LARGE, Bench
from benchmarks.timing import in_turns, once, show, show_ratio
from warehouse import TunehouseError, Warehouse
from warehouse.ask.answers import ask
from warehouse.dialects.spark.session import SparkSession
from warehouse.engine.session import Session

_HOST = "127.0.0.1"
# Together they must leave room on a machine of 24 GiB.
_DRIVER_MEMORY, _WORKER_MEMORY, _DUCKDB_MEMORY = "3g", "4g", "4GB"
# Nearly every synthetic run is a configuration of its own, so most answers for all models have millions of rows.
_MODEL = "aster-1b-instruct"
_OF_ALL_MODELS = ("failures", "outcomes", "whats_new", "fastest:all")
_NAME_A_RUN = ("a", "b", "run")
_TWO_RUNS = (
    f"SELECT run_id FROM configs WHERE model = '{_MODEL}' AND outcome = 'ran' ORDER BY config_id LIMIT 2"
)
_MOST_SECONDS = 600


@contextmanager
def _standalone(folder: Path) -> Iterator[str]:
    """The master's address. Each worker has one core."""
    package = find_spec("pyspark")
    if package is None or package.origin is None:
        sys.exit("This part needs PySpark: pip install '.[spark]'")
    home = Path(package.origin).parent
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    address = f"spark://{_HOST}:{port}"
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_LOCAL_IP=_HOST,
        SPARK_LOCAL_DIRS=str(folder),
        PYSPARK_SUBMIT_ARGS=f"--driver-memory {_DRIVER_MEMORY} --executor-memory {_WORKER_MEMORY} "
        "--conf spark.sql.shuffle.partitions=2 "
        "--conf spark.log.level=ERROR --conf spark.ui.showConsoleProgress=false pyspark-shell",
    )
    worker = ["worker.Worker", "--cores", "1", "--memory", _WORKER_MEMORY, "--work-dir", str(folder), address]
    with ExitStack() as stack:
        for name, *options in (["master.Master", "--port", str(port)], worker, worker):
            command = [
                str(home / "bin/spark-class"),
                f"org.apache.spark.deploy.{name}",
                "--host",
                _HOST,
                *options,
            ]
            stack.callback(
                subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).terminate
            )
        yield address


def _timed(session: Session, case: str) -> tuple[pl.DataFrame, float]:
    name = case.partition(":")[0]
    given = dict(each.split("=", 1) for each in arguments_of(name))
    if case not in _OF_ALL_MODELS and "model" in session.question(name).parameters:
        given["model"] = _MODEL
    if runs := [key for key in given if key in _NAME_A_RUN]:
        given |= zip(runs, (run_id for (run_id,) in session.select_here(_TWO_RUNS).fetchall()), strict=False)
    start = time.perf_counter()
    return ask(session, name, given, with_notes=False, why_empty=False).frame(), time.perf_counter() - start


def _compared(on_duckdb: Session, on_spark: SparkSession, case: str) -> float:
    """Spark's time over DuckDB's, if it gives the same rows in time."""
    limit = threading.Timer(_MOST_SECONDS, on_spark.spark.sparkContext.cancelAllJobs)
    try:
        expected, alone = _timed(on_duckdb, case)
        limit.start()
        found, shared = _timed(on_spark, case)
        assert_frame_equal(found, expected, check_row_order=False, rel_tol=1e-6)
        ratio = shared / alone
        outcome = f"{shared:.1f} s / {alone:.1f} s | {ratio:.1f} × | | {found.height:,} equal rows"
    except (AssertionError, TunehouseError) as error:
        ratio, outcome = float("inf"), f"| | | FAILED: {str(error).splitlines()[0][:150]}"
    finally:
        limit.cancel()
    print(f"| `{case}`, Spark / DuckDB | {outcome} |", flush=True)
    return ratio


def _huge(bench: Bench) -> Path:
    """The warehouse, with its views kept."""
    path = bench.loaded(bench.csv(10 * LARGE))
    bench.csv(10 * LARGE).unlink(missing_ok=True)
    with Warehouse(path).session() as session:
        session.connection.execute("SET memory_limit = '8GB'")
        session.make_views(["_measured_jobs"])
    return path


def huge_questions(bench: Bench) -> None:
    path, of_model = _huge(bench), f"model={_MODEL}"
    for name in ("predict", "recommend", "next_runs"):
        question = query(name, path, *[of_model] * (name == "next_runs"))
        once(question)
        ours, fastest = in_turns(bench.rounds, question, query("fastest", path, of_model))
        show_ratio(f"`{name}` for one model on 10,000,000 runs / `fastest`", ours, fastest, 3)
        show("Its peak memory", "", ours.peak_gib, 2, "GiB")


def spark_cluster(bench: Bench) -> None:
    """TUNEHOUSE_BENCH_QUESTIONS, separated by commas, chooses some. `fastest:all` is of all models."""
    path = _huge(bench)
    with (
        _standalone(bench.folder / "spark") as address,
        Warehouse(path).session() as on_duckdb,
        Warehouse(path, engine="spark", spark_address=address).session() as on_spark,
    ):
        on_duckdb.connection.execute(f"SET memory_limit = '{_DUCKDB_MEMORY}'")
        cases = os.environ.get("TUNEHOUSE_BENCH_QUESTIONS", ",".join([*on_duckdb.questions, "fastest:all"]))
        ratios = [_compared(on_duckdb, cast(SparkSession, on_spark), case) for case in cases.split(",")]
    show("The median question on 10,000,000 runs, Spark / DuckDB", "", median(ratios), 6)
