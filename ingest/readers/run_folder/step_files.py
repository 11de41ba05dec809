"""A trainer's own file of steps: JSON Lines, or the `Step 1 | loss:2.3 ...` lines of torchtune."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from ingest.files.document import Document
from ingest.readers.in_logs import CUT_LINE
from ingest.readers.training.known import by_step
from ingest.readers.training.statements.recorded import statements_of
from ingest.readers.training.statements.statement import in_folder, stated
from ingest.readers.training.trainer import Trainer
from ingest.records import Piece, Reader, reject, rejects

_PAIRS = re.compile(r"Step (\d+) \| ((?:[^\s:]+:\S+ ?)+)")
_LINES_SEARCHED = 5


def _record(line: str) -> dict[str, Any] | None:
    if pairs := _PAIRS.match(line):
        return {"step": pairs[1]} | dict(pair.partition(":")[::2] for pair in pairs[2].split())
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _trainer(document: Document) -> Trainer | None:
    """A table of results may have a column with the same name, but has no step beside it."""
    if not document.head.startswith(("{", "Step ")) or "|Loss: " in document.head:  # The latter is a console.
        return None
    for line in document.head.split("\n", _LINES_SEARCHED)[:_LINES_SEARCHED]:
        if (record := _record(line)) is None:
            break
        if (trainer := by_step(record)) and "step" in trainer.read_step(record):
            return trainer
    return None


def _read(document: Document) -> Iterator[Piece]:
    trainer = _trainer(document)
    assert trainer
    *lines, unended = document.text().split("\n")
    # A cut JSON line does not parse, but a cut number does.
    is_whole = unended.endswith(("}", " ")) and _record(unended) is not None
    records, bad = [], []
    for number, line in enumerate([*lines, unended] if is_whole else lines, 1):
        if (record := _record(line)) is not None:
            records.append(record | {"source_line": number})
        elif line.strip():
            bad.append(reject(number, "the line is not a record of a step. It may have been cut.", None))
    if unended.strip() and not is_whole:
        yield CUT_LINE
    yield rejects(bad)
    form = f"{trainer.name} steps"
    levels_up = in_folder(document) + (os.path.basename(os.path.dirname(document.path)) == "logs")
    yield from stated(document, statements_of(form, trainer, {}, records, levels_up=levels_up))


READER = Reader("step file", lambda document: _trainer(document) is not None, _read)
