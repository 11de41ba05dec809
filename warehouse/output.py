"""Write rows in each output format. Only `table` and `markdown` round."""

import csv
import io
import json
import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from warehouse.session import Relation, sql_errors

FORMATS = ("table", "csv", "json", "markdown", "parquet")
_BY_SUFFIX = {".csv": "csv", ".json": "json", ".md": "markdown", ".parquet": "parquet"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Numbers that are names rather than amounts take no thousands marks.
_PLAIN = re.compile(r"(^|_)(line|id|year|snapshot)$|^step$")


def format_for(path: Path | None) -> str:
    return _BY_SUFFIX.get(path.suffix.lower(), "csv") if path else "table"


def rounded(value: Any, column: str = "") -> str:
    """A value for people: about four significant digits, and nothing for unknown."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value) if _PLAIN.search(column) else f"{value:,}"
    if isinstance(value, float | Decimal) and math.isfinite(size := abs(float(value))):
        if size >= 1000 or (size % 1 == 0 and "ratio" not in column and not column.endswith("_pct")):
            return f"{value:,.0f}"
        decimals = (
            4
            if "ratio" in column
            else 1
            if size >= 100 or column.endswith("_pct")
            else 2
            if size >= 10
            else 3
        )
        return (
            f"{value:.{decimals}f}" if size >= 0.1 or size == 0 or column.endswith("_pct") else f"{value:.3g}"
        )
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if isinstance(value, dict):
        return ", ".join(f"{key}={rounded(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(rounded, value))
    return _CONTROL.sub(" ", str(value))


def _plain(value: Any) -> Any:
    """A value as JSON holds it."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, str | int) else str(value)


def as_json(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    objects = (json.dumps(dict(zip(columns, _plain(row), strict=True)), ensure_ascii=False) for row in rows)
    return "[\n" + ",\n".join(objects) + "\n]\n" if rows else "[]\n"


def _csv_cell(value: Any, for_spreadsheets: bool) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run such text as a formula.
        is_formula = for_spreadsheets and value.lstrip(" ")[:1] in tuple("=+-@\t\r")
        return f"'{value}" if is_formula and not re.fullmatch(r"[-+][\d.]*", value) else value
    return json.dumps(_plain(value), ensure_ascii=False) if isinstance(value, bool | dict | list) else value


def as_csv(columns: Sequence[str], rows: Sequence[Sequence[Any]], for_spreadsheets: bool = True) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([_csv_cell(value, for_spreadsheets) for value in row] for row in [columns, *rows])
    return text.getvalue()


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", _CONTROL.sub(" ", text))


def is_numeric(rows: Sequence[Sequence[Any]], index: int) -> bool:
    return any(type(row[index]) in (int, float, Decimal) for row in rows)


def as_markdown(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [
        [markdown_text(column) for column in columns],
        ["---:" if is_numeric(rows, index) else "---" for index in range(len(columns))],
        *([markdown_text(rounded(*cell)) for cell in zip(row, columns, strict=True)] for row in rows),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _distinct(columns: list[str]) -> list[str]:
    return [f"{name}_{index}" if name in columns[:index] else name for index, name in enumerate(columns)]


def render(rows: Relation, form: str, width: int) -> bytes:
    with sql_errors():
        if form == "parquet":
            import pyarrow.parquet as pq

            buffer = io.BytesIO()
            pq.write_table(rows.to_arrow_table().rename_columns(_distinct(rows.columns)), buffer)
            return buffer.getvalue()
        columns, values = _distinct(rows.columns), rows.fetchall()
    if form == "table":
        from warehouse.terminal_table import as_table

        return as_table(columns, values, width).encode()
    if form == "csv":
        return as_csv(columns, values).encode()
    return (as_json if form == "json" else as_markdown)(columns, values).encode()
