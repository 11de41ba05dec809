"""Charts, drawn by Altair as SVG. Users' text reaches Vega only as data, never as a field or an expression."""

from collections.abc import Callable
from dataclasses import replace

from ingest.errors import TunehouseError
from warehouse.report.charts import bars, fit_map, points, scaling
from warehouse.report.charts.drawing import Drawing, GivenColors
from warehouse.report.model import Record, own_or_published
from warehouse.report.spec import Chart

__all__ = ["Drawing", "GivenColors", "draw"]

_KINDS: dict[str, Callable[[Chart, list[Record], GivenColors], Drawing]] = {
    "bar": bars.bar,
    "range": bars.ranges,
    "line": points.points,
    "scatter": points.points,
    "scaling": scaling.scaling,
    "fit_map": fit_map.fit_map,
}


def draw(chart: Chart, rows: list[Record], given: GivenColors) -> Drawing:
    own = own_or_published(rows)
    try:
        drawing = _KINDS[chart.kind](chart, own, given)
    except KeyError as error:
        raise TunehouseError(f"a {chart.kind} chart needs the column {error}.") from None
    except (ValueError, TypeError) as error:
        raise TunehouseError(f"it cannot be drawn: {str(error).splitlines()[0]}") from error
    if len(own) < len(rows):
        return replace(drawing, cut=f"Published results are left to the table. {drawing.cut}")
    return (
        replace(drawing, cut=f"These are published results. {drawing.cut}")
        if own[0].get("is_published")
        else drawing
    )
