"""What all charts share: their look, their colours, and the choice of what to show."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import altair as alt
import vl_convert

from ingest.errors import TunehouseError
from warehouse.report.model import Record
from warehouse.report.wording import phrase

# In pixels: a chart that fills a phone or a third of the page, and one that fills the page.
NARROW, WIDE = 330, 1000
# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, YELLOW = PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#cc79a7",
    "#f0e442",
)
GREY, INK, MUTED = "#9aa3af", "#1b2430", "#566273"
_VERDICT_COLORS = {
    "confirmed": VERMILION,
    "unconfirmed": ORANGE,
    "faster": BLUE,
    "slower": VERMILION,
    "same": GREEN,
    "unclear": ORANGE,
    "within noise": GREY,
    "too few pairs": GREY,
}
_CONFIG = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelSeparation": 5,
        "titleColor": MUTED,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "gridColor": "#edf0f3",
        "domainColor": "#c5ccd6",
        "tickColor": "#c5ccd6",
    },
    "text": {"color": INK, "fontSize": 11},
}


# By column and value, the colours that a report's charts have used so far.
GivenColors = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Panel:
    svg: str
    # The same for a wide screen, if it is drawn differently.
    wide: str | None = None
    title: str = ""
    subtitle: str = ""


@dataclass(frozen=True)
class Drawing:
    panels: list[Panel]
    legend: dict[str, str] = field(default_factory=dict)
    # What was left out.
    cut: str = ""


def chart_of(values: list[Record]) -> Any:
    return alt.Chart({"values": values})


def as_svg(layers: Iterable[Any], width: int, height: int) -> str:
    """`width` includes the axes; `height` is that of the plot."""
    chart = alt.layer(*layers, width=width, height=height, autosize={"type": "fit-x", "contains": "padding"})
    spec = chart.to_dict(validate=False) | {"config": _CONFIG, "background": "transparent", "padding": 4}
    return str(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


def own_color() -> Any:
    """Each row's `color` is the colour itself. The page draws the legend, once for all panels."""
    return alt.Color("color:N", scale=None)


def number(row: Record, column: str) -> float | None:
    value = row[column]
    if value is not None and (isinstance(value, bool) or not isinstance(value, int | float | Decimal)):
        raise TunehouseError(f'the column "{column}" must hold numbers.')
    return float(value) if value is not None and math.isfinite(value) else None


def _assigned(names: list[str], given: dict[str, str]) -> dict[str, str]:
    """A name keeps the colour that an earlier chart gave it, unless another in this chart has that too."""
    colors: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name not in given):
        free = [color for color in PALETTE if color not in colors.values()]
        unused = [color for color in free if color not in given.values()]
        colors[name] = given[name] if given.get(name) in free else (unused or free)[0]
        given.setdefault(name, colors[name])
    return {name: colors[name] for name in names}


class Colors:
    """A colour for each value of a column. Beyond the palette, the rarest values share grey."""

    def __init__(self, rows: Sequence[Record], column: str | None, given: GivenColors) -> None:
        self._column = column
        counts = Counter(map(self.name, rows))
        if counts.keys() <= _VERDICT_COLORS.keys():
            self._colors = {name: color for name, color in _VERDICT_COLORS.items() if name in counts}
        else:
            common = [name for name, _ in counts.most_common(len(PALETTE))]
            common.sort(key=lambda name: re.sub(r"[\d,]+", lambda digits: digits[0].zfill(20), name))
            self._colors = _assigned(common, given.setdefault(column or "", {}))
        others = {f"{len(counts) - len(PALETTE)} more": GREY} if len(counts) > len(PALETTE) else {}
        self.legend = self._colors | others if column else {}

    def name(self, row: Record) -> str:
        return phrase(row, [self._column]) or "unknown" if self._column else ""

    def of(self, row: Record) -> str:
        return self._colors.get(self.name(row), GREY)


def varied(groups: list[list[Record]], kind: Callable[[Record], Hashable], limit: int) -> list[list[Record]]:
    """The first group of each kind, then the second of each, and so on, so that one model does not take all."""
    taken: Counter[Hashable] = Counter()
    turns = []
    for position, group in enumerate(groups):
        taken[kind(group[0])] += 1
        turns.append((taken[kind(group[0])], position))
    return [groups[position] for _, position in sorted(turns)[:limit]]


def cut_note(shown: int, total: int, what: str, how: str = "") -> str:
    return f"Drawn: {shown:,} of {total:,} {what}{how}. All are in the CSV." if shown < total else ""
