"""The report as one HTML file that needs no network. The reader's browser draws its charts."""

import base64
import hashlib
import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from warehouse.ask.answers import EMPTY_WAREHOUSE
from warehouse.report.content import wording
from warehouse.report.content.asking import Asker
from warehouse.report.content.choice import Following
from warehouse.report.content.model import Report, Result
from warehouse.report.content.notices import notices
from warehouse.report.page.data import packed, page_data
from warehouse.report.spec import CHART_COLUMNS, Section
from warehouse.text.rounding import is_numeric, rounded_column, shortened

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("values.js", "rows.js", "tables.js", "plots.js", "charts.js", "options.js", "runs.js", "page.js")
# A table as a browser without scripts shows it.
_PLAIN_ROWS = 100
_CELL_LENGTH = 240


@dataclass(frozen=True)
class _PlainTable:
    # Each column's name, and its classes.
    columns: dict[str, str]
    rows: list[tuple[str, ...]]

    @property
    def body(self) -> Markup:
        starts = [f'<td class="{classes}">' if classes else "<td>" for classes in self.columns.values()]
        lines = (
            "".join(f"{start}{escape(text)}" for start, text in zip(starts, row, strict=True))
            for row in self.rows
        )
        return Markup("".join(f"<tr>{line}\n" for line in lines))


def as_page(report: Report, asker: Asker, followings: Mapping[str, Following]) -> str:
    for result in report.sections:
        if result.rows and (problem := _chart_problem(result)):
            result.error = f"{result.entry.place}.chart: {problem}"
    script = "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    has_charts = any(result.entry.chart and result.rows and not result.error for result in report.sections)
    runtime, runtime_hash = _chart_runtime() if has_charts else ("", "")
    return _template().render(
        report=report,
        table_of=lambda result: _plain_table(report, result),
        wording=wording,
        notices=notices,
        empty_warehouse=EMPTY_WAREHOUSE,
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_sources=Markup(f"{_source(script.encode())} {runtime_hash}"),
        # Base64, so that no text of a user's is ever part of a script.
        data=Markup(page_data(report, asker, followings)),
        runtime=Markup(runtime),
    )


@cache
def _template() -> Template:
    templates = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "with_code": _with_code,
        "shortened": shortened,
        "shell": shlex.join,
        "json": json.dumps,
    }
    return templates.get_template("page.html")


@cache
def _chart_runtime() -> tuple[str, str]:
    """Plotly's script, packed, and what lets it run. Only the file is read: the package is not imported."""
    code = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
    return packed(code), _source(code)


def _source(script: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"


def _chart_problem(result: Result[Section]) -> str | None:
    chart = result.entry.chart
    if chart is None:
        return None
    for column in CHART_COLUMNS.get(chart.kind, []):
        if column not in result.columns:
            return f'a {chart.kind} chart needs the column "{column}".'
    for column in filter(None, [*chart.value, *chart.y, chart.part, chart.low, chart.high]):
        if not {type(row[column]) for row in result.records} <= {int, float, Decimal, type(None)}:
            return f'the column "{column}" must hold numbers.'
    return None


def _with_code(text: str) -> Markup:
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if is_code else part for part, is_code in wording.code_parts(text))


def _plain_table(report: Report, result: Result[Any]) -> _PlainTable:
    records = result.records[: min(_PLAIN_ROWS, getattr(result.entry, "rows", None) or _PLAIN_ROWS)]
    columns, texts = {}, []
    for name in result.shown_columns:
        values = [report.cell(row, name) for row in records]
        values = [("yes" if value else "no") if isinstance(value, bool) else value for value in values]
        texts.append([shortened(text, _CELL_LENGTH) for text in rounded_column(values, name)])
        kind = "n" if is_numeric([(value,) for value in values], 0) else ""
        kind = kind or ("prose" if any(len(text) > 40 for text in texts[-1]) else "")
        columns[name] = f"{kind} answer".strip() if name == result.answer_column else kind
    return _PlainTable(columns, list(zip(*texts, strict=True)))
