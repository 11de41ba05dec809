"""Fit rows to a terminal without cutting a value short."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len

from warehouse.output import is_numeric, rounded

_GAP = "  "
# A cell of words wraps at this width if the table would not fit otherwise.
_PROSE_WIDTH = 44


@dataclass
class _Column:
    name: str
    cells: list[str]
    is_numeric: bool

    def width(self, most: int) -> int:
        """The narrowest that shows each value on one line, and each word of the name."""
        cells = max(map(cell_len, self.cells), default=0)
        if cells > _PROSE_WIDTH and any(" " in cell for cell in self.cells):
            cells = _PROSE_WIDTH
        words = self.name.split("_")
        return min(most, max(cells, *(cell_len(word) + (len(words) > 1) for word in words)))


def as_table(names: Sequence[str], rows: Sequence[Sequence[Any]], width: int) -> str:
    """One table if it fits. Else what all rows share comes first, and the rest in panels that do fit."""
    if not rows:
        return ""
    columns = [
        _Column(rounded(name), [rounded(row[index], name) for row in rows], is_numeric(rows, index))
        for index, name in enumerate(names)
    ]
    natural = [max(map(cell_len, [column.name, *column.cells])) for column in columns]
    if _total(natural) <= width:
        return _panel(columns, natural)
    if len(rows) == 1:
        return _record(columns, width)
    parts = []
    if _total([column.width(width) for column in columns]) > width:
        shared = [column for column in columns if len(set(column.cells)) == 1]
        if len(shared) < len(columns):
            parts = [_shared(shared, width)] if shared else []
            columns = [column for column in columns if column not in shared]
    panels = _split(columns, width)
    if len(panels) > 1:
        number = _Column("#", [str(number) for number in range(1, len(rows) + 1)], True)
        panels = [[number, *panel] for panel in _split(columns, width - number.width(width) - len(_GAP))]
    for panel in panels:
        widths = [column.width(width - 8) for column in panel]
        for index, column in enumerate(panel):
            wanted = max(map(cell_len, [column.name, *column.cells]))
            widths[index] = max(widths[index], min(wanted, widths[index] + width - _total(widths)))
        parts.append(_panel(panel, widths))
    return "\n".join(parts)


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _split(columns: list[_Column], width: int) -> list[list[_Column]]:
    panels: list[list[_Column]] = [[]]
    for column in columns:
        if panels[-1] and _total([each.width(width) for each in [*panels[-1], column]]) > width:
            panels.append([])
        panels[-1].append(column)
    return panels


def _wrap(text: str, width: int) -> list[str]:
    return [text] if cell_len(text) <= width else textwrap.wrap(text, max(width, 1), break_on_hyphens=False)


def _panel(columns: list[_Column], widths: list[int]) -> str:
    def lines(cells: Sequence[Sequence[str]]) -> list[str]:
        return [
            _GAP.join(
                " " * (width - cell_len(text)) + text
                if column.is_numeric
                else text + " " * (width - cell_len(text))
                for text, column, width in zip(line, columns, widths, strict=True)
            ).rstrip()
            for line in zip_longest(*cells, fillvalue="")
        ]

    names = [_name_lines(column.name, width) for column, width in zip(columns, widths, strict=True)]
    height = max(map(len, names))
    text = lines([[""] * (height - len(name)) + name for name in names])
    text += lines([["─" * width] for width in widths])
    for row in zip(*(column.cells for column in columns), strict=True):
        text += lines([_wrap(cell, width) for cell, width in zip(row, widths, strict=True)])
    return "\n".join(text) + "\n"


def _name_lines(name: str, width: int) -> list[str]:
    lines = [""]
    for word in name.replace("_", "_\0").split("\0"):
        if lines[-1] and cell_len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    return [part for line in lines for part in _wrap(line, width)]


def _record(columns: list[_Column], width: int) -> str:
    known = [column for column in columns if column.cells[0]]
    indent = min(width // 2, max((cell_len(column.name) for column in known), default=0)) + len(_GAP)
    lines = [
        f"{column.name if not number else '':<{indent - 1}} {text}"
        for column in known
        for number, text in enumerate(_wrap(column.cells[0], width - indent))
    ]
    return "".join(f"{line}\n" for line in lines) + _shared([c for c in columns if not c.cells[0]], width)


def _shared(columns: list[_Column], width: int) -> str:
    same = ", ".join(f"{column.name}={column.cells[0]}" for column in columns if column.cells[0])
    empty = ", ".join(column.name for column in columns if not column.cells[0])
    sentences = ([f"In every row: {same}"] if same else []) + ([f"Empty: {empty}"] if empty else [])
    return "".join(f"{line}\n" for sentence in sentences for line in _wrap(sentence, width))
