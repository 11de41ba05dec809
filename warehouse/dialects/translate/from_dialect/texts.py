"""Functions of text."""

import re
from string import whitespace

from sqlglot import exp

from warehouse.dialects.translate.rewriter import Rewriter, Rule
from warehouse.sqlfiles.quoting import literal


def as_text(sql: Rewriter, node: exp.Expr) -> str:
    if (kind := sql.kind(node)) not in ("text", "int", "date", "null"):
        raise sql.refusal(node, f"engines print a {kind} in different ways")
    return f"CAST({sql(node)} AS TEXT)"


def _concat(sql: Rewriter, node: exp.Concat | exp.ConcatWs | exp.DPipe) -> str:
    parts = [as_text(sql, part) for part in node.iter_expressions()]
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
    if not all(number.is_int and number.to_py() > 0 for number in numbers if number):
        raise sql.refusal(node, "positions and lengths must be positive constants")
    return None


def _length(sql: Rewriter, node: exp.Length) -> str:
    return f"CAST(length({as_text(sql, node.this)}) AS INTEGER)"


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


RULES: dict[str, Rule] = {
    **dict.fromkeys(["Concat", "ConcatWs", "DPipe"], _concat),
    **dict.fromkeys(["Like", "ILike"], _like),
    **dict.fromkeys(["Substring", "Left", "Right", "SplitPart"], _part_of_text),
    "Length": _length,
    "StrPosition": _position,
    "Trim": _trim,
    **dict.fromkeys(["RegexpLike", "RegexpILike"], _matches),
}
