"""A DuckDB connection to one snapshot. Views and macros are made when a query first needs them."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, Self

import duckdb

from ingest.errors import TunehouseError, UsageError, did_you_mean
from ingest.schema import TABLES
from warehouse.engine import catalog, kept
from warehouse.engine.read_only import require_one_query
from warehouse.engine.tokens import table_calls, tokens
from warehouse.sqlfiles.branches import without_dead_branches
from warehouse.sqlfiles.definitions import sources_of, views, with_inputs
from warehouse.sqlfiles.includes import substitute
from warehouse.sqlfiles.questions import SavedQuery, saved_queries
from warehouse.sqlfiles.quoting import literal
from warehouse.store.snapshot import Snapshot

Params = Mapping[str, Any] | Sequence[Any] | None
Relation = duckdb.DuckDBPyRelation
# Beyond this, a copy of the metrics in memory would take gigabytes.
_MOST_HELD_ROWS = 1_000_000
# Below that, these passes over a long question's plan take more time than they save.
_SLOW_PASSES = "projection_pullup,projection_placement,statistics_propagation,duplicate_groups"
# Words that list the catalog, or that name a view in a string.
_ASKS_FOR_CATALOG = re.compile(r"show|information_schema|(duckdb|pg|pragma|sqlite)_\w+|query_table")


@contextmanager
def sql_errors(lead: str = "") -> Iterator[None]:
    """Turn DuckDB's errors into ours."""
    try:
        yield
    except duckdb.Error as error:
        is_damage = ".parquet" in str(error) and "snapshots/" in str(error)
        advice = "\nThe warehouse may be damaged. Run: tunehouse check" if is_damage else ""
        raise TunehouseError(f"{lead}{error}{advice}") from error


def _with_variables(sql: str, values: Mapping[str, object]) -> str:
    return substitute(sql, lambda name: "NULL" if values[name] is None else f"getvariable('given_{name}')")


class Session:
    def __init__(
        self,
        snapshot: Snapshot,
        query_folders: list[Path] | None = None,
        database: Path | None = None,
        keeps_views: bool = False,
    ) -> None:
        """With `database`, the views are made in that file. With `keeps_views`, costly ones are computed once."""
        self.snapshot = snapshot
        self._kept_folder = kept.folder_for(snapshot) if keeps_views and snapshot.number else None
        self._keeps_views = keeps_views
        self._kept_files: list[BinaryIO] = []
        self._kept_views: set[str] = set()
        self._query_folders = query_folders
        self._made: set[str] = set()
        self._empty: dict[str, str] = {}
        self._columns: dict[str, list[str]] = {}
        config: dict[str, Any] = {
            # Clusters are often offline, and nothing that ships needs a download.
            "autoinstall_known_extensions": False,
            # Or a misspelt view would be looked for among the caller's Python variables.
            "python_enable_replacements": False,
            "temp_directory": str(Path(tempfile.gettempdir()) / f"tunehouse-{os.urandom(8).hex()}"),
        }
        if database:
            # Older shells and BI drivers cannot open the newest file format.
            config["storage_compatibility_version"] = "v1.4.0"
        self.connection = duckdb.connect(str(database or ":memory:"), config=config)
        # The bar would be drawn on standard output, among the rows.
        self.connection.execute(f"SET enable_progress_bar = false; {catalog.SCHEMAS}")
        if keeps_views and snapshot.data_rows() <= _MOST_HELD_ROWS:
            # A later DuckDB may know them by other names.
            with suppress(duckdb.Error):
                self.connection.execute(f"SET disabled_optimizers = '{_SLOW_PASSES}'")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
        for file in self._kept_files:
            file.close()

    @cached_property
    def questions(self) -> dict[str, SavedQuery]:
        return saved_queries(self._query_folders)

    def question(self, name: str) -> SavedQuery:
        if name not in self.questions:
            hint = did_you_mean(name, self.questions)
            raise UsageError(f'There is no question "{name}".{hint} List them with: tunehouse query')
        return self.questions[name]

    def called(self, sql: str) -> list[SavedQuery]:
        """The questions that some SQL calls as macros."""
        by_name = {name.lower(): query for name, query in self.questions.items()}
        return [by_name[name] for name in dict.fromkeys(table_calls(tokens(sql))) if name in by_name]

    def select(self, sql: str, params: Params = None) -> Relation:
        """Run a query on the session's engine, and hold its rows."""
        return self.select_here(sql, params)

    def select_here(self, sql: str, params: Params = None) -> Relation:
        """Run a query on DuckDB, whatever the engine."""
        with sql_errors():
            self.prepare(sql)
            return self.connection.sql(sql, params=params or None).materialize()

    def select_shipped(self, sql: str, values: Mapping[str, object]) -> Relation:
        """`select`, for our own SQL. DuckDB binds a SELECT once to describe it and again to run it; a CALL, once."""
        with sql_errors():
            text = self._decided(sql, values)
            self.make_views(name for name in sources_of(text) if "." in name or name in views())
            return self.connection.sql("CALL query(?)", params=[_with_variables(text, values)])

    def _decided(self, sql: str, values: Mapping[str, object]) -> str:
        """Set the values as variables, and leave out the branches that they rule out."""
        for name, value in values.items():
            if value is not None:
                self.connection.execute(f"SET VARIABLE given_{name} = ?", [value])

        @cache
        def holds(condition: str) -> bool:
            return self.connection.execute(f"SELECT {_with_variables(condition, values)}").fetchall() == [
                (True,)
            ]

        return without_dead_branches(sql, holds)

    def count(self, view: str) -> int:
        return int(self.select(f"SELECT count(*) FROM {view}").fetchall()[0][0])

    def name_rows(self, name: str, rows: Relation) -> None:
        """Let later queries read rows that this session gave."""
        self.connection.register(name, rows)
        self._columns.pop(name, None)

    def describe(self, sql: str, params: Params = None) -> list[tuple[str, str]]:
        """The name and the DuckDB type of each column of a query, which is not run."""
        return [(name, kind) for name, kind, *_ in self.select_here(f"DESCRIBE {sql}", params).fetchall()]

    def empty_like(self, sql: str) -> str:
        """The name of an empty table with a query's columns. It binds far faster than the query."""
        if sql not in self._empty:
            self.prepare(sql)
            name = f"internal.empty_{len(self._empty)}"
            self.connection.execute(f"CREATE TABLE {name} AS {sql} WITH NO DATA")
            self._empty[sql] = name
        return self._empty[sql]

    def columns(self, relation: str) -> list[str]:
        """The columns of a view or a stored table."""
        with sql_errors():
            if relation not in self._columns:
                self.prepare(f"FROM {relation}")
                self._columns[relation] = self.connection.sql(f"FROM {relation}").columns
        return self._columns[relation]

    def require_read_only(self, query: SavedQuery) -> None:
        """A user's file is held to the same rule as `sql`."""
        if query.is_shipped:
            return
        sections = [query.answer_sql, *filter(None, [query.notes_sql, query.empty_sql])]
        try:
            for sql in sections:
                require_one_query(self.connection, sql)
        except (duckdb.Error, UsageError) as error:
            raise TunehouseError(f"{query.path}: {error}") from error

    def prepare(self, sql: str, inside: tuple[str, ...] = ()) -> None:
        """Make the views and macros that the SQL may name. `inside` has the questions that led to it."""
        words = [token.text for token in tokens(sql) if token.text not in (".", ";")]
        if not inside and (words == ["describe"] or any(map(_ASKS_FOR_CATALOG.fullmatch, words))):
            self.make_everything()
        self.make_views(
            f"{schema}.{table}"
            for schema, table in pairwise(words)
            if schema in ("stored", "shipped") and table in TABLES
        )
        self.make_views(word for word in words if word in views())
        for query in self.called(sql):
            self._make_macro(query, inside)

    def make_views(self, names: Iterable[str], is_bound: bool = False) -> None:
        for name in names:
            if name not in self._made and not self._read_kept(name):
                self.make_views(views()[name].reads if name in views() else (), is_bound)
                self.connection.execute(catalog.create_view(name, self.snapshot, is_bound))
            self._made.add(name)

    def _read_kept(self, name: str) -> bool:
        """Make a costly view from its kept rows, if it can have any."""
        if not (self._keeps_views and name in views() and views()[name].field("kept")):
            return False
        if self._kept_folder:
            path = kept.file_of(self._kept_folder, name)
            with suppress(OSError, duckdb.IOException, duckdb.InvalidInputException):
                return self._open_kept(name, path)
        return self._keep(name)

    def _keep(self, name: str) -> bool:
        """Compute the rows: into a file if one can be written, else into memory if they are few."""
        if self._kept_folder:
            with suppress(OSError, duckdb.IOException):
                kept.keep(path := kept.file_of(self._kept_folder, name), partial(self._write_view, name))
                return self._open_kept(name, path)
        if self.snapshot.data_rows() > _MOST_HELD_ROWS:
            return False
        self.make_views(views()[name].reads)
        self.connection.execute(f"CREATE TABLE internal.held_{name} AS {views()[name].sql}\n")
        return self._view_of_kept(name, f"internal.held_{name}")

    def _write_view(self, name: str, path: Path) -> None:
        # Fails before the work where this user cannot write.
        path.touch()
        self.make_views(views()[name].reads)
        self.connection.execute(f"COPY ({views()[name].sql}\n) TO {literal(str(path))} (FORMAT parquet)")

    def _open_kept(self, name: str, path: Path) -> bool:
        # An open file can still be read after somebody deletes it.
        self._kept_files.append(file := path.open("rb", buffering=0))
        return self._view_of_kept(name, f"read_parquet('/dev/fd/{file.fileno()}')")

    def _view_of_kept(self, name: str, rows: str) -> bool:
        self.connection.execute(f"CREATE VIEW {name} AS FROM {rows}")
        self._kept_views.add(name)
        return True

    def _make_macro(self, query: SavedQuery, inside: tuple[str, ...] = ()) -> None:
        if f"{query.name}()" in self._made:
            return
        if query.name in inside:
            circle = " calls ".join([*inside[inside.index(query.name) :], query.name])
            raise TunehouseError(f"{query.path}: a question cannot call itself ({circle}). Rename the file.")
        if "()" not in self._made:
            self.connection.execute(";".join(catalog.argument_macros()))
            self._made.add("()")
        self.require_read_only(query)
        self.prepare(query.answer_sql, (*inside, query.name))
        try:
            for statement in catalog.question_macro(query):
                self.connection.execute(statement)
        except duckdb.Error as error:
            self.connection.execute(catalog.drop_question_macro(query))
            raise TunehouseError(f"{query.path}: {error}") from error
        self._made.add(f"{query.name}()")

    def complete_template(self) -> list[str]:
        """`make_everything`, in a database that has all but this snapshot's files and the user's questions."""
        filled = (f"stored.{table}" for table in TABLES if self.snapshot.parts(table))
        self.connection.execute(
            ";".join(["BEGIN", *(catalog.create_view(name, self.snapshot) for name in filled), "COMMIT"])
        )
        if not any(any(folder.glob("*.sql")) for folder in self._query_folders or ()):
            return []
        self._made |= {"comments", "()", *with_inputs(views())}
        for query in self.questions.values():
            if query.is_shipped:
                self._made.add(f"{query.name}()")
            else:
                self.connection.execute(catalog.drop_question_macro(query))
        return self.make_everything()

    def make_everything(self) -> list[str]:
        """Make every view, macro and comment. Returns why any of the user's questions was left out."""
        if "comments" not in self._made:
            # A view has its columns, and can take comments, only once it is bound.
            self._made -= {name for name in views() if name not in self._kept_views}
            self.make_views(views(), is_bound=True)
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
        return list(dict.fromkeys(problems))
