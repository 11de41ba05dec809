"""Reduce a DuckDB query to what every engine has: no macros, placeholders, stars or lateral aliases."""

from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from warehouse.dialects.translate import TranslationError, flat_name
from warehouse.dialects.translate.placeholders import parse_filled
from warehouse.dialects.translate.rewriter import translation_errors
from warehouse.engine.session import Params, Session
from warehouse.sqlfiles.questions import SavedQuery


def flatten(session: Session, sql: str, params: Params = None) -> tuple[exp.Query, list[str]]:
    """The query's tree, and the views and tables that it reads."""
    (tree,) = parse_filled(sql, params)
    if not isinstance(tree, exp.Query):
        raise TranslationError("Only a SELECT can be translated.")
    _inline_questions(session, tree)
    with translation_errors():
        reads = list(dict.fromkeys(map(_relation, _tables(tree))))
        schema: dict[str, object] = {
            flat_name(name): dict.fromkeys(session.columns(name), "unknown") for name in reads
        }
        for table in _tables(tree):
            if table.db:
                table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
                table.set("this", exp.to_identifier(flat_name(_relation(table))))
                table.set("db", None)
        tree = qualify(tree, dialect="duckdb", schema=schema)
    for union in tree.find_all(exp.SetOperation):
        if union.args.get("by_name"):
            raise TranslationError("Cannot translate UNION BY NAME. List the columns in one order.")
    for select in list(tree.find_all(exp.Select)):
        _name_windows_in_place(select)
        _spell_out_all(select)
        _filter_outside(select)
    return tree, reads


def _relation(table: exp.Table) -> str:
    schema = table.db.lower()
    return f"{schema}.{table.name.lower()}" if schema not in ("", "main") else table.name.lower()


def _tables(tree: exp.Expr) -> list[exp.Table]:
    """The tables that are no steps of a WITH."""
    found = []
    for scope in traverse_scope(tree):
        for table in scope.tables:
            if isinstance(table.this, exp.Identifier) and (table.db or table.name not in scope.cte_sources):
                if not table.name.isidentifier():
                    raise TranslationError(f'Only DuckDB reads a file such as "{table.name}" in a query.')
                found.append(table)
    return found


def _inline_questions(session: Session, tree: exp.Expr) -> None:
    for number, table in enumerate(list(tree.find_all(exp.Table))):
        if not isinstance(table.this, exp.Func):
            continue
        for query in session.called(f"FROM {table.this.sql('duckdb')}")[:1]:
            values = query.bind(_arguments(session, query, table.this))
            (body,) = parse_filled(query.typed(query.answer_sql), values)
            _inline_questions(session, body)
            _keep_steps_apart(tree, body)
            _lift_steps(tree, body, f"_call{number}_")
            alias = table.args.get("alias") or exp.TableAlias(this=exp.to_identifier(query.name))
            table.replace(exp.Subquery(this=body, alias=alias, joins=table.args.get("joins")))


def _lift_steps(tree: exp.Expr, body: exp.Expr, prefix: str) -> None:
    """Make a called question's steps the caller's first, since Spark keeps only those of the outermost WITH."""
    inner, outer = body.args.get("with_"), tree.args.get("with_")
    if not inner or not outer or inner.recursive:
        return
    names = {step.alias for step in inner.expressions}
    for table in list(body.find_all(exp.Table)):
        if not table.db and table.name in names:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
            table.set("this", exp.to_identifier(prefix + table.name))
    for step in inner.expressions:
        step.args["alias"].set("this", exp.to_identifier(prefix + step.alias))
    outer.set("expressions", [*inner.pop().expressions, *outer.expressions])


def _keep_steps_apart(tree: exp.Expr, body: exp.Expr) -> None:
    """A caller's step that is named like a view must not take the view's place in the question."""
    steps = {step.alias.lower() for step in tree.find_all(exp.CTE)}
    for table in _tables(body):
        if not table.db and table.name.lower() in steps:
            raise TranslationError(
                f'Rename the step "{table.name}": a question that is called reads that view.'
            )


def _arguments(session: Session, query: SavedQuery, call: exp.Func) -> dict[str, object]:
    given = {}
    for position, argument in zip(query.parameters, call.iter_expressions(), strict=False):
        is_named = isinstance(argument, exp.PropertyEQ | exp.Kwarg)
        name, value = (argument.this.name.lower(), argument.expression) if is_named else (position, argument)
        if value.find(exp.Column):
            raise TranslationError(f"Cannot translate a call of {query.name} whose {name} is a column.")
        (given[name],) = session.select_here(f"SELECT CAST({value.sql('duckdb')} AS TEXT)").fetchall()[0]
    return given


def _name_windows_in_place(select: exp.Select) -> None:
    """Engines differ in where a WINDOW clause is seen, and in whether one window can extend another."""
    named = {window.name.lower(): window for window in select.args.get("windows") or []}
    for window in [*named.values(), *select.find_all(exp.Window)]:
        base = named.get(window.alias.lower())
        if base is not None and window.parent_select is select:
            window.set("alias", None)
            for part in ("partition_by", "order", "spec"):
                if not window.args.get(part):
                    window.set(part, base.copy().args.get(part))
    select.set("windows", None)


def _spell_out_all(select: exp.Select) -> None:
    """ORDER BY ALL, as positions."""
    order = select.args.get("order")
    if order and isinstance(first := order.expressions[0], exp.Ordered) and first.this.sql().upper() == "ALL":
        keys = [first.copy() for _ in select.selects]
        for position, key in enumerate(keys, 1):
            key.set("this", exp.Literal.number(position))
        order.set("expressions", keys)


def _filter_outside(select: exp.Select) -> None:
    """QUALIFY and DISTINCT ON, as a WHERE around the query."""
    distinct = select.args.get("distinct")
    keys = distinct.args.get("on") if distinct else None
    if not (keys or select.args.get("qualify")):
        return
    if keys and select.args.get("qualify"):
        raise TranslationError("Cannot translate DISTINCT ON together with QUALIFY. Use two steps.")
    names = select.named_selects
    by_name = {selected.alias_or_name: selected.unalias() for selected in select.selects}

    def spelled(key: exp.Expr) -> exp.Expr:
        """An expression without the query's own aliases and positions."""
        if key.is_int:
            key = select.selects[key.to_py() - 1].unalias()
        return key.transform(
            lambda n: by_name.get(n.name, n).copy() if isinstance(n, exp.Column) and not n.table else n
        )

    order = select.args.get("order")
    for ordered in order.expressions if order else []:
        ordered.set("this", spelled(ordered.this))
    if keys:
        window = exp.Window(this=exp.RowNumber(), partition_by=list(map(spelled, keys.expressions)))
        window.set("order", order.copy() if order else exp.Order(expressions=[exp.Ordered(this=exp.null())]))
        keep: exp.Expr = window.eq(1)
    else:
        keep = spelled(select.args["qualify"].this)
    inner = exp.Select(expressions=[each.unalias().as_(f"_c{n}") for n, each in enumerate(select.selects)])
    inner.append("expressions", keep.as_("_keep"))
    for number, ordered in enumerate(order.expressions if order else []):
        inner.append("expressions", ordered.this.as_(f"_o{number}"))
        is_shown = ordered.this in by_name.values()
        shown = (
            [selected.unalias() for selected in select.selects].index(ordered.this) + 1 if is_shown else None
        )
        ordered.set("this", exp.Literal.number(shown) if shown else exp.column(f"_o{number}", "_kept"))
    for part in ("from_", "joins", "laterals", "where", "group", "having"):
        inner.set(part, select.args.get(part))
        select.set(part, None)
    select.set("qualify", None)
    select.set("distinct", None if keys else distinct)
    select.set(
        "expressions", [exp.column(f"_c{n}", "_kept").as_(name, quoted=True) for n, name in enumerate(names)]
    )
    select.from_(inner.subquery("_kept", copy=False), copy=False).where(
        exp.column("_keep", "_kept"), copy=False
    )
