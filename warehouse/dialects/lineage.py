"""Where a column of a query comes from, through its steps and subqueries."""

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from warehouse.engine.session import Session
from warehouse.sqlfiles.definitions import views

# A view or question and its column, or the expression that computes the column, or None for unknown.
_Origin = tuple[str, str] | exp.Expr | None


class Lineage:
    def __init__(self, session: Session, tree: exp.Expr) -> None:
        self._session = session
        self._known: dict[tuple[int, str, str], _Origin] = {}
        self._scopes = {id(scope.expression): scope for scope in traverse_scope(tree)}

    def name(self, column: exp.Column) -> str:
        """The view's column that it passes on unchanged; empty if it is computed or a user's own."""
        origin = self._origin(column)
        return origin[1] if isinstance(origin, tuple) else ""

    def view(self, column: exp.Column) -> str:
        origin = self._origin(column)
        return origin[0] if isinstance(origin, tuple) else ""

    def expression(self, node: exp.Expr) -> exp.Expr:
        """For a column that the query computes, its expression; else the node itself."""
        origin = self._origin(node) if isinstance(node, exp.Column) else None
        return origin if isinstance(origin, exp.Expr) else node

    def _origin(self, column: exp.Column) -> _Origin:
        select = column.parent_select
        scope = self._scopes.get(id(select))
        if select is None or scope is None:
            return None
        name = column.name.lower()
        # ORDER BY sees the query's own aliases first.
        order = column.parent.parent if isinstance(column.parent, exp.Ordered) else None
        if (
            order
            and order.parent is select
            and not column.table
            and name in map(str.lower, select.named_selects)
        ):
            return self._output(scope, name)
        key = id(select), column.table.lower(), name
        if key not in self._known:
            self._known[key] = self._input(scope, key[1], name)
        return self._known[key]

    def _input(self, scope: Scope, table: str, name: str) -> _Origin:
        for alias, (_, source) in scope.selected_sources.items():
            if table in ("", alias.lower()):
                found = (
                    self._output(source, name) if isinstance(source, Scope) else self._of_table(source, name)
                )
                if found is not None:
                    return found
        return None

    def _output(self, scope: Scope, name: str) -> _Origin:
        if not isinstance(scope.expression, exp.Select):
            return None
        for each in scope.expression.selects:
            if each.alias_or_name.lower() == name:
                value = each.unalias().unnest()
                return self._origin(value) if isinstance(value, exp.Column) else value
        stars = (selected.text("table").lower() for selected in scope.expression.selects if selected.is_star)
        return next(filter(None, (self._input(scope, table, name) for table in stars)), None)

    def _of_table(self, table: exp.Table, name: str) -> _Origin:
        if (view := table.name.lower()) in views():
            return (view, name) if name in self._session.columns(view) else None
        for question in self._session.called(f"FROM {table.sql('duckdb')}"):
            if name in question.column_descriptions:
                return f"{question.name}()", name
        return None
