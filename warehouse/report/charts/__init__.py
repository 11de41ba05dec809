"""Charts, drawn by Altair as SVG. Users' text reaches Vega only as data, never as a field or an expression."""

from collections.abc import Callable

from ingest.errors import TunehouseError
from warehouse.report.charts import bars, fit_map, points, scaling
from warehouse.report.charts.drawing import Drawing
from warehouse.report.model import Record
from warehouse.report.spec import Chart

__all__ = ["Drawing", "draw"]

_KINDS: dict[str, Callable[[Chart, list[Record]], Drawing]] = {
    "bar": bars.bar,
    "range": bars.ranges,
    "line": points.points,
    "scatter": points.points,
    "scaling": scaling.scaling,
    "fit_map": fit_map.fit_map,
}


def draw(chart: Chart, rows: list[Record]) -> Drawing:
    try:
        return _KINDS[chart.kind](chart, rows)
    except KeyError as error:
        raise TunehouseError(f"a {chart.kind} chart needs the column {error}.") from None
    except (ValueError, TypeError) as error:
        raise TunehouseError(f"it cannot be drawn: {str(error).splitlines()[0]}") from error
