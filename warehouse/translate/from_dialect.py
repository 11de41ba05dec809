"""A query in another dialect as DuckDB's SQL, with the other engine's meaning.

sqlglot passes on what it does not know, and DuckDB may read that otherwise. So a node must be listed or have a rule.
"""

import re
from string import whitespace

from sqlglot import exp

from ingest.errors import UsageError
from warehouse.quoting import literal
from warehouse.session import Params, Session
from warehouse.translate import TranslationError
from warehouse.translate.placeholders import parse_filled
from warehouse.translate.rewriter import Rewriter, Rule, name_of, translation_errors

_SAME = """
    Select From Where Group Having Qualify Order Ordered Limit Offset Fetch LimitOptions Distinct With CTE Join
    Subquery Union Intersect Except Values Tuple Table TableAlias Alias Identifier Star Paren Var Rollup Cube
    GroupingSets Kwarg PropertyEQ Null Boolean RawString Interval WindowSpec Filter WithinGroup IgnoreNulls
    RespectNulls And Or Not EQ NEQ GT GTE LT LTE Is NullSafeEQ NullSafeNEQ In Between Exists Any All Escape
    Add Mul Mod Neg Case If Coalesce Nullif Nvl2 Abs Exp Pow Floor Ceil SafeDivide IsNan
    Lower Upper Replace StartsWith EndsWith CurrentDate Year Month Day Hour Minute Quarter TsOrDsToDate
    Count Min Max Avg AnyValue LogicalOr LogicalAnd Stddev StddevSamp StddevPop Variance VariancePop
    PercentileCont PercentileDisc RowNumber Rank DenseRank PercentRank CumeDist Ntile Lag Lead FirstValue
    LastValue NthValue
"""
_ALSO_SAME = {"postgres": "ArrayAgg GroupConcat", "bigquery": "GroupConcat", "snowflake": "", "spark": ""}
# What NUMERIC is without a precision. Postgres sets no limit, and a double comes nearest to that.
_NUMERIC = {
    "postgres": "DOUBLE",
    "bigquery": "DECIMAL(38, 9)",
    "snowflake": "DECIMAL(38, 0)",
    "spark": "DECIMAL(10, 0)",
}
# Weeks begin on other days.
_UNITS = ("YEAR", "QUARTER", "MONTH", "DAY", "HOUR", "MINUTE")


@translation_errors()
def to_duckdb(session: Session, text: str, params: Params, dialect: str) -> str:
    trees = parse_filled(text, params, dialect)
    if len(trees) != 1 or not isinstance(tree := trees[0], exp.Query) or tree.find(exp.Into, exp.DML):
        raise UsageError("Give one SELECT. A query only reads; to save rows, use --output FILE.")
    for column in tree.selects:
        if not (column.output_name or column.is_star) or isinstance(column, exp.Cast | exp.Literal):
            column.replace(column.as_(column.sql(dialect, comments=False), quoted=True))
    session.prepare(tree.sql("duckdb"))
    return _FromDialect(session, dialect, "duckdb", _RULES)(tree)


class _FromDialect(Rewriter):
    def check(self, node: exp.Expr) -> None:
        is_question = isinstance(node.parent, exp.Table) and self.session.called(f"FROM {node.sql('duckdb')}")
        if not is_question and name_of(node) not in f"{_SAME} {_ALSO_SAME[self.source]}".split():
            raise self.refusal(node)

    def refusal(self, node: exp.Expr, why: str = "") -> TranslationError:
        return TranslationError(
            f"{super().refusal(node, why)} Write the query in DuckDB's dialect, without --dialect."
        )

    def type(self, node: exp.Expr) -> str:
        try:
            return super().type(node)
        except TranslationError:
            # A misspelt name is the likely cause, and DuckDB's error says which.
            self.session.describe(node.root().sql("duckdb"))
            raise


def _unless(condition: str, failure: str, value: str) -> str:
    """DuckDB gives infinity or NaN where the others fail."""
    return f"CASE WHEN {condition} THEN error({literal(failure)}) ELSE {value} END"


def _is_exact(sql: Rewriter, node: exp.Expr) -> bool:
    """Whether the other engine has an integer or a decimal here, though DuckDB may have a double."""
    if isinstance(node, exp.Cast):
        return not node.to.is_type(*exp.DataType.FLOAT_TYPES)
    if isinstance(node, exp.Paren | exp.Neg | exp.Window | exp.Filter | exp.Avg | exp.Sum | exp.Nullif):
        return isinstance(node.this, exp.Distinct) or _is_exact(sql, node.this)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return _is_exact(sql, node.this) and _is_exact(sql, node.expression)
    return sql.kind(node) != "float"


def _literal(sql: Rewriter, node: exp.Literal) -> str | None:
    # DuckDB would round '1.5' to compare it with a whole number.
    if (
        node.is_string
        and isinstance(node.parent, exp.Predicate)
        and re.fullmatch(r"[-+]?\d*\.\d+", node.name)
    ):
        sides = (side for side in node.parent.iter_expressions() if not side.is_string)
        if any(sql.kind(side) == "int" for side in sides):
            raise sql.refusal(node.parent, "write the number without quotes")
    return (
        f"CAST({node.name} AS DOUBLE)"
        if sql.source == "bigquery" and node.is_number and not node.is_int
        else None
    )


def _column(sql: Rewriter, node: exp.Column) -> str | None:
    """After WHERE, BigQuery takes a name for the query's alias where DuckDB takes it for the table's column."""
    clause = node.find_ancestor(exp.Group, exp.Having, exp.Qualify, exp.AggFunc, exp.Select)
    if (
        sql.source == "bigquery"
        and not node.table
        and isinstance(clause, exp.Group | exp.Having | exp.Qualify)
    ):
        for each in node.parent_select.selects if node.parent_select else []:
            if each.alias.lower() == node.name.lower():
                return f"({sql(each.this)})"
    return None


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
    return _unless(f"{bottom} = 0 AND {top} IS NOT NULL", "division by zero", f"{top} / {bottom}")


def _subtract(sql: Rewriter, node: exp.Sub) -> str | None:
    if sql.source != "postgres" and sql.kind(node.expression) in ("date", "timestamp"):
        raise sql.refusal(node, "engines differ in what the difference of two times is")
    return None


def _sum(sql: Rewriter, node: exp.Sum) -> str | None:
    """In Postgres the sum of bigints is a numeric, so it does not divide as a whole number."""
    is_distinct = isinstance(node.this, exp.Distinct)
    value = node.this.expressions[0] if is_distinct else node.this
    if sql.source == "postgres" and sql.type(value) in ("BIGINT", "HUGEINT"):
        return f"SUM({'DISTINCT ' * is_distinct}CAST({sql(value)} AS DECIMAL(38, 0)))"
    return None


def _data_type(sql: Rewriter, node: exp.DataType) -> str | None:
    if node.is_type("decimal"):
        return None if node.expressions else _NUMERIC[sql.source]
    if node.is_type("int", "smallint", "tinyint") and sql.source in ("bigquery", "snowflake"):
        return "BIGINT"
    if node.is_type("float") and sql.source == "snowflake":
        return "DOUBLE"
    if node.is_type("timestamp", "timestampntz", "datetime") or (
        node.is_type("timestamptz") and sql.source != "postgres"
    ):
        return "TIMESTAMP"
    if node.expressions or not node.is_type(
        "int", "smallint", "bigint", "float", "double", "boolean", "date", "text", "varchar", "interval"
    ):
        raise sql.refusal(node)
    return None


def _as_text(sql: Rewriter, node: exp.Expr) -> str:
    if (kind := sql.kind(node)) not in ("text", "int", "date", "null"):
        raise sql.refusal(node, f"engines print a {kind} in different ways")
    return f"CAST({sql(node)} AS TEXT)"


def _cast(sql: Rewriter, node: exp.Cast) -> str | None:
    to, value = node.to, sql(node.this)
    if node.args.get("format") or (
        node.this.is_string and re.search(r"\d:\d\d(\.\d+)? ?[-+A-Za-z]", node.this.name)
    ):
        raise sql.refusal(node, "give times in UTC, in the form 2026-04-15 11:29:00")
    if to.is_type("text", "varchar") and not to.expressions and sql.kind(node.this) != "bool":
        return _as_text(sql, node.this)
    is_try = isinstance(node, exp.TryCast) and bool(node.args.get("safe") or sql.source != "spark")
    verb = "TRY_CAST" if is_try else "CAST"
    kind = sql.kind(node.this) if to.is_type(*exp.DataType.INTEGER_TYPES) else None
    if kind == "text" and sql.source != "snowflake":
        otherwise = "NULL" if is_try else f"error('not a whole number: ' || {value})"
        value = (
            rf"CASE WHEN NOT regexp_full_match({value}, '\s*[-+]?\d+\s*') THEN {otherwise} ELSE {value} END"
        )
    elif kind in ("float", "decimal") and sql.source == "spark":
        value = f"trunc({value})"
    elif kind == "float" and (sql.source != "postgres" or _is_exact(sql, node.this)):
        value = f"round({value})"
    return f"{verb}({value} AS {sql(to)})"


def _round(sql: Rewriter, node: exp.Round) -> str | None:
    value, places = sql(node.this), node.args.get("decimals")
    if node.args.get("truncate"):
        raise sql.refusal(node)
    if sql.kind(node.this) == "int" and sql.source == "postgres":
        return f"CAST({sql.plain(node)} AS DOUBLE)"
    if sql.kind(node.this) != "float":
        return None
    if places and (sql.source == "spark" or _is_exact(sql, node.this)):
        # By its printed digits: 2.675 is 2.68, though the double lies just below.
        return f"CAST(round(CAST(CAST({value} AS TEXT) AS DECIMAL(38, 18)), {sql(places)}) AS DOUBLE)"
    if sql.source == "postgres" and not _is_exact(sql, node.this) and not places:
        return f"round_even({value}, 0)"
    return None


def _logarithm(sql: Rewriter, node: exp.Ln | exp.Log) -> str:
    value = f"({sql(node.expression or node.this)})"
    if sql.source == "spark":
        return f"CASE WHEN {value} > 0 THEN {sql.plain(node)} END"
    return _unless(f"{value} <= 0", "logarithm of a number that is not positive", sql.plain(node))


def _square_root(sql: Rewriter, node: exp.Sqrt) -> str | None:
    return (
        None
        if sql.source == "spark"
        else _unless(f"({sql(node.this)}) < 0", "square root of a negative number", sql.plain(node))
    )


def _extreme(sql: Rewriter, node: exp.Greatest | exp.Least) -> str:
    values = [sql(each) for each in node.iter_expressions()]
    call = f"{node.key}({', '.join(values)})"
    if node.args.get("ignore_nulls"):
        return call
    return f"CASE WHEN {' AND '.join(f'({value}) IS NOT NULL' for value in values)} THEN {call} END"


def _concat(sql: Rewriter, node: exp.Concat | exp.ConcatWs | exp.DPipe) -> str:
    parts = [_as_text(sql, part) for part in node.iter_expressions()]
    if isinstance(node, exp.ConcatWs):
        if sql.source == "snowflake":
            return f"({f' || {parts[0]} || '.join(parts[1:])})"
        return f"concat_ws({', '.join(parts)})"
    if isinstance(node, exp.Concat) and sql.source == "postgres":
        return f"concat({', '.join(parts)})"
    return f"({' || '.join(parts)})"


def _like(sql: Rewriter, node: exp.Like | exp.ILike) -> str | None:
    if sql.source == "snowflake" or isinstance(node.parent, exp.Escape):
        return None
    if isinstance(node.expression, exp.Any | exp.All):
        raise sql.refusal(node)
    return f"({sql.plain(node)} ESCAPE '\\')"


def _part_of_text(sql: Rewriter, node: exp.Func) -> str | None:
    """Engines agree only on positions that count from the front."""
    numbers = [node.args.get(key) for key in ("expression", "start", "length", "part_index")]
    if not all(each.is_int and each.to_py() > 0 for each in numbers if each):
        raise sql.refusal(node, "positions and lengths must be positive constants")
    return None


def _length(sql: Rewriter, node: exp.Length) -> str:
    return f"CAST(length({_as_text(sql, node.this)}) AS INTEGER)"


def _position(sql: Rewriter, node: exp.StrPosition) -> str:
    if node.args.get("position") or node.args.get("occurrence"):
        raise sql.refusal(node)
    return f"CAST(strpos({sql(node.this)}, {sql(node.args['substr'])}) AS INTEGER)"


def _trim(sql: Rewriter, node: exp.Trim) -> str | None:
    """BigQuery takes off tabs and line breaks too."""
    if sql.source != "bigquery" or node.expression:
        return None
    name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(str(node.args.get("position")), "trim")
    return f"{name}({sql(node.this)}, {literal(whitespace)})"


def _pattern(sql: Rewriter, node: exp.Expr) -> str:
    """A pattern that means the same in every engine's regular expressions."""
    pattern = node.expression
    is_plain = pattern.is_string or isinstance(pattern, exp.RawString)
    if not is_plain or re.search(r"\\[^dDsSwW\W]|\(\?[^:]|&&", pattern.name) or node.args.get("flag"):
        raise sql.refusal(
            node,
            "only a constant pattern without flags, and with no class but \\d, \\s and \\w, is carried over",
        )
    return literal(pattern.name)


def _matches(sql: Rewriter, node: exp.RegexpLike | exp.RegexpILike) -> str:
    name = "regexp_full_match" if sql.source == "snowflake" else "regexp_matches"
    flags = ", 'i'" if isinstance(node, exp.RegexpILike) else ""
    return f"{name}({sql(node.this)}, {_pattern(sql, node)}{flags})"


def _element(sql: Rewriter, node: exp.Bracket) -> str:
    if sql.kind(node.this) != "map":
        raise sql.refusal(node, "engines count the items of a list differently")
    return f"({sql(node.this)})[{sql(node.expressions[0])}]"


def _count_if(sql: Rewriter, node: exp.CountIf) -> str:
    """Of no rows it is 0, where DuckDB's is NULL. Snowflake is reported to give either."""
    if sql.source == "snowflake":
        raise sql.refusal(node, "write it as COUNT(CASE WHEN ... THEN 1 END)")
    return f"COUNT(CASE WHEN {sql(node.this)} THEN 1 END)"


def _at_extreme(sql: Rewriter, node: exp.ArgMax | exp.ArgMin) -> str:
    if node.args.get("count"):
        raise sql.refusal(node)
    return f"arg_{node.key[3:]}_null({sql(node.this)}, {sql(node.expression)})"


def _window(sql: Rewriter, node: exp.Window) -> str | None:
    function = node.this.this if isinstance(node.this, exp.IgnoreNulls | exp.RespectNulls) else node.this
    is_by_place = isinstance(function, exp.FirstValue | exp.LastValue | exp.NthValue)
    if sql.source == "snowflake" and is_by_place and not node.args.get("spec"):
        # Snowflake looks at the whole partition, where the others stop at the row.
        return f"{sql.plain(node)[:-1]} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
    return None


def _unit(sql: Rewriter, node: exp.Expr, unit: str, *more: str) -> str:
    if unit.upper() not in (*_UNITS, *more) or node.args.get("zone"):
        raise sql.refusal(node)
    return literal(unit.lower())


def _extract(sql: Rewriter, node: exp.Extract) -> str:
    is_postgres = sql.source == "postgres"
    part = f"date_part({_unit(sql, node, node.name, *['EPOCH'] * is_postgres)}, {sql(node.expression)})"
    return f"CAST({part} AS DOUBLE)" if is_postgres else part


def _truncate(sql: Rewriter, node: exp.Func) -> str:
    cut = f"date_trunc({_unit(sql, node, node.text('unit'))}, {sql(node.this)})"
    keeps_date = sql.source in ("bigquery", "snowflake") and sql.kind(node.this) == "date"
    return f"CAST({cut} AS DATE)" if keeps_date else cut


def _difference(sql: Rewriter, node: exp.DateDiff | exp.TimestampDiff) -> str:
    """Snowflake, and the others for dates, count the boundaries crossed. Else whole units count."""
    unit = _unit(sql, node, node.text("unit") or "DAY", "SECOND")
    times = ", ".join(f"CAST({sql(each)} AS TIMESTAMP)" for each in (node.expression, node.this))
    if (
        sql.source == "snowflake"
        or not node.text("unit")
        or (sql.source == "bigquery" and sql.kind(node.this) == "date")
    ):
        return f"date_diff({unit}, {times})"
    if isinstance(node, exp.DateDiff) or unit in ("'year'", "'quarter'", "'month'"):
        raise sql.refusal(node)
    return f"date_sub({unit}, {times})"


def _shift(sql: Rewriter, node: exp.Func) -> str | None:
    """A date and some days make a date there, and a timestamp in DuckDB."""
    unit = _unit(sql, node, node.text("unit") or "DAY", "SECOND", "WEEK")
    is_date = sql.kind(node.this) == "date" and unit not in ("'hour'", "'minute'", "'second'")
    return f"CAST({sql.plain(node)} AS DATE)" if is_date and not isinstance(node, exp.TimestampAdd) else None


_RULES: dict[str, Rule] = {
    "Literal": _literal,
    "Column": _column,
    "DataType": _data_type,
    "DataTypeParam": lambda sql, node: None,
    **dict.fromkeys(["Cast", "TryCast"], _cast),
    **dict.fromkeys(["Div", "IntDiv"], _divide),
    "Sub": _subtract,
    "Round": _round,
    **dict.fromkeys(["Ln", "Log"], _logarithm),
    "Sqrt": _square_root,
    **dict.fromkeys(["Greatest", "Least"], _extreme),
    **dict.fromkeys(["Concat", "ConcatWs", "DPipe"], _concat),
    **dict.fromkeys(["Like", "ILike"], _like),
    **dict.fromkeys(["Substring", "Left", "Right", "SplitPart"], _part_of_text),
    "Length": _length,
    "StrPosition": _position,
    "Trim": _trim,
    **dict.fromkeys(["RegexpLike", "RegexpILike"], _matches),
    "Bracket": _element,
    "Sum": _sum,
    "CountIf": _count_if,
    "Median": lambda sql, node: f"median(CAST({sql(node.this)} AS DOUBLE))",
    **dict.fromkeys(["ArgMax", "ArgMin"], _at_extreme),
    "Window": _window,
    # Stored times are in UTC and have no zone.
    "CurrentTimestamp": lambda sql, node: "timezone('UTC', now())",
    "Extract": _extract,
    **dict.fromkeys(["DateTrunc", "TimestampTrunc", "DatetimeTrunc"], _truncate),
    **dict.fromkeys(["DateDiff", "TimestampDiff"], _difference),
    **dict.fromkeys(["DateAdd", "DateSub", "TimestampAdd", "TimestampSub", "TsOrDsAdd"], _shift),
}
