"""Write a syntax tree in another dialect, with rules for the nodes that sqlglot alone would get wrong."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError

from ingest.errors import TunehouseError
from warehouse.session import Session
from warehouse.translate import TranslationError

# A rule gives a node's SQL, or None to leave the node to sqlglot. Rules are found by `name_of`.
Rule = Callable[["Rewriter", Any], str | None]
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


@contextmanager
def translation_errors() -> Iterator[None]:
    """Turn sqlglot's errors into ours."""
    try:
        yield
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        place = f'line {first["line"]}, near "{first["highlight"]}": ' if first.get("line") else ""
        cause = (
            str(first.get("description") or error).partition(" but got <Token")[0].partition(" for <class")[0]
        )
        raise TranslationError(f"Cannot read the SQL: {place}{cause}.") from error
    except SqlglotError as error:
        raise TranslationError(f"Cannot translate the SQL: {error}") from error


def parse(sql: str, dialect: str = "duckdb") -> list[exp.Expr]:
    """The statements of a text."""
    with translation_errors():
        return [
            tree for tree in sqlglot.parse(sql, read=dialect) if tree and not isinstance(tree, exp.Semicolon)
        ]


def name_of(node: exp.Expr) -> str:
    """sqlglot's class of a node; for a function that it does not know, the name in lower case."""
    return node.name.lower() if isinstance(node, exp.Anonymous) else type(node).__name__


class Rewriter:
    """The tree is never changed, so that a rule can look around its node and ask for types."""

    def __init__(self, session: Session, source: str, target: str, rules: Mapping[str, Rule]) -> None:
        self.session = session
        self.source = source
        self.target = target
        self.rules = rules
        self._as_duckdb: dict[int, str] = {}

    def check(self, node: exp.Expr) -> None:
        """Refuse a node without a rule, if sqlglot cannot be trusted with it."""

    def refusal(self, node: exp.Expr, why: str = "") -> TranslationError:
        shown = node.sql(self.source, comments=False, identify=False, unsupported_level=ErrorLevel.IGNORE)
        shown = shown if len(shown) < 80 else f"{shown[:77]}..."
        why = why or "no translation is known to give the same result"
        return TranslationError(f"Cannot translate {shown} from {self.source} to {self.target}: {why}.")

    def __call__(self, node: exp.Expr) -> str:
        return self._by_rule(node) or self.plain(node)

    def plain(self, node: exp.Expr) -> str:
        """sqlglot's SQL for the node, with the rules applied inside it."""
        copy = node.copy()
        self._swap(node, copy)
        with translation_errors():
            return copy.sql(self.target, copy=False, comments=False, unsupported_level=ErrorLevel.RAISE)

    def each(self, nodes: list[exp.Expr]) -> str:
        return ", ".join(map(self, nodes))

    def _by_rule(self, node: exp.Expr) -> str | None:
        if rule := self.rules.get(name_of(node)):
            return rule(self, node)
        self.check(node)
        return None

    def _swap(self, node: exp.Expr, copy: exp.Expr) -> None:
        for child, copied in zip(list(node.iter_expressions()), list(copy.iter_expressions()), strict=True):
            if text := self._by_rule(child):
                copied.replace(exp.Var(this=text))
            else:
                self._swap(child, copied)

    def kind(self, node: exp.Expr) -> str:
        """A key of `_KINDS`, `list` or `other`."""
        name = self.type(node)
        if name.endswith("]"):
            return "list"
        return next((kind for kind, starts in _KINDS.items() if name.startswith(starts)), "other")

    def type(self, node: exp.Expr) -> str:
        """The type that DuckDB gives an expression where it stands. sqlglot's own inference has gaps."""
        if node.is_string:
            return "VARCHAR"
        asked = self._duckdb(node)
        grouped = {self._duckdb(column) for column in node.find_all(exp.Column) if not column.is_star}
        place: exp.Expr | None = node
        while place is not None:
            if isinstance(place, exp.Lambda) and place.parent:
                names = ", ".join(name.sql("duckdb") for name in place.expressions)
                items = self._duckdb(next(place.parent.iter_expressions()))
                asked = f"list_transform({items}, lambda {names}: {asked})[1]"
                grouped |= {self._duckdb(column) for column in place.parent.find_all(exp.Column)}
            elif isinstance(place, exp.Select):
                # It may name a column of an outer query, so each try is wrapped in the next.
                for probe in self._probes(place, asked, grouped):
                    with suppress(TunehouseError):
                        return self.session.describe(self._with_steps(place, probe))[-1][1]
                asked, grouped = f"({next(self._probes(place, asked, set()))})", set()
            place = place.parent
        raise self.refusal(node, "its type cannot be told. Check its names, or put a CAST around it")

    def _probes(self, select: exp.Select, asked: str, grouped: set[str]) -> Iterator[str]:
        """Queries whose last column is the expression: alone, among aggregates, and after the aliases."""
        sources = [select.args.get("from_"), *select.args.get("joins", []), *select.args.get("laterals", [])]
        rest = " ".join(self._duckdb(source) for source in sources if source)
        windows = ", ".join(map(self._duckdb, select.args.get("windows") or []))
        windows = f" WINDOW {windows}" if windows else ""
        yield f"SELECT {asked} {rest}{windows}"
        if grouped:
            yield f"SELECT {asked} {rest} GROUP BY {', '.join(sorted(grouped))}{windows}"
        names = {name.strip('"').lower() for name in grouped}
        if aliases := [each for each in select.selects if each.alias.lower() in names]:
            # An alias that holds the expression would be translated without end.
            with suppress(RecursionError):
                yield f"SELECT {', '.join(map(self._duckdb, aliases))}, {asked} {rest} GROUP BY ALL{windows}"

    def _with_steps(self, select: exp.Expr, probe: str) -> str:
        """The probe, with the steps of each WITH that the query can see."""
        place: exp.Expr | None = select
        within: set[int] = set()
        while place is not None:
            within.add(id(place))
            clause = place.args.get("with_")
            steps = []
            for step in clause.expressions if clause else []:
                if id(step) in within and not (clause and clause.recursive and self.source == "duckdb"):
                    break
                steps.append(self._duckdb(step))
            if clause and steps:
                probe = f"WITH {'RECURSIVE ' * clause.recursive}{', '.join(steps)} SELECT * FROM ({probe})"
            place = place.parent
        return probe

    def _duckdb(self, node: exp.Expr) -> str:
        if id(node) not in self._as_duckdb:
            self._as_duckdb[id(node)] = (
                node.sql("duckdb", comments=False) if self.source == "duckdb" else self(node)
            )
        return self._as_duckdb[id(node)]
