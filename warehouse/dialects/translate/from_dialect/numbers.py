"""Arithmetic and rounding."""

from collections.abc import Sequence

from sqlglot import exp

from warehouse.dialects.lineage import Lineage
from warehouse.dialects.translate.rewriter import Rewriter, Rule
from warehouse.sqlfiles.quoting import literal

# Nodes whose value is exact if all that they are made of is.
_AS_EXACT_AS_PARTS = (
    *(exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Distinct),
    *(exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least),
)
_AS_EXACT_AS_FIRST = (
    *(exp.Subquery, exp.Alias, exp.Window, exp.Filter, exp.Abs, exp.Round),
    *(exp.Avg, exp.Sum, exp.Min, exp.Max),
)


def unless(condition: str, failure: str, value: str) -> str:
    """DuckDB gives infinity or NaN where the others fail."""
    return f"CASE WHEN {condition} THEN error({literal(failure)}) ELSE {value} END"


def is_exact(sql: Rewriter, node: exp.Expr) -> bool:
    """Whether Postgres or Snowflake has an integer or a decimal here, though DuckDB may have a double."""
    if sql.source not in ("postgres", "snowflake"):
        return False
    if isinstance(node, exp.Column):
        node = Lineage(sql.session, node.root()).expression(node)
    if isinstance(node, exp.Cast):
        return not node.to.is_type(*exp.DataType.FLOAT_TYPES)
    parts: Sequence[exp.Expr | None]
    if isinstance(node, _AS_EXACT_AS_PARTS):
        parts = list(node.iter_expressions())
    elif isinstance(node, _AS_EXACT_AS_FIRST):
        parts = [node.this]
    elif isinstance(node, exp.Select):
        parts = node.selects
    elif isinstance(node, exp.Case):
        parts = [*node.args["ifs"], node.args.get("default")]
    elif isinstance(node, exp.If):
        parts = [node.args["true"], node.args.get("false")]
    else:
        return isinstance(node, exp.Literal | exp.Extract) or sql.kind(node) != "float"
    return all(is_exact(sql, part) for part in parts if part)


def by_printed_digits(sql: Rewriter, node: exp.Expr) -> bool:
    """Whether the other engine rounds this double's 2.675 up, though it lies just below the tie."""
    return sql.source == "spark" or is_exact(sql, node)


def _divide(sql: Rewriter, node: exp.Div | exp.IntDiv) -> str:
    sides = node.this, node.expression
    top, bottom = (f"({sql(side)})" for side in sides)
    if isinstance(node, exp.IntDiv) or sql.source == "postgres":
        if all(sql.kind(side) == "int" for side in sides):
            return f"({top} // {bottom})"
        if isinstance(node, exp.IntDiv):
            raise sql.refusal(node, "both sides must be whole numbers")
    if node.expression.is_number and node.expression.to_py():
        return f"({top} / {bottom})"
    return unless(f"{bottom} = 0 AND {top} IS NOT NULL", "division by zero", f"{top} / {bottom}")


def _remainder(sql: Rewriter, node: exp.Mod) -> str:
    top, bottom = f"({sql(node.this)})", f"({sql(node.expression)})"
    return unless(f"{bottom} = 0 AND {top} IS NOT NULL", "division by zero", f"{top} % {bottom}")


def _subtract(sql: Rewriter, node: exp.Sub) -> str | None:
    if sql.source != "postgres" and sql.kind(node.expression) in ("date", "timestamp"):
        raise sql.refusal(node, "engines differ in what the difference of two times is")
    return None


def _round(sql: Rewriter, node: exp.Round) -> str | None:
    value, places = sql(node.this), node.args.get("decimals")
    if node.args.get("truncate"):
        raise sql.refusal(node)
    if sql.kind(node.this) == "int" and sql.source == "postgres":
        return f"CAST({sql.plain(node)} AS DOUBLE)"
    if sql.kind(node.this) != "float":
        return None
    if places and by_printed_digits(sql, node.this):
        # What is too large for a decimal has no places to round.
        digits = f"TRY_CAST(CAST({value} AS TEXT) AS DECIMAL(38, 18))"
        return f"coalesce(CAST(round({digits}, {sql(places)}) AS DOUBLE), {sql.plain(node)})"
    if sql.source == "postgres" and not places and not is_exact(sql, node.this):
        return f"round_even({value}, 0)"
    return None


def _logarithm(sql: Rewriter, node: exp.Ln | exp.Log) -> str:
    if sql.source == "snowflake" and isinstance(node, exp.Log) and not node.expression:
        raise sql.refusal(node, "Snowflake's LOG needs a base")
    is_undefined = " OR ".join(f"({sql(each)}) <= 0" for each in node.iter_expressions())
    if sql.source == "spark":
        return f"CASE WHEN NOT ({is_undefined}) THEN {sql.plain(node)} END"
    return unless(is_undefined, "logarithm of a number that is not positive", _finite(sql, node))


def _finite(sql: Rewriter, node: exp.Func) -> str:
    """Such as the root of a negative number. Only Spark, like DuckDB, lets finite numbers give NaN or infinity."""
    call = sql.plain(node)
    if sql.source == "spark":
        return call
    given = " AND ".join(f"isfinite(CAST({sql(each)} AS DOUBLE))" for each in node.iter_expressions())
    return unless(f"{given} AND NOT isfinite({call})", f"{node.key} has no finite result", call)


def _extreme(sql: Rewriter, node: exp.Greatest | exp.Least) -> str:
    values = [sql(expression) for expression in node.iter_expressions()]
    call = f"{node.key}({', '.join(values)})"
    if node.args.get("ignore_nulls"):
        return call
    return f"CASE WHEN {' AND '.join(f'({value}) IS NOT NULL' for value in values)} THEN {call} END"


def _null_if(sql: Rewriter, node: exp.Nullif) -> str | None:
    """In Postgres `nullif(n, 0.0)` is no whole number, so it does not divide as one."""
    if (
        sql.source == "postgres"
        and sql.kind(node.this) == "int"
        and sql.kind(node.expression) in ("decimal", "float")
    ):
        return f"CAST({sql.plain(node)} AS DOUBLE)"
    return None


RULES: dict[str, Rule] = {
    **dict.fromkeys(["Div", "IntDiv"], _divide),
    "Mod": _remainder,
    "Sub": _subtract,
    "Round": _round,
    **dict.fromkeys(["Ln", "Log"], _logarithm),
    **dict.fromkeys(["Sqrt", "Pow", "Exp"], _finite),
    **dict.fromkeys(["Greatest", "Least"], _extreme),
    "Nullif": _null_if,
    "IsNan": lambda sql, node: f"coalesce({sql.plain(node)}, false)" if sql.source == "spark" else None,
}
