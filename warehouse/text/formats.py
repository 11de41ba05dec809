"""Write rows as CSV, JSON, Markdown or Parquet. Only Markdown rounds."""

import csv
import io
import json
import math
import re
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from warehouse.engine.session import Relation, sql_errors
from warehouse.text.rounding import CONTROL, is_numeric, mapped, rounded_column

_BY_SUFFIX = {".csv": "csv", ".json": "json", ".md": "markdown", ".parquet": "parquet"}
# Text that a spreadsheet would run. A signed number is harmless.
_FORMULA = re.compile(r"(?![-+][\d.]*\Z) *[-=+@\t\r]")
_AS_JSON = (bool, dict, list)


def format_for(path: Path | None) -> str:
    return _BY_SUFFIX.get(path.suffix.lower(), "csv") if path else "table"


def without_mentions(text: str) -> str:
    """A zero-width space keeps `@name` from calling someone in a chat or a pull request."""
    return re.sub(r"(?<![^\W_])@(?=\w)", "@\u200b", text)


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


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return json.dumps(_plain(value), ensure_ascii=False) if isinstance(value, _AS_JSON) else value


def as_csv(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines: list[str] = []
    # Python 3.11 quotes a carriage return only if the line ending has one, so that is taken off afterwards.
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    writer.writerow(map(_csv_cell, columns))
    cells = (
        values if set(map(type, values)) <= {int, float, type(None)} else mapped(_csv_cell, values)
        for values in zip(*rows, strict=True)
    )
    writer.writerows(zip(*cells, strict=True))
    return "".join(f"{line[:-2]}\n" for line in lines)


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = without_mentions(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", CONTROL.sub(" ", text))


def as_markdown(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    cells = [rounded_column([row[index] for row in rows], name) for index, name in enumerate(columns)]
    lines = [
        [markdown_text(column) for column in columns],
        ["---:" if is_numeric(rows, index) else "---" for index in range(len(columns))],
        *(list(map(markdown_text, row)) for row in zip(*cells, strict=True)),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def distinct_names(columns: list[str]) -> list[str]:
    """A repeated name gets its position, since JSON and Parquet would keep only one column of it."""
    names: list[str] = []
    for index, name in enumerate(columns):
        distinct = name
        while distinct in names or (distinct != name and distinct in columns):
            distinct += f"_{index}"
        names.append(distinct)
    return names


def render(rows: Relation, form: str) -> bytes:
    """Every row and column, in a format other than `table`."""
    with sql_errors():
        if form == "parquet":
            import pyarrow.parquet as pq

            buffer = io.BytesIO()
            pq.write_table(rows.to_arrow_table().rename_columns(distinct_names(rows.columns)), buffer)
            return buffer.getvalue()
        columns, values = distinct_names(rows.columns), rows.fetchall()
    if form == "csv":
        return as_csv(columns, values).encode()
    return (as_json if form == "json" else as_markdown)(columns, values).encode()
