"""A table as JSON: an array of objects, an object that holds one, or one object per line."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import polars as pl

from ingest.errors import SourceError, UnrecognisedError
from ingest.files.document import Document
from ingest.files.limits import check_json_depth
from ingest.normalise.layout.columns import distinct_headers
from ingest.records import LINE, RAW, Piece, Reader, Sheet, cells_of, reject, rejects
from ingest.schema.runs import RESULTS
from ingest.vocabulary.headers import Meaning, by_header_key, header_key, meaning

_OPENS = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')
_SPACE = re.compile(r"[\s,]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ROWS = 50_000
# `{"config": {"model": ...}}` names the column `model`. Any other object's name goes before its members'.
_GIVEN = ("config", "params")
_UNNAMED = (*_GIVEN, "metrics", "results", "result", "row", "summary")
# Numbers stay as written, so that the version 2.10 is not 2.1. Polars' reader would type each column from a
# sample and fail the file on one bad line.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)

# A row's line, its text, and its value or the cause why it has none.
Record = tuple[int, str, Any]


def _is_lines(head: str) -> bool:
    lines = [line.strip() for line in head.lstrip().split("\n", 3)[:3] if line.strip()]
    whole = sum(line.startswith("{") and line.endswith("}") for line in lines)
    if len(lines) < 2 or not lines[0].startswith("{"):
        return False
    # A first line that leaves something open is either damaged or the start of one large object.
    return whole >= (2 if lines[0].endswith(("{", "[", ",")) else 1)


def _lines(document: Document) -> Iterator[Record]:
    for frame in document.lines():
        for line, text in frame.filter(pl.col("text").str.strip_chars() != "").iter_rows():
            try:
                if text.count("[") + text.count("{") > 32:
                    check_json_depth(text.encode())
                yield line, text, _DECODER.decode(text)
            except (ValueError, SourceError) as error:
                yield line, text, ValueError(f"the line is not valid JSON: {getattr(error, 'msg', error)}.")


def _array(text: str) -> Iterator[Record]:
    position, line, counted = text.index("[") + 1, 1, 0
    while text[(position := _SPACE.match(text, position).end())] != "]":  # type: ignore[union-attr]
        value, end = _DECODER.raw_decode(text, position)
        line, counted = line + text.count("\n", counted, position), position
        yield line, text[position:end], value
        position = end


def _whole(document: Document) -> Iterator[Record]:
    is_array = isinstance(document.json, list)
    text = document.text()
    if is_array:
        return _array(text)
    top = _DECODER.decode(text)
    lists = [key for key, value in top.items() if value and isinstance(value, list)]
    tables = [key for key in lists if isinstance(top[key][0], dict)]
    if "columns" in lists and "data" in lists and "data" not in tables:
        return _under_columns(top["columns"], top["data"])
    if keyed := _keyed_rows(top, document.options.map):
        # Other numbers than 0, 1, 2... may be GPU counts or batch sizes.
        name = "index" if keyed.keys() == set(map(str, range(len(keyed)))) else "key"
        return _numbered(_filled(row, {name: key}) for key, row in keyed.items())
    beside = {key: value for key, value in top.items() if key not in tables}
    if not tables or (
        _has_result(beside) and not any(_has_result(row) for key in tables for row in top[key])
    ):
        # One run, which may list its GPUs or its steps.
        return iter([(1, json.dumps(top), top)])
    if len(tables) > 1:
        raise UnrecognisedError(f"it holds several lists ({', '.join(tables)}). Save one of them as a file.")
    shared = _shared(beside)
    return _numbered(_filled(row, shared) if isinstance(row, dict) else row for row in top[tables[0]])


def _numbered(rows: Iterable[Any]) -> Iterator[Record]:
    return ((number, json.dumps(row), row) for number, row in enumerate(rows, 1))


def _keyed_rows(top: dict[str, Any], mapped: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """The rows, by their keys, of the layouts that pandas calls `columns` and `index`; none for another."""
    targets = by_header_key(mapped)

    def names_model(names: Iterable[str]) -> bool:
        return any(
            targets.get(header_key(name)) == "model" or meaning("runs", name) == Meaning("model")
            for name in names
        )

    if not top or not all(isinstance(member, dict) for member in top.values()):
        return {}
    # Who maps `object.member` takes the file for one run.
    if targets and any(header_key(name) in targets for name, _ in _cells(top)):
        return {}
    keys = next(iter(top.values())).keys()
    # Without a column of models, the keys may be those of one run's statistics, such as `mean` and `std`.
    if names_model(top) and all(column.keys() == keys for column in top.values()):
        return {key: {name: cells[key] for name, cells in top.items()} for key in keys}
    are_runs = all(names_model(dict(_cells(row))) for row in top.values())
    return top if are_runs and top.keys().isdisjoint(_UNNAMED) else {}


def _under_columns(columns: list[Any], data: list[Any]) -> Iterator[Record]:
    """The layout that pandas calls `split`."""
    names = distinct_headers(tuple(map(str, columns)))
    misfit = ValueError(f"the row is not a list of {len(names)} cells, one for each column.")
    for number, row in enumerate(data, 1):
        fits = isinstance(row, list) and len(row) == len(names)
        yield number, json.dumps(row), dict(zip(names, row, strict=True)) if fits else misfit


def _is_result(name: str) -> bool:
    return (found := meaning("runs", name)) is not None and found.column in RESULTS


def _has_result(record: Any) -> bool:
    return isinstance(record, dict) and any(_is_result(name) for name, _ in _cells(record))


def _shared(beside: dict[str, Any]) -> dict[str, str | None]:
    """What stands beside a list holds for each of its rows. A figure of the whole file is no row's own."""
    shared: dict[str, str | None] = {}
    for key, value in beside.items():
        if key in _UNNAMED and key not in _GIVEN and isinstance(value, dict):
            shared |= _cells(value, f"{key}.")
        # pandas describes its columns in `schema`.
        elif key != "schema" and not isinstance(value, list):
            shared |= _cells({f"overall.{key}" if _is_result(key) else key: value})
    return shared


def _filled(row: dict[str, Any], shared: dict[str, str | None]) -> dict[str, Any]:
    own = dict(_cells(row))
    return {name: text for name, text in shared.items() if name not in own} | row


def _cells(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, dict) and key not in ("settings", "extra"):
            yield from _cells(value, prefix if key in _UNNAMED else f"{prefix}{key}.")
        else:
            text = value if value is None or isinstance(value, str) else json.dumps(value)
            yield _valid(prefix + key), text and _valid(text)


def _valid(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def sheets(records: Iterable[Record]) -> Iterator[Piece]:
    """JSON objects as sheets of text. A later sheet has the columns of all before it."""
    records = iter(records)
    names: dict[str, None] = {}
    while chunk := list(islice(records, _ROWS)):
        rows, bad = [], []
        for line, text, value in chunk:
            cells = list(_cells(value)) if isinstance(value, dict) else []
            row = dict(cells)
            if not isinstance(value, dict):
                bad.append(
                    reject(line, str(value) if isinstance(value, ValueError) else "not an object.", text)
                )
            elif len(row) < len(set(cells)):
                bad.append(reject(line, "two of its objects give one name different values.", text))
            else:
                names.update(dict.fromkeys(row))
                rows.append(row | {LINE: line, RAW: text})
        if rows and not names:
            raise UnrecognisedError("its objects are empty.")
        if rows:
            headers = dict(zip(names, distinct_headers(tuple(names)), strict=True))
            yield Sheet(cells_of(rows, names).rename(headers), decimal=".")
        yield rejects(bad)


def _read(document: Document) -> Iterator[Piece]:
    if _is_lines(document.head):
        return sheets(_lines(document))
    try:
        return sheets(_whole(document))
    except UnrecognisedError:
        raise
    except SourceError:
        # The first line may be longer than the head, or an array.
        first, _, rest = document.text().lstrip().partition("\n")
        if not rest.strip() or not (first.startswith(("{", "[")) and first.rstrip().endswith(("}", "]"))):
            raise
    if first.startswith("["):
        raise UnrecognisedError("each of its lines is a JSON array, where a table has an object.")
    return sheets(_lines(document))


READER = Reader("json", lambda document: _OPENS.match(document.head) is not None, _read)
