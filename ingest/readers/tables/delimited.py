"""CSV and its kin: find the header and the separator, and hand over the lines below."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ingest.errors import UnrecognisedError
from ingest.files.document import Document
from ingest.normalise.layout.columns import count_known, distinct_headers, is_results_header
from ingest.options import Options
from ingest.records import Block, Note, Piece, Reader
from ingest.schema import TABLES
from ingest.vocabulary.headers import meaning
from ingest.vocabulary.units import UNITS, unit_key

SEPARATORS = ",;\t|"
_LINES_SEARCHED = 50
_CAN_BE_HEADER = re.compile(r"[^\W\d]")
# A record whose quotes are still open after so many bytes is a stray quote, not a long cell.
_LONGEST_RECORD = 1 << 17


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    separator: str
    # The number of its last line; 0 if the user gave the names.
    line: int
    known: int


def _split(text: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=separator != "\t"), [])
    except csv.Error:
        return []


@lru_cache(maxsize=256)
def _as_header(text: str, line: int, mapped: tuple[str, ...]) -> Header:
    candidates = []
    for separator in SEPARATORS:
        names = _split(text.removeprefix("# "), separator) if separator in text else []
        candidates.append(Header(tuple(names), separator, line, count_known(names, mapped)))
    return max(candidates, key=lambda header: (header.known, len(header.names)))


def _with_units(header: Header, text: str) -> Header:
    """The header together with the line below it, if that line gives the columns' units."""
    units = [] if re.search(r"\d", text) else [cell.strip(" ()[]") for cell in _split(text, header.separator)]
    has_unit = any(unit_key(unit) in known for unit in units for known in UNITS.values())
    if not has_unit or len(units) != len(header.names):
        return header
    names = []
    for name, unit in zip(header.names, units, strict=True):
        found = meaning("runs", name)
        matters = unit.strip("-") and (found is None or TABLES["runs"].columns[found.column].unit)
        names.append(f"{name} ({unit})" if matters else name)
    return Header(tuple(names), header.separator, header.line + 1, header.known)


def find_header(head: str, options: Options) -> Header | None:
    """The line that names the most known columns; else the first of several lines of equal width."""
    mapped = tuple(options.map)
    lines = head.split("\n", _LINES_SEARCHED)[:_LINES_SEARCHED]
    found: list[Header] = []
    for number, text in enumerate(lines, 1):
        if text.count('"') % 2 and not any(header.known for header in found):
            # A spreadsheet's header may hold line breaks.
            for more in lines[number : number + 20]:
                text, number = f"{text} {more}", number + 1
                if text.count('"') % 2 == 0:
                    break
        found.append(_as_header(text[:100_000], number, mapped))
        if found[-1].known >= 4:
            break
    best = max(found, key=lambda header: header.known)
    if best.known >= 2:
        return _with_units(best, lines[best.line]) if best.line < len(lines) else best
    tabular = [header for header in found if len(header.names) > 1]
    if options.columns and tabular:
        names = tuple(options.columns.split(","))
        # The comma comes last, since decimal commas may be as many as the separators.
        fitting = (mark for text in lines for mark in ";\t|," if len(_split(text, mark)) == len(names) > 1)
        return Header(names, next(fitting, tabular[0].separator), 0, 0)
    for first, *rest in (tabular[start : start + 4] for start in range(min(len(tabular), 4))):
        alike = all(
            (other.separator, len(other.names)) == (first.separator, len(first.names)) for other in rest
        )
        if rest and alike and all(_CAN_BE_HEADER.search(name) and len(name) < 60 for name in first.names[1:]):
            return first
    return None


def opening_header(document: Document) -> tuple[str, ...]:
    """The names in the first line, if it is surely the header of a table of results; else none."""
    header = _as_header(document.head.partition("\n")[0][:100_000], 1, tuple(document.options.map))
    is_sure = header.known >= 4 and header.separator != "|" and is_results_header(header.names)
    return header.names if is_sure else ()


def below_header(head: str, blocks: Iterable[bytes], options: Options) -> Iterator[Piece]:
    """The blocks of a text that starts with `head`, cut so that none ends inside a quoted cell."""
    header = find_header(head, options)
    if header is None:
        raise UnrecognisedError("no header line was found.")
    names = distinct_headers(header.names)
    if header.line > 1:
        yield Note(f"The rows start below line {header.line}.")
        yield from _tables_above(head.split("\n", header.line)[: header.line - 1], options)
    blocks = iter(blocks)
    data = b"".join(next(blocks, b"").split(b"\n", header.line)[header.line :])
    line, most = header.line + 1, 1.25 * len(data)
    for following in blocks:
        # A short end has too few cells to show the decimal mark and the order of dates, so it joins the rest.
        if len(data) + len(following) < most or not following.endswith(b"\n"):
            data += following
            continue
        if (end := _end_of_quotes(following)) and data.count(b'"') % 2:
            data, following = data + following[:end], following[end:]
        block = Block(names, header.separator, data, line)
        data, line = following, line + block.n_lines
        yield block
    yield Block(names, header.separator, data, line)


def _tables_above(lines: list[str], options: Options) -> Iterator[Note]:
    for number, (text, below) in enumerate(pairwise(lines), 1):
        names = _as_header(text[:100_000], number, tuple(options.map)).names
        if is_results_header(names) and re.search(r"\d", below):
            advice = "Save each table as a file of its own."
            yield Note(f"Line {number} starts another table, which was not read. {advice}", is_problem=True)


def _end_of_quotes(data: bytes) -> int:
    """Where the line ends that closes a cell which was open at the start; 0 if none is near."""
    end = quotes = 0
    while end < _LONGEST_RECORD and (after := data.find(b"\n", end) + 1):
        quotes, end = quotes + data.count(b'"', end, after), after
        if quotes % 2:
            return end
    return 0


READER = Reader(
    "delimited",
    lambda document: find_header(document.head, document.options) is not None,
    lambda document: below_header(document.head, document.blocks(), document.options),
)
