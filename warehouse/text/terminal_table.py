"""Rows as one table for a terminal, one line a row. No value is cut short, and what is left out is named."""

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Any

from rich.cells import cell_len, chop_cells

from warehouse.text.rounding import rounded, rounded_column
from warehouse.text.telling_columns import (
    CAVEATS,
    NAMES,
    SUBJECTS,
    Columns,
    is_id,
    telling,
    varies,
    with_differences,
    without_repeats,
)

_GAP = "  "
# So many of the columns that answer a question stay, however narrow the terminal is.
_FEWEST_ANSWERS = 2
# Applied in this order to the headers of a table that would not fit otherwise.
_ABBREVIATIONS = (
    (r"_per_second", "/s"),
    (r"_per_", "/"),
    (r"_pct$", "_%"),
    (r"_seconds$", "_s"),
    (r"(^|_)num_", r"\1"),
    (r"batch_size$", "batch"),
    (r"^peak_memory_", "peak_"),
    (r"framework_version$", "version"),
)


@dataclass(eq=False)
class _Column:
    name: str
    values: list[Any]
    cells: list[str] = field(init=False)
    header: str = field(init=False)
    # Its long texts stand below the table.
    is_keyed: bool = False
    # Each of its values stands once, above its rows.
    is_heading: bool = False

    def __post_init__(self) -> None:
        self.header, self.cells = rounded(self.name), rounded_column(self.values, self.name)
        self.is_numeric = any(type(value).__name__ in ("int", "float", "Decimal") for value in self.values)
        self.longest = max(map(cell_len, set(self.cells)))
        self.has_words = not self.is_numeric and any(re.search(r" \D|=", cell) for cell in set(self.cells))

    @property
    def width(self) -> int:
        return max(cell_len(self.header), len(str(len(self.cells))) + 2 if self.is_keyed else self.longest)


def as_table(names: Sequence[str], rows: Sequence[Sequence[Any]], width: int | None) -> str:
    """The columns in their order. With no `width`, all of them, however wide."""
    if not rows:
        return ""
    values = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    columns = [_Column(name, cells) for name, cells in values.items()]
    if width is None or _total(columns) <= width:
        return _table(columns, width or 0)
    if len(rows) == 1:
        return _record(columns, width)
    shown = [column for column in columns if varies(column.values)] or columns
    _fit(shown, width, needed=[shown[0].name])
    return _table(shown, width) + _footer(values, shown, width)


def answer_table(names: Sequence[str], rows: Sequence[Sequence[Any]], width: int, lead: Sequence[str]) -> str:
    """`lead` names the columns that answer the question, the foremost first."""
    if not rows or not lead:
        return as_table(names, rows, width)
    values, shared = with_differences(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)))
    values, lead = without_repeats(values, lead)
    values = {name: cells for name, cells in values.items() if any(cell is not None for cell in cells)}
    if len(rows) == 1:
        order = [*(name for name in lead if name in values), *sorted(values, key=is_id)]
        return as_table(
            list(dict.fromkeys(order)), [[values[name][0] for name in dict.fromkeys(order)]], width
        )
    # A verdict that all rows share is still the answer.
    answers = [name for name in lead if name in values and (name not in SUBJECTS or varies(values[name]))]
    labels = [*telling(values, lead), *(name for name in CAVEATS if _is_worth_a_column(name, values))]
    first = [name for name in (*NAMES, *SUBJECTS) if name in labels or name in answers]
    shown = [_Column(name, values[name]) for name in dict.fromkeys([*first, *answers, *labels]) or values]
    foremost = [name for name in answers if name not in (*labels, *NAMES)][:_FEWEST_ANSWERS]
    _fit(shown, width, needed=[*labels, *foremost])
    shown.sort(
        key=lambda column: (
            column.is_keyed or (column.name not in first and column.has_words and column.longest > 24)
        )
    )
    return _table(shown, width) + _footer(values, shown, width, shared)


def _is_worth_a_column(caveat: str, values: Columns) -> bool:
    cells = values.get(caveat, [])
    return varies(cells if caveat in ("warning", "doubt") else [cell for cell in cells if cell is not None])


def _total(columns: list[_Column]) -> int:
    return sum(column.width + len(_GAP) for column in columns if not column.is_heading) - len(_GAP)


def _fit(columns: list[_Column], width: int, needed: Collection[str]) -> None:
    """Shorten the headers, move long texts below the table, drop columns, and move names out, until it fits."""

    def move_below(candidates: list[_Column]) -> None:
        for column in sorted(candidates, key=lambda column: -column.longest):
            column.is_keyed |= _total(columns) > width and column.longest > max(12, cell_len(column.header))

    if _total(columns) > width:
        for column in columns:
            for pattern, short in _ABBREVIATIONS:
                column.header = re.sub(pattern, short, column.header)
    move_below([column for column in columns if column.has_words and column.name not in (*NAMES, "verdict")])
    # Of the names, only a long one goes before the figures do.
    spare = [column for column in reversed(columns) if column.name not in needed]
    for column in sorted(
        spare, key=lambda column: not (column.name in NAMES and column.longest > width // 4)
    ):
        if _total(columns) > width and column in columns:
            # One end of a range says little without the other.
            ends = {column.name, column.name.replace("high_", "low_")}.difference(needed)
            columns[:] = [other for other in columns if other.name not in ends]
    for column in columns[:2]:
        is_sorted = sum(1 for _ in groupby(column.cells)) <= len(column.cells) // 2
        column.is_heading = _total(columns) > width and column.name == "model" and is_sorted
    move_below([column for column in columns if not column.is_numeric and not column.is_heading])
    # What was dropped may have made room again.
    for column in sorted(
        (column for column in columns if column.is_keyed), key=lambda column: column.longest
    ):
        column.is_keyed = False
        column.is_keyed = _total(columns) > width


def _table(columns: list[_Column], width: int) -> str:
    """A text that was moved below the table stands in it as `[1]`."""
    headings = next((column.cells for column in columns if column.is_heading), [""] * len(columns[0].cells))
    columns = [column for column in columns if not column.is_heading]
    keys: dict[str, str] = {}
    cells = [
        [
            keys.setdefault(cell, f"[{len(keys) + 1}]")
            if column.is_keyed and cell_len(cell) > column.width
            else cell
            for column, cell in zip(columns, row, strict=True)
        ]
        for row in zip(*(column.cells for column in columns), strict=True)
    ]
    headers = [column.header for column in columns]
    widths = [max(map(cell_len, set(texts))) for texts in zip(headers, *cells, strict=True)]

    def line(texts: Sequence[str]) -> str:
        padded = (
            " " * (room - cell_len(text)) + text
            if column.is_numeric
            else text + " " * (room - cell_len(text))
            for column, text, room in zip(columns, texts, widths, strict=True)
        )
        return _GAP.join(padded).rstrip()

    lines = [line(headers), line(["─" * room for room in widths])]
    for heading, group in groupby(zip(headings, cells, strict=True), key=lambda row: row[0]):
        lines += [*[f"{heading}:"] * bool(heading), *(line(texts) for _, texts in group)]
    below = [
        part for text, key in keys.items() for part in _wrap(f"{key} {text}", width, " " * len(f"{key} "))
    ]
    return "".join(f"{text}\n" for text in [*lines, *[""] * bool(below), *below])


def _footer(values: Columns, shown: list[_Column], width: int, pairs: Sequence[str] = ()) -> str:
    rest = {name: cells for name, cells in values.items() if name not in {column.name for column in shown}}
    same = [
        f"{rounded(name)}={rounded(cells[0], name)}"
        for name, cells in rest.items()
        if not varies(cells) and rounded(cells[0]) and not (name.startswith(("is_", "n_")) and not cells[0])
    ]
    left_out = ", ".join(rounded(name) for name, cells in rest.items() if varies(cells))
    sentences = [
        *([f"In every row: {', '.join([*same, *pairs])}"] if same or pairs else []),
        *([f"More with --columns: {left_out}"] if left_out else []),
    ]
    lines = [line for sentence in sentences for line in _wrap(sentence, width, "  ")]
    return "".join(f"{line}\n" for line in [*[""] * bool(lines), *lines])


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    if re.match(r"(\[\d+\] )?tunehouse ", text):
        # A command is copied, so it stays on one line.
        return [text]
    lines = textwrap.wrap(text, max(width, 8), subsequent_indent=indent, break_on_hyphens=False)
    # textwrap counts characters, and some take two cells.
    return [part for line in lines for part in chop_cells(line, max(width, 8))]


def _record(columns: list[_Column], width: int) -> str:
    """One wide row, turned on its side."""
    known = [column for column in columns if column.cells[0]]
    indent = max((cell_len(column.header) for column in known), default=0)
    return "".join(
        f"{name}{' ' * (indent - cell_len(name))}{_GAP}{text}\n"
        for column in known
        for name, text in zip_longest(
            [column.header], _wrap(column.cells[0], width - indent - len(_GAP)), fillvalue=""
        )
    )
