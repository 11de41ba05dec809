"""A DuckDB connection to one snapshot. Views and macros are made when a query first needs them."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from ingest.errors import TunehouseError, UsageError, did_you_mean
from ingest.schema import TABLES
from warehouse import catalog
from warehouse.definitions import views, with_inputs
from warehouse.saved import SavedQuery, saved_queries
from warehouse.store.snapshot import Snapshot

Params = Mapping[str, Any] | Sequence[Any] | None
Relation = duckdb.DuckDBPyRelation
_ASKS_FOR_CATALOG = re.compile(
    r"\b(show|information_schema|duckdb_\w+|pg_\w+|query(_table)?\s*\()", re.IGNORECASE
)


@contextmanager
def sql_errors(lead: str = "") -> Iterator[None]:
    """Turn DuckDB's errors into ours."""
    try:
        yield
    except duckdb.Error as error:
        is_damage = ".parquet" in str(error) and "snapshots/" in str(error)
        advice = "\nThe warehouse may be damaged. Run: tunehouse check" if is_damage else ""
        raise TunehouseError(f"{lead}{error}{advice}") from error


class Session:
    def __init__(
        self, snapshot: Snapshot, query_folders: list[Path] | None = None, database: Path | None = None
    ) -> None:
        self.snapshot = snapshot
        self._query_folders = query_folders
        self._questions: dict[str, SavedQuery] | None = None
        self._made: set[str] = set()
        config: dict[str, Any] = {
            # Clusters are often offline, and nothing that ships needs a download.
            "autoinstall_known_extensions": False,
            "temp_directory": str(Path(tempfile.gettempdir()) / f"tunehouse-{id(self):x}-{os.getpid()}"),
        }
        if database:
            # Older shells and BI drivers cannot open the newest file format.
            config["storage_compatibility_version"] = "v1.4.0"
        self.connection = duckdb.connect(str(database or ":memory:"), config=config)
        self.connection.execute(catalog.SCHEMAS)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    @property
    def questions(self) -> dict[str, SavedQuery]:
        if self._questions is None:
            self._questions = saved_queries(self._query_folders)
        return self._questions

    def question(self, name: str) -> SavedQuery:
        if name not in self.questions:
            hint = did_you_mean(name, self.questions)
            raise UsageError(f'There is no question "{name}".{hint} List them with: tunehouse query')
        return self.questions[name]

    def select(self, sql: str, params: Params = None) -> Relation:
        """Run a query, and hold its rows."""
        with sql_errors():
            self.prepare(sql)
            return self.connection.sql(sql, params=params or None).materialize()

    def prepare(self, sql: str, inside: tuple[str, ...] = ()) -> None:
        """Make the views and macros that the SQL may name."""
        if _ASKS_FOR_CATALOG.search(sql) and not inside:
            self.make_everything()
            return
        text = sql.lower().replace('"', "")
        stored = (f"{schema}.{table}" for schema, table in re.findall(r"\b(stored|shipped)\.(\w+)", text))
        self.make_views(name for name in stored if name.partition(".")[2] in TABLES)
        without_comments = re.sub(r"^\s*--.*| -- [^'\n]*$", "", text, flags=re.MULTILINE)
        self.make_views(name for name in re.findall(r"\w+", without_comments) if name in views())
        for name in re.findall(r"(\w+)\s*\(", without_comments):
            if name in self.questions and name not in inside:
                self._make_macro(self.questions[name], inside)

    def make_views(self, names: Iterable[str]) -> None:
        for name in with_inputs(names):
            if name not in self._made:
                self.connection.execute(catalog.create_view(name, self.snapshot))
                self._made.add(name)

    def _make_macro(self, query: SavedQuery, inside: tuple[str, ...] = ()) -> None:
        if f"{query.name}()" in self._made:
            return
        if "()" not in self._made:
            self.connection.execute(";".join(catalog.argument_macros()))
            self._made.add("()")
        self.prepare(query.answer_sql, (*inside, query.name))
        try:
            for statement in catalog.question_macro(query):
                self.connection.execute(statement)
        except duckdb.Error as error:
            self.connection.execute(catalog.drop_question_macro(query))
            raise TunehouseError(f"{query.path}: {error}") from error
        self._made.add(f"{query.name}()")

    def make_everything(self) -> list[str]:
        """Make every view, macro and comment. Returns why any of the user's questions was left out."""
        self.make_views(views())
        if "comments" not in self._made:
            listed = "SELECT table_name, list(column_name) FROM duckdb_columns() WHERE schema_name = 'main'"
            for view, columns in self.connection.execute(f"{listed} GROUP BY ALL").fetchall():
                if view in views():
                    self.connection.execute(";".join(catalog.comments(view, columns)))
            self._made.add("comments")
        problems = []
        for query in self.questions.values():
            try:
                self._make_macro(query)
            except TunehouseError as error:
                problems.append(str(error))
        return problems
