"""Warn of SQL that runs but is likely to mislead, and give the better query."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from ingest.errors import TunehouseError
from ingest.schema import TABLES
from warehouse.lineage import Lineage
from warehouse.session import Params, Session
from warehouse.translate.placeholders import parse_filled
from warehouse.translate.rewriter import translation_errors

_RUN_VIEWS = ("runs", "run_metrics", "configs")
_REAL_RATE = re.compile(r"(tokens|samples)_per_second(_per_gpu)?")
_TRAINER_RATE = re.compile(r"trainer_(tokens|samples)_per_second(_per_gpu)?")
_PER_GPU_POWER = re.compile(r"gpu_power_(min|avg|max)_watts")
_CONFIGURATION = [name for name, column in TABLES["runs"].columns.items() if column.role == "config"]
# Columns that are ratios: what is above the line, and what below.
_RATIOS = {
    "tokens_per_joule": ("tokens_per_second * runtime_seconds", "job_power_watts * runtime_seconds"),
    "goodput_pct": ("100 * productive_seconds", "wall_seconds"),
}


@dataclass
class _Query:
    session: Session
    tree: exp.Expr
    lineage: Lineage

    def columns(self, node: exp.Expr, pattern: re.Pattern[str]) -> list[exp.Column]:
        """The columns in an expression that come straight from a view's column of such a name."""
        return [each for each in node.find_all(exp.Column) if pattern.fullmatch(self.lineage.name(each))]

    def changed(self, node: exp.Expr, sql: str) -> exp.Expr:
        """A copy of the query with other SQL in a node's place."""
        copy = self.tree.copy()
        _twin(self.tree, copy, node).replace(exp.Var(this=sql))
        return copy

    def better(self, node: exp.Expr, sql: str) -> str:
        """The query with that change, if it binds; else the change alone."""
        as_written = self.changed(node, sql)
        # `run_metrics` has every column of `runs`, and more.
        on_metrics = as_written.copy()
        for table in on_metrics.find_all(exp.Table):
            if table.name.lower() == "runs":
                table.replace(exp.to_table("run_metrics").as_(table.alias_or_name))
        for tree in (as_written, on_metrics):
            with suppress(TunehouseError):
                self.session.describe(text := tree.sql("duckdb", comments=False))
                return text
        return f"... {sql} ..."

    def varies(self, mean: exp.Expr, what: str) -> bool | None:
        """Whether some group of an aggregate really holds several values of `what`; None if that cannot be told."""
        select = mean.parent_select
        if select is None or isinstance(mean.this, exp.Distinct):
            return None
        call = _whole_call(mean)
        counted = f"count(DISTINCT CASE WHEN ({mean.this.sql('duckdb')}) IS NOT NULL THEN hash({what}) END)"
        probe = select.copy()
        probe.select(
            call.sql("duckdb").replace(mean.sql("duckdb"), counted, 1) + " AS n_kinds",
            dialect="duckdb",
            copy=False,
        )
        text = f"SELECT max(n_kinds) > 1 FROM ({probe.sql('duckdb')})"
        if select is not self.tree and (steps := self.tree.args.get("with_")):
            text = f"{steps.sql('duckdb')} {text}"
        try:
            return bool(self.session.select_here(text).fetchall()[0][0])
        except TunehouseError:
            return None


def _twin(tree: exp.Expr, copy: exp.Expr, node: exp.Expr) -> exp.Expr:
    return next(twin for each, twin in zip(tree.walk(), copy.walk(), strict=True) if each is node)


def _whole_call(node: exp.Expr) -> exp.Expr:
    while isinstance(node.parent, exp.Filter | exp.Window) and node.arg_key == "this":
        node = node.parent
    return node


def _sql(node: exp.Expr) -> str:
    return node.sql("duckdb", comments=False)


def _beside(column: exp.Column, name: str) -> str:
    """Another column of the same table."""
    return _sql(exp.column(name, column.args.get("table")))


def _mixed_throughput(query: _Query) -> Iterator[tuple[str, str]]:
    for mean in query.tree.find_all(exp.Avg, exp.Median):
        rates = query.columns(mean, _REAL_RATE) + query.columns(mean, _TRAINER_RATE)
        # Two rates make a ratio, such as that of a matched pair.
        if len(rates) != 1 or query.lineage.view(rates[0]) not in _RUN_VIEWS or _quotient(query, mean.this):
            continue
        for kind in (["config_id"], _CONFIGURATION):
            if (
                is_mixed := query.varies(mean, ", ".join(_beside(rates[0], name) for name in kind))
            ) is not None:
                break
        if is_mixed is not False:
            yield (
                f"{_sql(mean)} mixes configurations, so it shows what happened to be run, not what is faster. "
                "Compare configurations that differ in one thing only.",
                _matched(mean),
            )


def _matched(mean: exp.Expr) -> str:
    select = mean.parent_select
    keys = [] if select is None else [*select.selects, *select.args.get("group", exp.Group()).expressions]
    keys += [each for each in _whole_call(mean).find_all(exp.Column) if not _is_divisor(each)]
    axes = [key.unalias().name for key in keys if isinstance(key.unalias(), exp.Column)]
    axes = [axis for axis in dict.fromkeys(axes) if axis in _CONFIGURATION]
    return f"FROM compare(axis := '{axes[-1]}')" if axes else "FROM configs ORDER BY tokens_per_second DESC"


def _is_divisor(column: exp.Column) -> bool:
    return isinstance(column.find_ancestor(exp.Div, exp.AggFunc), exp.Div)


def _quotient(query: _Query, node: exp.Expr) -> exp.Div | None:
    """The division by a measurement that an expression is, but for a constant factor."""
    node = query.lineage.expression(node.unnest())
    if isinstance(node, exp.Mul | exp.Div):
        if node.expression.is_number:
            return _quotient(query, node.this)
        if isinstance(node, exp.Mul) and node.this.is_number:
            return _quotient(query, node.expression)
    if not isinstance(node, exp.Div):
        return None
    below = {each.name.lower() for each in node.expression.find_all(exp.Column)}
    return node if below - {"num_gpus", "num_nodes"} else None


def _mean_of_ratios(query: _Query) -> Iterator[tuple[str, str]]:
    for mean in query.tree.find_all(exp.Avg):
        value = mean.this.unnest()
        name = query.lineage.name(value) if isinstance(value, exp.Column) else ""
        quotient = _quotient(query, value)
        if name not in (*_RATIOS, "ratio", "speedup") and not quotient:
            continue
        sides = [_sql(quotient.this), _sql(quotient.expression)] if quotient else _RATIOS.get(name)
        if query.varies(mean, sides[1] if quotient and sides else _sql(value)) is False:
            continue
        call = _whole_call(mean)

        def like_it(function: str, call: exp.Expr = call, mean: exp.Expr = mean) -> str:
            return _sql(call).replace(_sql(mean), function, 1)

        if sides is None or (quotient and _is_like_for_like(quotient)):
            why = "halving and doubling average to 1.25, not 1. Take the geometric mean."
            better = f"exp({like_it(f'avg(ln({_sql(value)}))')})"
        else:
            why = "a short run counts as much as a long one. Divide total by total."
            # The total above the line is the ratio times what is below, so that any factor is kept.
            is_whole = quotient is None or quotient is query.lineage.expression(value)
            above = sides[0] if is_whole else f"({_sql(value)}) * ({sides[1]})"
            known = f"CASE WHEN {_sql(value)} IS NOT NULL THEN"
            better = " / ".join(like_it(f"sum({known} {side} END)") for side in (above, sides[1]))
            better = better if isinstance(call.parent, exp.Alias | exp.Select | exp.Func) else f"({better})"
        yield f"{_sql(mean)} is a mean of ratios: {why}", query.better(call, better)


def _is_like_for_like(quotient: exp.Div) -> bool:
    """One quantity of two rows, as in `b.tokens_per_second / a.tokens_per_second`."""
    above, below = (
        {each.name for each in side.find_all(exp.Column)} for side in (quotient.this, quotient.expression)
    )
    return above == below


def _power_of_one_gpu(query: _Query) -> Iterator[tuple[str, str]]:
    for power in query.columns(query.tree, _PER_GPU_POWER):
        whole: exp.Expr = power
        while isinstance(
            whole.parent,
            exp.Mul | exp.Div | exp.Paren | exp.Sum | exp.Avg | exp.Nullif | exp.Filter | exp.Cast,
        ):
            whole = whole.parent
        names = {query.lineage.name(each) or each.name for each in whole.find_all(exp.Column)}
        if any(name == "num_gpus" or name.endswith("_per_gpu") for name in names):
            continue
        sums = list(whole.find_all(exp.Sum, exp.Count))
        # A sum over another sum is a weighted mean, which is rightly per GPU.
        is_total = len(sums) == 1 and any(each is power for each in sums[0].walk())
        if is_total or any(map(_REAL_RATE.fullmatch, names)):
            job = f"{_sql(power)} * {_beside(power, 'num_gpus')}"
            yield (
                f"{power.name} is the draw of one GPU, not of the job. Multiply it by num_gpus, "
                "or use job_power_watts of run_metrics.",
                query.better(power, f"({job})" if isinstance(power.parent, exp.Div) else job),
            )


def _versions_as_text(query: _Query) -> Iterator[tuple[str, str]]:
    why = "framework_version is text, so 2.10.0 comes before 2.4.0. version_key sorts by the numbers."
    for version in query.columns(query.tree, re.compile("framework_version")):
        key = _beside(version, "version_key")
        above, select = version.parent, version.parent_select
        place = above if isinstance(above, exp.Alias) else version
        if (
            select
            and place.parent is select
            and place.index is not None
            and (order := select.args.get("order"))
        ):
            by_place = [each for each in order.expressions if each.this.sql() == str(place.index + 1)]
            above, version = (by_place[0], by_place[0].this) if by_place else (above, version)
        if isinstance(above, exp.Ordered) and above.parent:
            if not any("version_key" in _sql(each) for each in above.parent.expressions[: above.index]):
                is_grouped = select and above.parent.parent is select and select.args.get("group")
                yield why, query.better(version, f"min({key})" if is_grouped else key)
        elif isinstance(above, exp.Max | exp.Min):
            if query.varies(above, _sql(version)) is not False:
                yield why, query.better(above, f"arg_{above.key}({_sql(version)}, {key})")
        elif isinstance(above, exp.ArgMax | exp.ArgMin) and version.arg_key == "expression":
            yield why, query.better(version, key)
        elif isinstance(above, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between):
            yield why, query.better(above, _sql(above.transform(_as_numbers)))


def _as_numbers(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Column) or node.is_string:
        return exp.maybe_parse(
            f"CAST(regexp_extract_all({_sql(node)}, '[0-9]+') AS BIGINT[])", dialect="duckdb"
        )
    return node


def _two_rates_as_one(query: _Query) -> Iterator[tuple[str, str]]:
    for choice in query.tree.find_all(exp.Coalesce, exp.Case, exp.If, exp.Greatest):
        if isinstance(choice, exp.Case):
            values = [*(each.args["true"] for each in choice.args["ifs"]), choice.args.get("default")]
        elif isinstance(choice, exp.If):
            values = [choice.args["true"], choice.args.get("false")]
        else:
            values = list(choice.iter_expressions())
        names = {query.lineage.name(each): each for each in values if isinstance(each, exp.Column)}
        real = [each for name, each in names.items() if _REAL_RATE.fullmatch(name)]
        if real and any(map(_TRAINER_RATE.fullmatch, names)):
            yield (
                "The trainer's rate is no stand-in for the real one: it counts padding, and steps that never ran. "
                "Leave an unknown rate NULL.",
                query.better(choice, _sql(real[0])),
            )


_CHECKS: tuple[Callable[[_Query], Iterator[tuple[str, str]]], ...] = (
    _two_rates_as_one,
    _mixed_throughput,
    _mean_of_ratios,
    _power_of_one_gpu,
    _versions_as_text,
)


def warnings_for(session: Session, sql: str, params: Params = None) -> list[str]:
    """One warning of each kind that applies to a query in DuckDB's dialect. SQL that sqlglot cannot read gets none."""
    found = []
    with suppress(TunehouseError), translation_errors():
        (tree,) = parse_filled(sql, params)
        query = _Query(session, tree, Lineage(session, tree))
        for check in _CHECKS:
            if warning := next(check(query), None):
                found.append(f"Warning: {warning[0]}\n  Better: {warning[1]}")
    return found
