"""The views for Trino, BigQuery, Snowflake and Postgres. Only what standard SQL settles is translated."""

from sqlglot import exp

from warehouse.dialects.translate.rewriter import Rewriter, Rule, java_replacement, name_of
from warehouse.engine.session import Session

_STANDARD = """
    And Or Case If Coalesce Nullif Exists Cast Abs Pow Floor Ceil Lower Upper Chr MD5 Substring Pad CurrentDate
    Count Min Max Sum Avg AnyValue LogicalOr LogicalAnd RowNumber Rank Lag Lead FirstValue RegexpLike
"""
_ALSO = {
    "trino": "TryCast ArrayToString",
    "bigquery": "TryCast ArrayToString",
    "snowflake": "Median",
    "postgres": "Median",
}


def _text(sql: Rewriter, node: exp.Expr) -> str:
    return f"CAST({sql(node)} AS {exp.DataType.build('text').sql(sql.target)})"


def _concat(sql: Rewriter, node: exp.Concat) -> str:
    parts = (
        sql(part) if part.is_string else f"COALESCE({_text(sql, part)}, '')" for part in node.expressions
    )
    return f"({' || '.join(parts)})"


def _concat_with(sql: Rewriter, node: exp.ConcatWs) -> str:
    """Each of these passes over NULLs, as DuckDB does."""
    form = {
        "bigquery": "ARRAY_TO_STRING([{1}], {0})",
        "snowflake": "ARRAY_TO_STRING(ARRAY_CONSTRUCT_COMPACT({1}), {0})",
    }.get(sql.target, "CONCAT_WS({0}, {1})")
    return form.format(sql(node.expressions[0]), ", ".join(_text(sql, part) for part in node.expressions[1:]))


def _extract(sql: Rewriter, node: exp.RegexpExtract) -> str:
    """Without a match DuckDB gives an empty text, and Trino NULL."""
    if sql.target != "trino":
        raise sql.refusal(node)
    return f"IF({sql(node.this)} IS NOT NULL, COALESCE({sql.plain(node)}, ''))"


def _replace(sql: Rewriter, node: exp.RegexpReplace) -> str:
    """Trino replaces every match, and writes a group as `$1`."""
    new = node.args["replacement"]
    if sql.target != "trino" or node.text("modifiers") != "g" or not new.is_string:
        raise sql.refusal(node)
    written = exp.Literal.string(java_replacement(new.name))
    return f"REGEXP_REPLACE({sql(node.this)}, {sql(node.expression)}, {sql(written)})"


def _split(sql: Rewriter, node: exp.Split) -> str | None:
    """Postgres has no SPLIT, and makes an empty list of an empty text."""
    if sql.target != "postgres":
        return None
    text = sql(node.this)
    return f"CASE WHEN {text} = '' THEN ARRAY[''] ELSE STRING_TO_ARRAY({text}, {sql(node.expression)}) END"


def _greatest(sql: Rewriter, node: exp.Greatest) -> str:
    """DuckDB passes over NULLs, and most others do not."""
    values = [sql(value) for value in (node.this, *node.expressions)]
    any_known = ", ".join(values)
    return f"GREATEST({', '.join(f'COALESCE({value}, {any_known})' for value in values)})"


def _remainder(sql: Rewriter, node: exp.Mod) -> None:
    if sql.target in ("bigquery", "postgres") and sql.kind(node) == "float":
        raise sql.refusal(node, "it has no remainder of a double")


def _cast(sql: Rewriter, node: exp.Cast) -> None:
    if node.to.is_type("map", "json"):
        raise sql.refusal(node, "it reads JSON otherwise")


_RULES: dict[str, Rule] = {
    "Cast": _cast,
    "Concat": _concat,
    "ConcatWs": _concat_with,
    "Greatest": _greatest,
    "RegexpExtract": _extract,
    "RegexpReplace": _replace,
    "Split": _split,
    "Mod": _remainder,
}


class ToOther(Rewriter):
    def __init__(self, session: Session, dialect: str) -> None:
        super().__init__(session, "duckdb", dialect, _RULES, pretty=True)

    def check(self, node: exp.Expr) -> None:
        known = f"{_STANDARD} {_ALSO.get(self.target, '')}".split()
        if isinstance(node, exp.Func | exp.Bracket) and name_of(node) not in known:
            raise self.refusal(node)
