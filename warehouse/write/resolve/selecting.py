"""Run the SQL of a derived table on a draft, or on some of its rows.

On few rows, nearly all of the time goes to planning. So those are copied into memory, where a table binds far
faster than a view of Parquet files, and the optimiser is switched off.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import duckdb
import polars as pl

from ingest.schema import TABLES
from warehouse.engine import catalog
from warehouse.engine.session import Session, sql_errors
from warehouse.sqlfiles.definitions import Definition, with_inputs
from warehouse.sqlfiles.quoting import SQL_TYPES, identifier, literal
from warehouse.store.draft import Draft
from warehouse.store.snapshot import StoredFile

# Past this, DuckDB spills to disk.
_MEMORY_LIMIT = "300MB"
# A row with a map takes far longer to copy than others, since its JSON is parsed.
_FEW_ROWS, _FEW_WITH_MAPS = 5_000, 300
_MAP = "MAP(VARCHAR, VARCHAR)"


@dataclass(frozen=True)
class Among:
    """The rows that have one of some values in a column."""

    column: str
    values: frozenset[str] | frozenset[int]


# A table, its files, and a condition.
_Rows = tuple[str, tuple[StoredFile, ...], Among | None]


class Selector(ExitStack):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self._draft = draft
        # What each relation shows, and the name and the size of each copy in memory.
        self._shown: dict[str, _Rows] = {}
        self._copies: dict[_Rows, tuple[str, int]] = {}

    @cached_property
    def _connection(self) -> duckdb.DuckDBPyConnection:
        """Most writes need none."""
        connection = self.enter_context(Session(self._draft.snapshot())).connection
        connection.execute(f"SET memory_limit = '{_MEMORY_LIMIT}'; SET preserve_insertion_order = false")
        return connection

    def select(self, definition: Definition, conditions: Mapping[str, Among]) -> pl.DataFrame:
        """A table that has a condition shows only the rows that meet it, which must be few."""
        with sql_errors(f"Cannot make {definition.name}: "):
            self._connection.execute("PRAGMA disable_optimizer; SET threads = 1")
            if sum(self._show(name, conditions) for name in with_inputs(definition.reads)) >= _FEW_ROWS:
                self._connection.execute("PRAGMA enable_optimizer; RESET threads")
            try:
                return self._rows(definition)
            except duckdb.OutOfMemoryException:
                # A median holds all its values, and cannot spill.
                self._connection.execute("RESET memory_limit")
                return self._rows(definition)

    def _rows(self, definition: Definition) -> pl.DataFrame:
        return pl.DataFrame(self._connection.sql("CALL query(?)", params=[definition.sql]))

    def _show(self, name: str, conditions: Mapping[str, Among]) -> int:
        """Make a view, unless it is there. Returns how many rows it adds to a query."""
        table = name.removeprefix("stored.")
        parts = tuple(self._draft.parts(table) if table != name else ())
        rows = (table, parts, conditions.get(table) if parts else None)
        count = sum(part.rows for part in parts)
        has_maps = parts and any(column.type == "map" for column in TABLES[table].own_columns)
        is_copied = table != name and (rows[2] or count <= (_FEW_WITH_MAPS if has_maps else _FEW_ROWS))
        if is_copied and rows not in self._copies:
            copy = f"internal.copy_{len(self._copies)}"
            self._copies[rows] = copy, self._copy(copy, *rows)
        if self._shown.get(name) != rows:
            self._shown[name] = rows
            self._connection.execute(
                f"CREATE OR REPLACE VIEW {name} WITH (defer_binding) AS FROM {self._copies[rows][0]}"
                if is_copied
                else catalog.create_view(name, self._draft.snapshot(), is_bound=False)
            )
        return self._copies[rows][1] if is_copied else _FEW_ROWS * bool(parts)

    def _copy(self, copy: str, table: str, parts: tuple[StoredFile, ...], condition: Among | None) -> int:
        """With the columns that `catalog.create_view` would give it."""
        parts = tuple(part for part in parts if not condition or self._may_hold(table, part, condition))
        present, declared, values = {name for part in parts for name in part.columns.split(",")}, [], []
        for name, column in TABLES[table].columns.items():
            value = quoted = identifier(name)
            if column.type == "map":
                declared.append(f"{name}_json VARCHAR")
                value = f"{quoted} AS {name}_json, CAST(CAST({quoted} AS JSON) AS {_MAP}) AS {quoted}"
            declared.append(f"{quoted} {_MAP if column.type == 'map' else SQL_TYPES[column.type]}")
            values += [value] if name in present else []
        self._connection.execute(f"CREATE TABLE {copy} ({', '.join(declared)})")
        if not parts:
            return 0
        files = ", ".join(catalog.file_pattern(str(self._draft.root / part.path)) for part in parts)
        rows = f"read_parquet([{files}], hive_partitioning = false, union_by_name = true)"
        if condition:
            # One text binds faster than many literals.
            listed = literal(" ".join(map(str, condition.values)))
            rows += f" WHERE CAST({condition.column} AS TEXT) IN (SELECT unnest(string_split({listed}, ' ')))"
        added = self._connection.execute(f"INSERT INTO {copy} BY NAME SELECT {', '.join(values)} FROM {rows}")
        return int(added.fetchall()[0][0])

    def _may_hold(self, table: str, part: StoredFile, condition: Among) -> bool:
        if part.rows <= _FEW_WITH_MAPS:
            return True
        cells = self._draft.read(table, [condition.column], [part]).to_series()
        return cells.is_in(list(condition.values)).any()
