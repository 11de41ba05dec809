"""A loop's steps as it saves them in CSV or JSON Lines. Each record becomes a line of a log."""

import csv
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, pairwise
from typing import Any

from ingest.errors import UNKNOWN_LOGS, UnrecognisedError
from ingest.files.document import Document
from ingest.readers.training.any_loop import reader as any_loop
from ingest.readers.training.lookups import as_number
from ingest.records import Piece, Reader
from ingest.vocabulary.headers import meaning

_NAME = re.compile(r"(?i)\.(jsonl|ndjson|csv|tsv)(\.(gz|zst|bz2))?$")
_STEP = re.compile(r"(?i)_?(?:train[_/])?(?:global[ _]?)?(?:step|iter(?:ation)?|update)")
# A table of results names these in each row.
_OF_A_RUN = {"model", "method", "gpu_model", "run_name", "num_gpus"}
_CLOCK = re.compile(r"(?i)_?(?:time(?:stamp)?|ts|wall_?time|date(?:time)?)")


def _records(lines: Iterator[str]) -> Iterator[dict[str, Any]]:
    """One for each line, so that each keeps its number. A title may stand above the header."""
    for line in lines:
        separator = max(",;\t", key=line.count)
        if line.startswith("{"):
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                yield {}
            continue
        yield {}
        if _has_steps(names := [name.strip(' "') for name in line.split(separator)]):
            for row in csv.reader(lines, delimiter=separator):
                cells = (cell.strip().replace(",", "." if separator == ";" else "") for cell in row)
                yield dict(zip(names, cells, strict=True)) if len(row) == len(names) else {}


def _has_steps(names: list[str]) -> bool:
    if not (any(map(_STEP.fullmatch, names)) and any("loss" in name.lower() for name in names)):
        return False
    return _OF_A_RUN.isdisjoint(found.column for name in names if (found := meaning("runs", name)))


def _line(record: dict[str, Any]) -> str:
    """
    >>> _line({"loss": 2.5, "tok/s": "900", "step": 3.0, "note": "x", "time": 1767225600})
    '2026-01-01 00:00:00.000000 step 3 | loss=2.5 | tok/s=900'
    """
    stamp, step, figures = "", "", []
    for name, value in record.items():
        number = as_number(value)
        if _CLOCK.fullmatch(name) and (number is None or 1e9 < number < 1e10):
            stamp = f"{datetime.fromtimestamp(number, UTC):%F %T.%f}" if number else str(value)[:32]
        elif number is not None and _STEP.fullmatch(name) and "step" in name.lower():
            step = f"step {number:.0f}"
        elif number is not None:
            figures.append(f"{name}={value}")
    return f"{stamp} {' | '.join(filter(None, [step, *figures]))}"


def _recognise(document: Document) -> bool:
    opening = document.head[:8192]
    if not (_NAME.search(document.name) and "loss" in opening.lower()):
        return False
    records = [
        record for record in islice(_records(iter(opening.split("\n"))), 30) if _has_steps(list(record))
    ]
    counter = next((name for record in records for name in record if _STEP.fullmatch(name)), "")
    # In a table of results, a step is where each run ended.
    steps = [step for record in records if (step := as_number(record.get(counter))) is not None]
    return (
        len(set(steps)) > 1 and sum(later < earlier for earlier, later in pairwise(steps)) <= len(steps) // 10
    )


def _log(document: Document) -> Iterator[bytes]:
    # A last line without its end may be cut.
    lines = (line for block in document.blocks() for line in block.decode().split("\n")[:-1])
    return (f"{_line(record)}\n".encode(errors="replace") for record in _records(lines))


def _read(document: Document) -> Iterator[Piece]:
    with document.showing(_log(document)) as log:
        if not any_loop.READER.recognise(log):
            raise UnrecognisedError(
                "it lists steps of training, but none has a time or a speed.", UNKNOWN_LOGS
            )
        yield from any_loop.READER.read(log)


READER = Reader(
    "table of steps",
    _recognise,
    _read,
    claims_header=lambda names: _has_steps([name.strip() for name in names]),
)
