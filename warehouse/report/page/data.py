"""The rows that the page's script works on, packed small."""

import base64
import gzip
import json
import math
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from warehouse.report.content import wording
from warehouse.report.content.asking import Asker
from warehouse.report.content.choice import Following, following
from warehouse.report.content.model import CHOICE, Record, Report, Result, is_run_column
from warehouse.report.content.runs import run_details, run_settings
from warehouse.report.schedule.job import program
from warehouse.report.spec import CHART_COLUMNS

# Of one section. Beyond this a browser takes seconds to open the page.
_MOST_ROWS = 60_000
# A section with more cells keeps only the columns that the page shows or draws, to seven digits.
_MOST_FULL_CELLS = 60_000
_ALWAYS_NEEDED = ("is_published", "metric", "doubt", "setup")
_RESULTS = ("tokens_per_second", "samples_per_second", "step_seconds", "peak_memory_gib", "mfu_pct")
_LARGEST_EXACT = 2**53
_RATED = """
SELECT DISTINCT model FROM configs WHERE coalesce(tokens_per_second_per_gpu, tokens_per_second, samples_per_second) > 0
"""


def packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, compresslevel=5, mtime=0)).decode()


def page_data(report: Report, asker: Asker, followings: Mapping[str, Following]) -> str:
    sections = [
        _section(report, asker, result, followings.get(result.slug) or following(asker, result))
        for result in report.results
        if result.rows
    ]
    named = {run_id for section in sections for run_id in section.pop("runs")}
    has_detail = any(section["chart"] and section["chart"]["kind"] == "run" for section in sections)
    listed = {
        row["run_id"]
        for result in report.sections
        if result.entry.query == "run_list"
        for row in result.records
    }
    described = list(run_settings(asker, sorted((named | listed) & report.runs.keys()))) if has_detail else []
    runs = {run_id: report.runs[run_id] for run_id in sorted(named & report.runs.keys())}
    data = {
        "sections": sections,
        "runs": runs | {run_id: report.runs[run_id] | more for run_id, more, _ in described},
        "settings": {run_id: settings for run_id, _, settings in described},
        "rated": [model for (model,) in asker.session.select(_RATED).fetchall()],
        "details": run_details(asker, report.runs.values(), named) if has_detail else {},
        "alerted": list(dict.fromkeys(_alerted_series(report))),
        "results": _RESULTS,
        "phrases": wording.PHRASES,
        "headings": {name: wording.heading(name) for name in _named_columns(report)},
        "warehouse": shlex.join(report.options[:2]),
        "program": shlex.join(program()),
        "options": shlex.join(report.options),
    }
    return packed(json.dumps(data, separators=(",", ":"), default=str).encode())


def _alerted_series(report: Report) -> list[str]:
    rows = (
        incident.row for alert in report.alerts for incident in alert.incidents if "series_id" in incident.row
    )
    return [row["series_id"] for row in sorted(rows, key=lambda row: row.get("ratio") or 0)]


def _named_columns(report: Report) -> set[str]:
    """The columns that rows name, as their metric or as the axis of a comparison."""
    found = (
        (result, name) for result in report.sections for name in ("metric", "axis") if name in result.columns
    )
    return {
        *_RESULTS,
        *(row[name] for result, name in found for row in result.records if isinstance(row[name], str)),
    }


def _section(report: Report, asker: Asker, result: Result[Any], follows: Following) -> Record:
    entry = result.entry
    chart = None if result.error else getattr(entry, "chart", None)
    kept, left_out = _within_limit(result, follows)
    again = follows.asked_rows()
    rows = kept + [row for _, row in again]
    taken = asker.session.question(entry.query).parameters if entry.query else {}
    is_lean = len(rows) * len(result.columns) > _MOST_FULL_CELLS
    drawn = [column for _, column in entry.named_columns()] + CHART_COLUMNS.get(
        chart.kind if chart else "", []
    )
    needed = {*result.shown_columns, *follows.columns.values(), *drawn, *_ALWAYS_NEEDED}
    names = [name for name in result.columns if name in needed or not is_lean]
    columns = {name: [row[name] for row in rows] for name in names}
    # A chart names a run where its model is unknown, and marks one that is in doubt.
    run_columns = [
        name for name in names if is_run_column(name) and (name in needed or (chart and chart.label))
    ]
    if follows.is_by_run:
        # The blank keeps these out of the download.
        columns |= {
            f" {name}": [report.runs.get(row["run_id"], {}).get(name) for row in rows] for name in CHOICE
        }
    return {
        "runs": {
            run
            for name in run_columns
            if entry.query != "run_list"
            for run in columns[name]
            if isinstance(run, str)
        },
        "isLean": is_lean,
        "slug": result.slug,
        "query": entry.query if asker.is_shipped(entry.query) else None,
        "needs": getattr(entry, "empty", "") if getattr(entry, "empty", "").startswith("Needs") else "",
        "title": entry.title,
        "columns": [_column(name, values, is_lean) for name, values in columns.items()],
        "shown": result.shown_columns,
        "answer": result.answer_column,
        "chart": vars(chart) if chart else None,
        "narrows": {name: f" {name}" for name in CHOICE} if follows.is_by_run else follows.columns,
        "again": follows.again,
        "notAsked": follows.not_asked,
        # The last rows are those that were asked again, each for this value.
        "askedFor": [value for value, _ in again],
        "leftOut": [[dict(zip(follows.columns, key, strict=True)), count] for key, count in left_out.items()],
        "commands": [
            # A filter on the axis of a comparison would leave it one side.
            [command, [n for n in CHOICE if n in taken and call[n] is None and call.get("axis") != n]]
            for command, call in zip(result.commands, result.bound or [{}], strict=True)
        ],
        "changes": _changes(asker, result) if chart and chart.kind == "history" else [],
    }


def _changes(asker: Asker, result: Result[Any]) -> list[Record]:
    """The marks of a chart of histories: each change of level, and each failure that lasts."""
    marks = []
    for call in (
        asker.calls(result.entry) if all(map(asker.is_shipped, ("change_points", "regressions"))) else ()
    ):
        changes = asker.records("change_points", call | {"per": "configuration"})
        failures = asker.records("regressions", call | {"verdict": "ran then failed", "is_open": True})
        told = [
            (row, row["label"], row["is_open"] and row["is_worse"], wording.change_point(row))
            for row in changes
        ]
        told += [
            (row, row["candidate"].removesuffix(" (ingested)"), True, wording.change_of(row))
            for row in failures
        ]
        marks += [
            {"series_id": row["series_id"], "label": label, "isOpen": is_open}
            | {"says": f"{text}. {wording.changed_facts(row)}".strip()}
            for row, label, is_open, text in told
        ]
    return marks


def _within_limit(result: Result[Any], follows: Following) -> tuple[list[Record], Counter[tuple[Any, ...]]]:
    """The rows that the page holds, and how many it lacks of each choice."""
    rows, stated = result.records, getattr(result.entry, "rows", None)
    limit = stated or _MOST_ROWS
    if len(rows) <= limit:
        return rows, Counter()

    def keys(columns: Sequence[str]) -> list[tuple[Any, ...]]:
        return list(zip(*([row[name] for row in rows] for name in columns), strict=True)) or [()] * len(rows)

    # Workloads are kept whole, so that no curve or map lacks a part; each model's first comes before any second.
    workloads = keys([column for name, column in follows.columns.items() if name != "seq_len"])
    sizes, turns, chosen, room = Counter(workloads), Counter[Any](), set(), limit
    order: list[tuple[int, int, tuple[Any, ...]]] = []
    for key in sizes:
        turns[key[:1]] += 1
        order.append((turns[key[:1]], len(order), key))
    for *_, key in [] if stated else sorted(order):
        if sizes[key] <= room:
            chosen.add(key)
            room -= sizes[key]
    is_kept = [key in chosen for key in workloads] if chosen else [n < limit for n in range(len(rows))]
    choices = keys(list(follows.columns.values()))
    return (
        [row for row, keep in zip(rows, is_kept, strict=True) if keep],
        Counter(key for key, keep in zip(choices, is_kept, strict=True) if not keep),
    )


def _column(name: str, values: list[Any], is_lean: bool) -> Record:
    """Values are as the CSV has them. Each distinct one is written once, unless it is a fraction."""
    types = set(map(type, values)) - {type(None)}
    column: Record = {
        "name": name,
        "heading": wording.heading(name),
        "kind": "number" if types and types <= {int, float, Decimal} else _kind(name, types),
    }
    if types == {float}:
        values = [v if v is None else float(f"{v:.7g}") for v in values] if is_lean else values
        return column | {"values": [v if v is None or math.isfinite(v) else str(v) for v in values]}
    if not types <= {str, int, bool}:
        values = list(map(_plain, values))
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    column["values"] = list(map(_plain, places)) if int in types else list(places)
    return column if len(places) == len(values) else column | {"places": list(map(places.get, values))}


def _kind(name: str, types: set[type]) -> str:
    if types & {dict, list}:
        return "json"
    if any(issubclass(kind, date) for kind in types):
        return "time"
    return "run" if is_run_column(name) else "text"


def _plain(value: Any) -> Any:
    """As JSON holds it, and JavaScript reads it without loss."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value if value is None or (isinstance(value, int) and abs(value) <= _LARGEST_EXACT) else str(value)
