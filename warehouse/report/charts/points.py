"""Line and scatter charts, with a panel for each group of rows."""

from datetime import date
from typing import Any

import altair as alt

from warehouse.output import rounded
from warehouse.report.charts.drawing import (
    INK,
    NARROW,
    WIDE,
    Colors,
    Drawing,
    Panel,
    as_svg,
    chart_of,
    cut_note,
    number,
    own_color,
    varied,
)
from warehouse.report.model import Record, grouped
from warehouse.report.spec import Chart
from warehouse.report.wording import heading, phrase

_PANELS = 6
_POINTS = 400
# Values that span more than this factor get a logarithmic axis.
_LOG_SPAN = 50


def points(chart: Chart, rows: list[Record]) -> Drawing:
    x, y = chart.x or "", chart.y or ""
    known = [row for row in rows if _position(row, x) is not None and number(row, y) is not None]
    groups = grouped(known, chart.panel)
    if not groups:
        return Drawing([], cut=f"No row has both {x} and {y} to draw.")
    largest = sorted(groups, key=len, reverse=True)
    chosen = varied(largest, lambda row: phrase(row, chart.panel[:1]), chart.limit or _PANELS)
    if chart.frontier:
        chosen = [sorted(group, key=lambda row: not row[chart.frontier or ""]) for group in chosen]
    chosen = [group[:_POINTS] for group in chosen]
    shown = [row for group in chosen for row in group]
    colors = Colors(shown, chart.color)
    panels = []
    for group in chosen:
        layers = _layers(chart, group, colors)
        wide = as_svg(layers, WIDE, 280) if len(chosen) == 1 else None
        title, subtitle = phrase(group[0], chart.panel[:1]), phrase(group[0], chart.panel[1:])
        panels.append(Panel(as_svg(layers, NARROW, 170), wide, title, subtitle))
    how = f", in {len(chosen)} of {len(groups):,} panels" if len(chosen) < len(groups) else ""
    return Drawing(panels, colors.legend, cut_note(len(shown), len(rows), "rows", how))


def _position(row: Record, column: str) -> str | float | None:
    value = row[column]
    if isinstance(value, date):
        text = value.isoformat()
        return f"{text}Z" if "T" in text and getattr(value, "tzinfo", None) is None else text
    return rounded(value) if isinstance(value, str | bool) else number(row, column)


def _amounts(channel: Any, field: str, column: str, values: list[float]) -> Any:
    if min(values) > 0 and max(values) / min(values) > _LOG_SPAN:
        axis = alt.Axis(tickCount=4, format=",.3~r", labelOverlap=True)
        return channel(
            f"{field}:Q", title=f"{heading(column)}, log scale", scale=alt.Scale(type="log"), axis=axis
        )
    return channel(f"{field}:Q", title=heading(column), axis=alt.Axis(tickCount=5))


def _layers(chart: Chart, rows: list[Record], colors: Colors) -> list[Any]:
    x, y = chart.x or "", chart.y or ""
    marks: list[Record] = [
        {
            "x": _position(row, x),
            "y": number(row, y),
            "color": colors.of(row),
            "series": colors.name(row),
            "is_best": bool(chart.frontier and row[chart.frontier]),
            "says": f"{phrase(row, chart.label) or colors.name(row)}: ".removeprefix(": ")
            + ", ".join(f"{heading(column)} {rounded(row[column], column)}" for column in (x, y)),
        }
        for row in rows
    ]
    if isinstance(rows[0][x], date):
        across = alt.X("x:T", title=heading(x), scale=alt.Scale(type="utc"), axis=alt.Axis(tickCount=5))
    elif isinstance(marks[0]["x"], str):
        # Text, such as a version, keeps the order of the query.
        order = alt.Scale(domain=list(dict.fromkeys(mark["x"] for mark in marks)))
        across = alt.X("x:O", title=heading(x), scale=order, axis=alt.Axis(labelAngle=-30, labelOverlap=True))
    else:
        across = _amounts(alt.X, "x", x, [mark["x"] for mark in marks])
    place = {"x": across, "y": _amounts(alt.Y, "y", y, [mark["y"] for mark in marks])}
    dots = chart_of(marks).mark_circle(size=45, opacity=0.6 if chart.frontier else 0.9)
    layers = [dots.encode(**place, color=own_color(), description="says:N")]
    if chart.kind == "line":
        lines = chart_of(marks).mark_line(aria=False)
        layers.insert(0, lines.encode(**place, color=own_color(), detail="series:N"))
    if best := [mark for mark in marks if mark["is_best"]]:
        frontier = chart_of(best).encode(**place)
        layers.insert(0, frontier.mark_line(color=INK, strokeWidth=1, interpolate="step-after", aria=False))
        rings = frontier.mark_point(size=90, color=INK, strokeWidth=1.2, opacity=1)
        layers.append(rings.encode(description="says:N"))
    return layers
