"""The type of an expression where it stands in a query. DuckDB is asked, since sqlglot's inference has gaps."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import duckdb
from sqlglot import exp

from warehouse.dialects.translate import original_name
from warehouse.engine.session import Session
from warehouse.sqlfiles.definitions import views

_KINDS = {
    "map": ("MAP",),
    "struct": ("STRUCT",),
    "int": (
        "TINYINT",
        "SMALLINT",
        "INTEGER",
        "BIGINT",
        "HUGEINT",
        "UTINY",
        "USMALL",
        "UINT",
        "UBIG",
        "UHUGE",
    ),
    "float": ("DOUBLE", "FLOAT"),
    "decimal": ("DECIMAL",),
    "text": ("VARCHAR", "JSON", "ENUM"),
    "bool": ("BOOLEAN",),
    "date": ("DATE",),
    "timestamp": ("TIMESTAMP",),
    "interval": ("INTERVAL",),
    "null": ('"NULL"', "NULL"),
}


def kind_of(name: str) -> str:
    """A key of `_KINDS`, `list` or `other`."""
    if name.endswith("]"):
        return "list"
    return next((kind for kind, starts in _KINDS.items() if name.startswith(starts)), "other")


class Types:
    """Each view and each step of a WITH is bound once. After that an empty table stands in for it."""

    def __init__(self, session: Session, as_duckdb: Callable[[exp.Expr], str]) -> None:
        self._session = session
        self._as_duckdb = as_duckdb
        self._texts: dict[int, str] = {}
        self._steps: dict[int, str] = {}
        self._scopes: dict[int, str] = {}
        self._found: dict[str, str] = {}
        self._open: set[int] = set()

    def of(self, node: exp.Expr) -> str | None:
        if node.is_string:
            return "VARCHAR"
        asked, columns = self._sql(node), self._columns(node)
        place: exp.Expr | None = node
        while place := place and place.parent:
            if isinstance(place, exp.Lambda) and place.parent:
                names = ", ".join(name.sql("duckdb") for name in place.expressions)
                items = next(place.parent.iter_expressions())
                asked = f"list_transform({self._sql(items)}, lambda {names}: {asked})[1]"
                columns |= self._columns(items)
            elif isinstance(place, exp.Select):
                for probe in self._probes(place, node, asked, columns):
                    with suppress(duckdb.Error):
                        return self._last_type(self._in_scope(place, probe))
                # It may name a column of an outer query.
                asked, columns = f"({next(self._probes(place, node, asked, set()))})", set()
        return None

    def _last_type(self, probe: str) -> str:
        if probe not in self._found:
            self._found[probe] = str(self._session.connection.sql(probe).types[-1])
        return self._found[probe]

    def _sql(self, node: exp.Expr) -> str:
        if id(node) not in self._texts:
            self._open.add(id(node))
            self._texts[id(node)] = self._as_duckdb(node)
            self._open.remove(id(node))
        return self._texts[id(node)]

    def _columns(self, node: exp.Expr) -> set[str]:
        return {self._sql(column) for column in node.find_all(exp.Column) if not column.is_star}

    def _probes(self, select: exp.Select, node: exp.Expr, asked: str, columns: set[str]) -> Iterator[str]:
        """Queries whose last column is the expression: alone, among aggregates, and after the aliases."""
        sources = []
        for source in filter(None, [select.args.get("from_"), *(select.args.get("joins") or [])]):
            # A join's condition may hold the very expression, and changes no type.
            if isinstance(source, exp.Join) and not source.args.get("using") and not source.method:
                sources += [] if _holds(source.this, node) else [f"CROSS JOIN {self._source(source.this)}"]
            elif not _holds(source, node):
                is_first = isinstance(source, exp.From)
                sources.append(f"FROM {self._source(source.this)}" if is_first else self._sql(source))
        rest = " ".join(sources)
        windows = [self._sql(each) for each in select.args.get("windows") or [] if not _holds(each, node)]
        after = f" WINDOW {', '.join(windows)}" if windows else ""
        yield f"SELECT {asked} {rest}{after}"
        if columns:
            yield f"SELECT {asked} {rest} GROUP BY {', '.join(sorted(columns))}{after}"
        names = {name.strip('"').lower() for name in columns}
        used = [each for each in select.selects if each.alias.lower() in names and not _holds(each, node)]
        if aliases := ", ".join(self._sql(each) for each in used if id(each) not in self._open):
            yield f"SELECT {aliases}, {asked} {rest}{after}"
            yield f"SELECT {aliases}, {asked} {rest} GROUP BY ALL{after}"

    def _source(self, source: exp.Expr) -> str:
        """What stands after FROM or JOIN. A query that reads nothing outside itself gets a stand-in, as a step does."""
        if id(source) not in self._steps:
            self._steps[id(source)] = self._sql(source)
            if isinstance(source, exp.Subquery) and source.alias and not source.args.get("joins"):
                with suppress(duckdb.Error):
                    table = self._session.empty_like(self._in_scope(source, f"FROM {self._sql(source)}"))
                    self._steps[id(source)] = f"{table} AS {source.args['alias'].this.sql('duckdb')}"
        return self._steps[id(source)]

    def _in_scope(self, node: exp.Expr, query: str) -> str:
        """A query, with a stand-in for each step and view that the node reads."""
        if id(node) not in self._scopes:
            self._scopes[id(node)] = self._stand_ins(node)
        steps = self._scopes[id(node)]
        return f"WITH {steps} FROM ({query})" if steps else query

    def _stand_ins(self, node: exp.Expr) -> str:
        stand_ins = {}
        for table in node.find_all(exp.Table):
            name = table.name.lower()
            if table.db or name in stand_ins or not isinstance(table.this, exp.Identifier):
                continue
            if step := _step_named(name, node):
                stand_ins[name] = self._stand_in(step) if not _holds(step, node) else self._anchor(step)
            elif (original := original_name(name)) != name or name in views():
                stand_ins[name] = self._session.empty_like(f"FROM {original}")
        return ", ".join(f'"{name}" AS (FROM {table})' for name, table in stand_ins.items())

    def _stand_in(self, step: exp.CTE) -> str:
        if id(step) not in self._steps:
            is_recursive = (
                step.parent and step.parent.args.get("recursive") and isinstance(step.this, exp.Union)
            )
            self._steps[id(step)] = self._anchor(step) if is_recursive else self._empty(step, step.this)
        return self._steps[id(step)]

    def _anchor(self, step: exp.CTE) -> str:
        """The first half of a recursive step gives its types."""
        return self._empty(step, step.this.this)

    def _empty(self, step: exp.CTE, query: exp.Expr) -> str:
        named = f"FROM ({self._sql(query)}) AS {step.args['alias'].sql('duckdb')}"
        return self._session.empty_like(self._in_scope(query, named))


def _holds(outer: exp.Expr, node: exp.Expr | None) -> bool:
    while node is not None and node is not outer:
        node = node.parent
    return node is outer


def _step_named(name: str, node: exp.Expr) -> exp.CTE | None:
    """The step of that name that a query can see."""
    place: exp.Expr | None = node
    while place is not None:
        clause = place.args.get("with_")
        for step in clause.expressions if clause else []:
            is_inside = _holds(step, node)
            if step.alias.lower() == name and (not is_inside or (clause and clause.recursive)):
                return step  # type: ignore[no-any-return]
            if is_inside:
                break
        place = place.parent
    return None
