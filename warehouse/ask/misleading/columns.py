"""Columns that are taken for something else: one GPU's power, a version's text, the trainer's rate."""

import re
from collections.abc import Iterator

from sqlglot import exp

from warehouse.ask.misleading.query import REAL_RATE, TRAINER_RATE, Advice, Query, beside, sql_of

_PER_GPU_POWER = re.compile(r"gpu_power_(min|avg|max)_watts")


def power_of_one_gpu(query: Query) -> Iterator[Advice]:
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
        if is_total or any(map(REAL_RATE.fullmatch, names)):
            job = f"{sql_of(power)} * {beside(power, 'num_gpus')}"
            yield (
                f"{power.name} is the draw of one GPU, not of the job. Multiply it by num_gpus, "
                "or use job_power_watts of run_metrics.",
                query.better(power, f"({job})" if isinstance(power.parent, exp.Div) else job),
            )


def versions_as_text(query: Query) -> Iterator[Advice]:
    why = "framework_version is text, so 2.10.0 comes before 2.4.0. version_key sorts by the numbers."
    for version in query.columns(query.tree, re.compile("framework_version")):
        key = beside(version, "version_key")
        above, select = version.parent, version.parent_select
        place = above if isinstance(above, exp.Alias) else version
        if (
            select
            and place.parent is select
            and place.index is not None
            and (order := select.args.get("order"))
        ):
            by_place = [
                expression
                for expression in order.expressions
                if expression.this.sql() == str(place.index + 1)
            ]
            above, version = (by_place[0], by_place[0].this) if by_place else (above, version)
        if isinstance(above, exp.Ordered) and above.parent:
            if not any(
                "version_key" in sql_of(expression) for expression in above.parent.expressions[: above.index]
            ):
                is_grouped = select and above.parent.parent is select and select.args.get("group")
                yield why, query.better(version, f"min({key})" if is_grouped else key)
        elif isinstance(above, exp.Max | exp.Min):
            if query.varies(above, sql_of(version)) is not False:
                yield why, query.better(above, f"arg_{above.key}({sql_of(version)}, {key})")
        elif isinstance(above, exp.ArgMax | exp.ArgMin) and version.arg_key == "expression":
            yield why, query.better(version, key)
        elif isinstance(above, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between):
            yield why, query.better(above, sql_of(above.transform(_as_numbers)))


def _as_numbers(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Column) or node.is_string:
        return exp.maybe_parse(
            f"CAST(regexp_extract_all({sql_of(node)}, '[0-9]+') AS BIGINT[])", dialect="duckdb"
        )
    return node


def two_rates_as_one(query: Query) -> Iterator[Advice]:
    for choice in query.tree.find_all(exp.Coalesce, exp.Case, exp.If, exp.Greatest):
        if isinstance(choice, exp.Case):
            values = [*(each.args["true"] for each in choice.args["ifs"]), choice.args.get("default")]
        elif isinstance(choice, exp.If):
            values = [choice.args["true"], choice.args.get("false")]
        else:
            values = list(choice.iter_expressions())
        names = {query.lineage.name(each): each for each in values if isinstance(each, exp.Column)}
        real = [each for name, each in names.items() if REAL_RATE.fullmatch(name)]
        if real and any(map(TRAINER_RATE.fullmatch, names)):
            yield (
                "The trainer's rate cannot stand in for the real one: it counts padding, and steps that never ran. "
                "Leave an unknown rate NULL.",
                query.better(choice, sql_of(real[0])),
            )
