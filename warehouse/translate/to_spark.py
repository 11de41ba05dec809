"""DuckDB's SQL as Spark's, with DuckDB's meaning. `tests/spark/test_rules.py` runs each rule on both."""

import re

from sqlglot import exp

from warehouse.session import Session
from warehouse.translate import spark_aggregates
from warehouse.translate.rewriter import Rewriter, Rule, name_of

# Functions that sqlglot carries over as they are meant. Any other needs a rule.
_SAME = """
    And Or Case If Coalesce Nullif Greatest Least Exists Abs Sign Sqrt Exp Pow Pi IsNan Cbrt
    Lower Upper Trim Replace Pad Repeat Chr MD5 StartsWith EndsWith StrPosition RegexpLike RegexpExtract
    RegexpExtractAll Array Struct ArrayMax ArrayMin Flatten Explode Unnest MapKeys MapValues MapFromEntries Map
    Cardinality map_entries CurrentDate CurrentTimestamp now Year Month Day Hour Minute Quarter DayOfWeek
    TimeToStr Count Min Max AnyValue LogicalOr LogicalAnd Median Stddev StddevSamp StddevPop Variance
    VariancePop CovarPop CovarSamp RegrCount RowNumber Rank DenseRank PercentRank CumeDist Ntile Lag Lead
    FirstValue LastValue NthValue Grouping
"""
# Syntax that Spark lacks or reads otherwise.
_REFUSED = """
    Pivot TableSample Comprehension Columns PositionalColumn SimilarTo Glob Try Collate AtTimeZone Escape
"""
# sqlglot rewrites the text of these nodes' strings: a unit, or a format of times.
_READ_THEIR_TEXT = (exp.Interval, exp.TimeToStr)
_INF, _NAN = "DOUBLE('inf')", "DOUBLE('nan')"
_RENAMED = {
    "map_contains": "MAP_CONTAINS_KEY",
    "map_concat": "MAP_CONCAT",
    "list_reverse": "REVERSE",
    "error": "RAISE_ERROR",
}


def string(text: str) -> str:
    # Spark would fill in ${...} from its settings, even inside quotes.
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\u0024{")
    return "'" + re.sub(r"[\x00-\x1f]", lambda match: f"\\u{ord(match[0]):04x}", escaped) + "'"


def _double(sql: Rewriter, node: exp.Expr) -> str:
    return f"CAST({sql(node)} AS DOUBLE)"


def text_of(sql: Rewriter, node: exp.Expr) -> str:
    """A value as DuckDB prints it."""
    kind, value = sql.kind(node), sql(node)
    if kind in ("list", "map", "struct", "interval", "other"):
        raise sql.refusal(node, f"Spark prints a {kind} in another way")
    if kind != "float":
        return value if kind == "text" else f"CAST({value} AS STRING)"
    fixed = rf"REGEXP_REPLACE(CAST(CAST({value} AS DECIMAL(38, 21)) AS STRING), '(\\.\\d+?)0*$', '$1')"
    scientific = f"LOWER(CAST({value} AS STRING))"
    for old, new in ((r"(\.0)?e", "e"), (r"e(\d)", "e+$1"), (r"e-(\d)$", "e-0$1"), ("inity", "")):
        scientific = f"REGEXP_REPLACE({scientific}, {string(old)}, {string(new)})"
    return f"IF(ABS({value}) >= 1e-4 AND ABS({value}) < 1e16, {fixed}, {scientific})"


def _cast(sql: Rewriter, node: exp.Cast) -> str | None:
    to, verb = node.to, "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST"
    if isinstance(node.this, exp.Null):
        return None
    if to.is_type(*exp.DataType.TEXT_TYPES):
        return f"({text_of(sql, node.this)})"
    if to.is_type("json") or (to.is_type(*exp.DataType.NESTED_TYPES) and sql.kind(node.this) == "text"):
        raise sql.refusal(node)
    if not to.is_type(*exp.DataType.INTEGER_TYPES):
        return None
    # DuckDB rounds where Spark cuts off: a double half to even, a decimal or a text half up.
    value = sql(node.this)
    rounded = {
        "float": f"RINT({value})",
        "decimal": f"ROUND({value})",
        "text": f"ROUND({verb}({value} AS DECIMAL(38, 18)))",
    }
    return f"{verb}({rounded.get(sql.kind(node.this), value)} AS {sql(to)})"


def _data_type(sql: Rewriter, node: exp.DataType) -> str | None:
    return "DECIMAL(38, 0)" if node.is_type(exp.DType.INT128) else None


def _divide(sql: Rewriter, node: exp.Binary) -> str:
    """Always in doubles: Spark keeps six places of a decimal quotient. By zero it is infinite, not an error."""
    top, bottom, divisor = _double(sql, node.this), sql(node.expression), node.expression.unnest()
    is_guarded = isinstance(divisor, exp.Nullif) and divisor.expression.sql() == "0"
    if is_guarded or (divisor.is_number and divisor.to_py()):
        return f"({top} / {bottom})"
    return f"IF({bottom} = 0, {top} * {_INF}, {top} / {bottom})"


def _whole_divide(sql: Rewriter, node: exp.IntDiv) -> str | None:
    return None if sql.kind(node) == "int" else _divide(sql, node)


def _subtract(sql: Rewriter, node: exp.Sub) -> str | None:
    """Two dates are a number of days apart in DuckDB, and an interval in Spark."""
    if not node.expression.is_number and sql.kind(node.expression) == "date" and sql.kind(node) == "int":
        return f"DATEDIFF({sql(node.this)}, {sql(node.expression)})"
    return None


def _to_whole(sql: Rewriter, node: exp.Floor | exp.Ceil | exp.Trunc) -> str:
    """Spark's FLOOR and CEIL give a BIGINT, which holds no large double."""
    if node.args.get("decimals"):
        raise sql.refusal(node)
    value = _double(sql, node.this)
    whole = f"CAST({value} AS BIGINT)" if isinstance(node, exp.Trunc) else f"{node.key.upper()}({value})"
    return f"IF(ABS({value}) < 1e18, CAST({whole} AS DOUBLE), {value})"


def _round(sql: Rewriter, node: exp.Round) -> str | None:
    """DuckDB rounds the scaled double, Spark its printed digits: they differ at 2.675."""
    places = node.args.get("decimals")
    if places is None or sql.kind(node.this) != "float":
        return None
    return f"(ROUND({_double(sql, node.this)} * POWER(10, {sql(places)})) / POWER(10, {sql(places)}))"


def _logarithm(sql: Rewriter, node: exp.Ln | exp.Log) -> str:
    base, number = (node.this, node.expression) if node.expression else (None, node.this)
    value = sql(number)
    name = (
        "LN" if isinstance(node, exp.Ln) else {"10": "LOG10", "2": "LOG2"}.get(base.sql() if base else "10")
    )
    call = f"{name}({value})" if name or not base else f"LOG({sql(base)}, {value})"
    return f"COALESCE({call}, CASE SIGN({value}) WHEN 0 THEN -{_INF} WHEN -1 THEN {_NAN} END)"


def _concat(sql: Rewriter, node: exp.Concat | exp.ConcatWs) -> str:
    parts = [text_of(sql, part) for part in node.expressions]
    return f"CONCAT_WS({', '.join(parts if isinstance(node, exp.ConcatWs) else [string(''), *parts])})"


def _pipes(sql: Rewriter, node: exp.DPipe) -> str:
    sides = [
        sql(side) if sql.kind(side) == "list" else text_of(sql, side) for side in (node.this, node.expression)
    ]
    return f"CONCAT({', '.join(sides)})"


def _like(sql: Rewriter, node: exp.Like | exp.ILike) -> str:
    """A backslash escapes nothing in DuckDB."""
    pattern = f"REPLACE({sql(node.expression)}, '\\\\', '\\\\\\\\')"
    if node.expression.is_string:
        pattern = string(node.expression.name.replace("\\", "\\\\"))
    return f"({sql(node.this)} {'NOT ' * bool(node.args.get('negate'))}{node.key.upper()} {pattern})"


def _regexp_replace(sql: Rewriter, node: exp.RegexpReplace) -> str:
    pattern, replacement, flags = node.expression, node.args["replacement"], node.text("modifiers")
    if not replacement.is_string or flags not in ("", "g") or not (flags or pattern.is_string):
        raise sql.refusal(node, "the pattern and its replacement must be plain strings, with no flag but g")
    new = re.sub(r"\\(\d)", r"$\1", replacement.name.replace("$", r"\$"))
    if flags:
        return f"REGEXP_REPLACE({sql(node.this)}, {sql(pattern)}, {string(new)})"
    # Spark replaces every match, so the first takes the rest of the text with it.
    try:
        rest = re.compile(pattern.name).groups + 1
    except re.error:
        raise sql.refusal(node) from None
    return f"REGEXP_REPLACE({sql(node.this)}, {string(f'(?:{pattern.name})((?s:.*))')}, {string(f'{new}${rest}')})"


def _substring(sql: Rewriter, node: exp.Substring) -> str | None:
    start, length = node.args["start"], node.args.get("length")
    if start.is_int and start.to_py() > 0 and (length is None or (length.is_int and length.to_py() >= 0)):
        return None
    text, first = sql(node.this), f"({sql(start)})"
    first = f"IF({first} < 0, LENGTH({text}) + {first} + 1, {first})"
    if length is None:
        return f"SUBSTRING({text}, GREATEST({first}, 1))"
    ends = f"{first}, {first} + ({sql(length)})"
    return f"SUBSTRING({text}, GREATEST(LEAST({ends}), 1), GREATEST({ends}) - GREATEST(LEAST({ends}), 1))"


def _end_of_text(sql: Rewriter, node: exp.Left | exp.Right) -> str:
    """A negative count is the number of letters to leave off."""
    text, count = sql(node.this), f"({sql(node.expression)})"
    return f"{node.key.upper()}({text}, IF({count} < 0, LENGTH({text}) + {count}, {count}))"


def _element(sql: Rewriter, whole: exp.Expr, key: exp.Expr) -> str:
    kind, items = sql.kind(whole), sql(whole)
    if kind == "map":
        return f"TRY_ELEMENT_AT({items}, {sql(key)})"
    if kind == "struct" and key.is_string:
        return f"({items}).{exp.to_identifier(key.name, quoted=True).sql('spark')}"
    if kind != "list":
        raise sql.refusal(whole, "only lists and maps can be indexed")
    if not isinstance(key, exp.Slice):
        return f"TRY_ELEMENT_AT({items}, NULLIF(CAST({sql(key)} AS INT), 0))"
    if key.args.get("step"):
        raise sql.refusal(key)
    return _slice(sql, whole, key.this, key.expression)


def _slice(sql: Rewriter, whole: exp.Expr, start: exp.Expr | None, end: exp.Expr | None) -> str:
    items = sql(whole)
    first, last = (
        f"IF({bound} < 0, SIZE({items}) + {bound} + 1, {bound})"
        for bound in (f"({sql(start) if start else 1})", f"({sql(end) if end else -1})")
    )
    return f"SLICE({items}, GREATEST({first}, 1), GREATEST({last} - GREATEST({first}, 1) + 1, 0))"


def _with_lambda(sql: Rewriter, node: exp.Transform | exp.ArrayFilter) -> str:
    """DuckDB counts a lambda's index from 1."""
    name = "TRANSFORM" if isinstance(node, exp.Transform) else "FILTER"
    item, *index = map(sql, node.expression.expressions)
    body = sql(node.expression.this)
    if index:
        return f"{name}({sql(node.this)}, ({item}, _index) -> TRANSFORM(ARRAY(_index + 1), {index[0]} -> {body})[0])"
    return f"{name}({sql(node.this)}, {item} -> {body})"


def _series(sql: Rewriter, node: exp.GenerateSeries) -> str:
    """Spark's SEQUENCE counts down where DuckDB's list is empty."""
    step = node.args.get("step")
    if step and not (step.is_int and step.to_py() > 0):
        raise sql.refusal(node, "the step must be a positive whole number")
    first, last = (f"CAST({sql(node.args[end])} AS BIGINT)" for end in ("start", "end"))
    last += " - 1" if node.args.get("is_end_exclusive") else ""
    return f"IF({last} < {first}, ARRAY(), SEQUENCE({first}, {last}, {sql(step) if step else 1}))"


def _table(sql: Rewriter, node: exp.Table) -> str | None:
    if isinstance(node.this, exp.GenerateSeries):
        return f"EXPLODE({sql(node.this)}) AS {sql(node.args['alias'])}"
    return None


def _join(sql: Rewriter, node: exp.Join) -> str | None:
    if node.method and node.method != "NATURAL":
        raise sql.refusal(node, f"Spark has no {node.method} JOIN")
    if not isinstance(unnest := node.this, exp.Unnest):
        return None
    if len(unnest.expressions) > 1 or unnest.args.get("offset"):
        raise sql.refusal(node)
    on = f" ON {sql(node.args['on'])}" if node.args.get("on") else ""
    # The space in front keeps it apart from the table before it.
    return (
        f" {node.side} JOIN LATERAL EXPLODE({sql(unnest.expressions[0])}) AS {sql(unnest.args['alias'])}{on}"
    )


def _step(sql: Rewriter, node: exp.CTE) -> str:
    return f"{sql(node.args['alias'])} AS ({sql(node.this)})"


def _microseconds(sql: Rewriter, node: exp.Expr) -> str:
    if sql.kind(node) == "interval":
        return (
            f"CAST(CAST(CAST({sql(node)} AS INTERVAL DAY TO SECOND) AS DECIMAL(24, 6)) * 1000000 AS BIGINT)"
        )
    return (
        f"TIMESTAMPDIFF(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', CAST({sql(node)} AS TIMESTAMP_NTZ))"
    )


def _extract(sql: Rewriter, node: exp.Extract) -> str | None:
    if node.name.lower() == "epoch":
        return f"({_microseconds(sql, node.expression)} / 1e6)"
    if node.name.lower() not in ("year", "quarter", "month", "day", "hour", "minute"):
        raise sql.refusal(node)
    return None


def _truncated(sql: Rewriter, unit: str, node: exp.Expr) -> str:
    return f"CAST(DATE_TRUNC({string(unit)}, {sql(node)}) AS TIMESTAMP_NTZ)"


def _date_diff(sql: Rewriter, node: exp.DateDiff) -> str:
    """DuckDB counts the boundaries that are crossed, Spark the whole units."""
    unit = node.text("unit").upper().removesuffix("S")
    if unit not in ("MICROSECOND", "MILLISECOND", "SECOND", "MINUTE", "HOUR", "DAY", "MONTH", "YEAR"):
        raise sql.refusal(node)
    return (
        f"TIMESTAMPDIFF({unit}, {_truncated(sql, unit, node.expression)}, {_truncated(sql, unit, node.this)})"
    )


def _from_epoch(sql: Rewriter, node: exp.UnixToTime) -> str:
    """sqlglot reads `epoch_ms` as this, whichever way it goes."""
    per_unit = 10 ** (6 - int(node.text("scale") or 0))
    if sql.kind(node.this) in ("timestamp", "date", "interval"):
        return f"({_microseconds(sql, node.this)} DIV {per_unit})"
    since = f"MAKE_DT_INTERVAL(0, 0, 0, CAST({sql(node.this)} AS DECIMAL(25, 6)) * {per_unit / 1e6:f})"
    if per_unit == 10**6:
        return f"TIMESTAMP_SECONDS({sql(node.this)})"
    return f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + {since})"


def _format(sql: Rewriter, node: exp.Format) -> str:
    """`printf` and `format`, for plain fields, thousands marks and fixed places."""
    is_braces = bool(node.args.get("is_fmt"))
    fields = (
        r"\{(?::([+]?,?(?:\.\d+f)?)d?)?\}"
        if is_braces
        else r"%([+]?,?(?:\.\d+f)|[+]?,?(?=d)|(?=s))[ds]??(?<![%,+])"
    )
    pieces = re.split(fields, node.name) if node.this.is_string else []
    if len(pieces) != 2 * len(node.expressions) + 1:
        raise sql.refusal(node)
    parts = []
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            if re.search("[{}]" if is_braces else "%", piece.replace("%%", "")):
                raise sql.refusal(node)
            parts.append(string(piece if is_braces else piece.replace("%%", "%")))
            continue
        value = node.expressions[index // 2]
        if not piece:
            parts.append(text_of(sql, value))
            continue
        if piece.endswith("f"):
            # Java rounds the printed digits half up; C rounds the double itself, a tie to even.
            scale = f"1e{piece[piece.index('.') + 1 : -1]}"
            shown, piece = f"RINT({_double(sql, value)} * {scale}) / {scale}", piece
        else:
            shown, piece = sql(value), f"{piece}d"
        parts.append(f"IF({shown} IS NULL, NULL, FORMAT_STRING({string(f'%{piece}')}, {shown}))")
    return f"CONCAT({', '.join(parts)})"


def _to_json(sql: Rewriter, node: exp.Anonymous) -> str:
    if sql.type(node.expressions[0]) not in ("VARCHAR[]", "MAP(VARCHAR, VARCHAR)"):
        raise sql.refusal(node, "only lists and maps of text are written alike")
    return f"TO_JSON({sql(node.expressions[0])})"


def _in(sql: Rewriter, node: exp.In) -> str | None:
    if node.args.get("field"):
        raise sql.refusal(node, "write it with list_contains")
    return None


def _contains(sql: Rewriter, node: exp.Contains | exp.ArrayContains) -> str | None:
    """Spark's ARRAY_CONTAINS is NULL, not false, where the list holds a NULL."""
    if sql.kind(node.this) != "list":
        return None
    return f"(ARRAY_POSITION({sql(node.this)}, {sql(node.expression)}) > 0)"


def _template(text: str) -> Rule:
    """A rule that fills in a function's arguments, and refuses any other number of them."""

    def rule(sql: Rewriter, node: exp.Func) -> str:
        arguments = node.expressions if isinstance(node, exp.Anonymous) else list(node.iter_expressions())
        if len(arguments) != len(set(re.findall(r"\{\d\}", text))):
            raise sql.refusal(node)
        return text.format(*(f"({sql(argument)})" for argument in arguments))

    return rule


_RULES: dict[str, Rule] = {
    "Literal": lambda sql, node: (
        string(node.name) if node.is_string and not isinstance(node.parent, _READ_THEIR_TEXT) else None
    ),
    "Cast": _cast,
    "TryCast": _cast,
    "DataType": _data_type,
    "Div": _divide,
    "IntDiv": _whole_divide,
    "Sub": _subtract,
    **dict.fromkeys(["Floor", "Ceil", "Trunc"], _to_whole),
    "Round": _round,
    **dict.fromkeys(["Ln", "Log"], _logarithm),
    "isfinite": _template(f"(ABS({{0}}) < {_INF})"),
    "IsInf": _template(f"(ABS({{0}}) = {_INF})"),
    **dict.fromkeys(["Concat", "ConcatWs"], _concat),
    "DPipe": _pipes,
    **dict.fromkeys(["Like", "ILike"], _like),
    "RegexpReplace": _regexp_replace,
    "RegexpFullMatch": _template(r"({0} RLIKE CONCAT('\\A(?:', {1}, ')\\z'))"),
    "Substring": _substring,
    **dict.fromkeys(["Left", "Right"], _end_of_text),
    "Split": _template(r"SPLIT({0}, CONCAT('\\Q', {1}, '\\E'))"),
    "SplitPart": _template("SPLIT_PART({0}, {1}, {2})"),
    "Format": _format,
    "Length": lambda sql, node: f"SIZE({sql(node.this)})" if sql.kind(node.this) == "list" else None,
    "ArraySize": _template("SIZE({0})"),
    "Bracket": lambda sql, node: _element(sql, node.this, node.expressions[0]),
    **dict.fromkeys(
        ["list_extract", "map_extract_value"], lambda sql, node: _element(sql, *node.expressions)
    ),
    "ArraySlice": lambda sql, node: _slice(sql, node.this, node.args["start"], node.args["end"]),
    **dict.fromkeys(["Transform", "ArrayFilter"], _with_lambda),
    **dict.fromkeys(["Contains", "ArrayContains"], _contains),
    "list_position": _template("NULLIF(ARRAY_POSITION({0}, {1}), 0)"),
    "ArraySort": _template("ARRAY_SORT({0})"),
    "ArrayDistinct": _template("ARRAY_DISTINCT(ARRAY_COMPACT({0}))"),
    "ArrayToString": _template("ARRAY_JOIN({0}, {1})"),
    "ArrayConcat": lambda sql, node: (
        f"FLATTEN(ARRAY_COMPACT(ARRAY({sql.each(list(node.iter_expressions()))})))"
    ),
    "GenerateSeries": _series,
    "to_json": _to_json,
    **dict.fromkeys(_RENAMED, lambda sql, node: f"{_RENAMED[name_of(node)]}({sql.each(node.expressions)})"),
    "TimeToUnix": lambda sql, node: f"({_microseconds(sql, node.this)} / 1e6)",
    "epoch_us": lambda sql, node: _microseconds(sql, node.expressions[0]),
    "UnixToTime": _from_epoch,
    "Extract": _extract,
    "DateDiff": _date_diff,
    **dict.fromkeys(
        ["TimestampTrunc", "DateTrunc"], lambda sql, node: _truncated(sql, node.text("unit"), node.this)
    ),
    "to_seconds": _template("MAKE_DT_INTERVAL(0, 0, 0, {0})"),
    "to_days": _template("MAKE_DT_INTERVAL({0})"),
    "In": _in,
    "Table": _table,
    "Join": _join,
    "CTE": _step,
    **spark_aggregates.RULES,
}


class ToSpark(Rewriter):
    def __init__(self, session: Session) -> None:
        super().__init__(session, "duckdb", "spark", _RULES)

    def check(self, node: exp.Expr) -> None:
        name = name_of(node)
        if name in _REFUSED.split() or (isinstance(node, exp.Func) and name not in _SAME.split()):
            raise self.refusal(node)
