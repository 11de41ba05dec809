"""A session whose queries run on Apache Spark, over the same Parquet files.

DuckDB still binds each query, without running it. That gives the same errors and column types on both engines.
Spark reads the snapshot's kept views. DuckDB computes them in a small warehouse, and Spark in a large one.
"""

import os
import re
import shutil
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlglot import exp
from sqlglot.errors import OptimizeError
from sqlglot.optimizer.pushdown_projections import pushdown_projections

from ingest.errors import TunehouseError, UsageError
from ingest.schema import TABLES
from warehouse.dialects.translate import TranslationError, flat_name
from warehouse.dialects.translate.flatten import flatten
from warehouse.dialects.translate.to_spark import ToSpark
from warehouse.dialects.translate.to_spark.values import file_path
from warehouse.engine import catalog, kept
from warehouse.engine.session import Params, Relation, Session, sql_errors
from warehouse.engine.tokens import tokens
from warehouse.sqlfiles.definitions import views
from warehouse.sqlfiles.includes import placeholders
from warehouse.sqlfiles.quoting import identifier
from warehouse.store.snapshot import Snapshot

_TYPES = {
    "text": "STRING",
    "int": "BIGINT",
    "float": "DOUBLE",
    "bool": "BOOLEAN",
    "timestamp": "TIMESTAMP_NTZ",
    "map": "STRING",
}
_LONGEST_CHAIN = 3
_MOST_SMALL_ROWS = 100_000
_SETTINGS = {
    # The translation counts on these two.
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    # Its cost doubles with each alias of a column.
    "spark.sql.constraintPropagation.enabled": "false",
    # It would go over the whole plan after each of the optimiser's rules.
    "spark.sql.lightweightPlanChangeValidation": "false",
    # Values are in the text already, and Spark would parse it once more to look for their places.
    "spark.sql.legacy.parameterSubstitution.constantsOnly": "true",
}
# On few runs, compiling each step and planning it again as it runs take far longer than they save.
_FOR_FEW_RUNS = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.shuffle.partitions": "1",
}
_LOG_SETTINGS = Path(__file__).with_name("spark_log.properties")
_LOCAL = {
    "spark.ui.enabled": "false",
    # The plans of the longest questions are large, and each would be kept for the UI.
    "spark.sql.ui.retainedExecutions": "1",
    "spark.sql.ui.explainMode": "simple",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.defaultJavaOptions": f"-Dlog4j2.configurationFile={_LOG_SETTINGS.as_uri()}",
}


@contextmanager
def _spark_errors(lead: str = "Spark: ") -> Iterator[None]:
    from py4j.protocol import Py4JError  # type: ignore[import-untyped, import-not-found, unused-ignore]
    from pyspark.errors import PySparkException
    from pyspark.logger import PySparkLogger

    # PySpark would also print each error as a line of JSON.
    logger = PySparkLogger.getLogger("SQLQueryContextLogger")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    except (PySparkException, Py4JError) as error:
        # What follows is a stack trace or a query plan.
        cause = re.split(r"\n\s*(?:at |JVM stacktrace|== SQL)|; line \d+ pos|;\n", str(error).strip())[0]
        raise TunehouseError(f"{lead}{cause}") from error
    finally:
        logger.disabled = was_disabled


def _shown(address: str) -> str:
    """A Spark Connect address can end in a token."""
    return address.partition(";")[0]


def _connect(address: str) -> Any:
    """A Spark session with temporary views and settings of its own."""
    try:
        from pyspark.sql import SparkSession as Spark
    except ImportError:
        raise TunehouseError(
            "The Spark engine needs PySpark. Install the extra: pip install '.[spark]'"
        ) from None
    # pandas plays no part here: rows go both ways as Arrow.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    if not re.fullmatch(r"local(\[.+\])?|yarn|(sc|spark|k8s)://.+", address):
        raise UsageError(
            f'"{_shown(address)}" is not a Spark address. Give local[N], yarn, spark://, k8s:// or sc://HOST:PORT.'
        )
    with _spark_errors(f"Cannot start Spark at {_shown(address)}: "):
        if address.startswith("sc://"):
            from pyspark.sql.connect.client.retries import DefaultPolicy

            remote = Spark.builder.remote(address).create()
            # By default a server that is down is tried for ten minutes.
            remote.client.set_retry_policies([DefaultPolicy(max_retries=4)])
            return remote
        if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise TunehouseError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
        # A notebook's own Spark is used as it is.
        if running := Spark.getActiveSession():
            return running.newSession()
        builder = Spark.builder.master(address).appName("tunehouse")
        if not address.startswith("local"):
            return builder.getOrCreate().newSession()
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        # Those plans fill the default of 1 GiB. A user's own setting outweighs this one.
        os.environ.setdefault("SPARK_DRIVER_MEMORY", "4g")
        cores = re.search(r"\d+", address)
        partitions = cores[0] if cores else str(os.cpu_count() or 1)
        return (
            builder.config(map=_LOCAL | {"spark.sql.shuffle.partitions": partitions})
            .getOrCreate()
            .newSession()
        )


class SparkSession(Session):
    def __init__(self, snapshot: Snapshot, query_folders: list[Path], address: str | None) -> None:
        self._address = address or os.environ.get("TUNEHOUSE_SPARK_ADDRESS") or "local[*]"
        self.spark = _connect(self._address)
        super().__init__(snapshot, query_folders, keeps_views=True)
        # Then a kept step is computed at once, so that later tasks need not carry its whole plan.
        self._is_small = snapshot.data_rows() <= _MOST_SMALL_ROWS
        self._on_spark: set[str] = set()
        self._named: dict[str, Relation] = {}
        self._read_paths: set[Path] = set()
        (zone,) = self.select_here("SELECT current_setting('TimeZone')").fetchall()[0]
        with _spark_errors(f"Cannot reach Spark at {_shown(self._address)}: "):
            for_size = _FOR_FEW_RUNS if self._is_small else {}
            for name, value in {**_SETTINGS, **for_size, "spark.sql.session.timeZone": zone}.items():
                self.spark.conf.set(name, value)

    def __exit__(self, *_: object) -> None:
        # Stopping any other session would stop the Spark that it shares.
        if self._address.startswith("sc://"):
            self.spark.stop()
        super().__exit__()

    def name_rows(self, name: str, rows: Relation) -> None:
        super().name_rows(name, rows)
        self._named[name] = rows
        self._on_spark.discard(name)

    def select(self, sql: str, params: Params = None) -> Relation:
        if [token.text for token in tokens(sql)][:1] in (["describe"], ["show"]):
            return self.select_here(sql, params)
        columns = self.describe(sql, params)
        table = self._fetch(sql, params, len(columns))
        typed = (
            f"CAST(c{index} AS {kind}) AS {identifier(name)}" for index, (name, kind) in enumerate(columns)
        )
        with sql_errors():
            return self.connection.from_arrow(table).project(", ".join(typed)).materialize()

    def select_shipped(self, sql: str, values: Mapping[str, object]) -> Relation:
        with sql_errors():
            text = self._decided(sql, values)
        return self.select(text, {name: values[name] for name in placeholders(text)})

    def _keep(self, name: str) -> bool:
        return self._is_small and super()._keep(name)

    def _fetch(self, sql: str, params: Params, width: int) -> Any:
        try:
            with _spark_errors():
                return self._run(sql, params).toDF(*(f"c{index}" for index in range(width))).toArrow()
        except TunehouseError:
            # A write deletes the kept rows, and Spark cannot hold their files open as DuckDB does.
            if all(path.exists() for path in self._read_paths):
                raise
        self._read_paths.clear()
        self._on_spark.clear()
        return self._fetch(sql, params, width)

    def _run(self, sql: str, params: Params = None, keeps: bool = True) -> Any:
        """Spark's frame for a query. What it reads is made on the way.

        Spark plans a step again for each place that reads it, which for a chain of steps takes minutes. So a
        step with several readers is computed once and kept. So is every few steps of a long chain, which Spark would
        go over whole in each pass of its analysis, and give up on after 100 passes.
        """
        tree, reads = flatten(self, sql, params)
        # A step that is kept has all its columns computed, so those that nothing reads are dropped first.
        with suppress(OptimizeError):
            pushdown_projections(tree)
        as_spark = ToSpark(self)
        steps = [] if tree.args.get("with_") and tree.args["with_"].recursive else tree.ctes
        texts = [as_spark(step) for step in steps]
        body = as_spark.plain(tree, with_steps=not steps)
        for name in reads:
            if name not in self._on_spark:
                self._frame(name).createOrReplaceTempView(flat_name(name))
                self._on_spark.add(name)
        readers = Counter(table.name for table in tree.find_all(exp.Table))
        made: dict[str, str] = {}
        depths: dict[str, int] = {}
        for index, (step, text) in enumerate(zip(steps, texts, strict=True)):
            inputs = sorted({table.name for table in step.find_all(exp.Table)} & made.keys())
            named = ", ".join([*(made[name] for name in inputs), text])
            frame = self.spark.sql(f"WITH {named} SELECT * FROM `{step.alias}`")
            depths[step.alias] = 1 + max((depths[name] for name in inputs), default=0)
            if keeps and (readers[step.alias] > 1 or depths[step.alias] == _LONGEST_CHAIN):
                frame, depths[step.alias] = frame.localCheckpoint(eager=self._is_small), 0
            frame.createOrReplaceTempView(f"_step_{index}")
            made[step.alias] = f"`{step.alias}` AS (SELECT * FROM _step_{index})"
        return self.spark.sql(f"WITH {', '.join(made.values())} {body}" if steps else body)

    def _frame(self, name: str) -> Any:
        schema, _, table = name.rpartition(".")
        if name in self._named:
            return self._sent(self._named[name])
        if schema == "stored":
            return self._stored(table)
        if schema == "shipped":
            return self._sent(self.select_here(catalog.shipped(table)))
        if name not in views():
            raise TranslationError(f"{name} is only in DuckDB. Leave out --engine spark.")
        if views()[name].field("kept"):
            return self._kept(name)
        # A view of several steps is computed once. A plain one is not, so that filters reach the Parquet files.
        is_plain = not {"with", "group"} & {token.text for token in tokens(views()[name].sql)}
        return self._view(name) if is_plain else self._view(name).localCheckpoint(eager=self._is_small)

    def _sent(self, rows: Relation) -> Any:
        return self.spark.createDataFrame(rows.to_arrow_table())

    def _view(self, name: str) -> Any:
        try:
            # A copy of every run with all its columns costs more than to plan these few steps whole.
            return self._run(views()[name].sql, keeps=name != "run_metrics")
        except TranslationError as error:
            raise TunehouseError(f"The view {name}: {error}") from error

    def _kept(self, name: str) -> Any:
        """DuckDB's rows of a costly view, else those that Spark has written. Who cannot write computes it each time."""
        if self._is_small or not self._kept_folder:
            return self._sent(self.select_here(f"FROM {name}")).localCheckpoint()
        path = kept.file_of(self._kept_folder, name)
        if not path.exists() and not (path := path.with_suffix(".spark")).exists():
            frame = self._view(name)
            with suppress(OSError, TunehouseError), _spark_errors():
                kept.keep(path, lambda pending: frame.write.parquet(f"file:{pending}"))
            if not path.exists():
                return frame
        self._read_paths.add(path)
        return self.spark.read.parquet(file_path(path))

    def _stored(self, table: str) -> Any:
        """Like `catalog` makes it. With the schema given, a column that an older file lacks is NULL."""
        columns = TABLES[table].columns
        files = [file_path(self.snapshot.root / part.path) for part in self.snapshot.parts(table)]
        if files:
            schema = ", ".join(f"`{name}` {_TYPES[column.type]}" for name, column in columns.items())
            frame = self.spark.read.schema(schema).parquet(*files)
        else:
            nulls = ", ".join(
                f"CAST(NULL AS {_TYPES[column.type]}) AS `{name}`" for name, column in columns.items()
            )
            frame = self.spark.sql(f"SELECT {nulls} WHERE false")
        selected = []
        for name, column in columns.items():
            as_map = [f"`{name}` AS {name}_json", f"from_json(`{name}`, 'MAP<STRING, STRING>') AS `{name}`"]
            selected += as_map if column.type == "map" else [f"`{name}`"]
        return frame.selectExpr(*selected)
