"""A job's standard error that has only the progress bar. The trainer's other lines went to standard output."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ingest.files.document import Document
from ingest.readers.in_logs import plain_blocks
from ingest.readers.training.any_loop import reader as any_loop
from ingest.readers.training.console.progress_bar import Bar, plain_bars
from ingest.readers.training.console.reader import shown_trainers
from ingest.readers.training.statements.statement import Statement, stated
from ingest.records import Piece, Reader

_NAME = re.compile(r"[._-](?:std)?err(?:or)?(?:\.\w+)?$")


@lru_cache(maxsize=1)
def _longest_bar(document: Document) -> Bar | None:
    if not (_NAME.search(document.name) and document.is_text):
        return None
    if any(trainer.name and not trainer.is_library for trainer in shown_trainers(document)):
        return None
    bars: dict[int, Bar] = {}
    for total, step in plain_bars(plain_blocks(document)):
        (bars.get(total) or bars.setdefault(total, Bar(total))).add(step)
    moved = [bar for bar in bars.values() if len(bar.steps) > 1]
    if not moved or any_loop.READER.recognise(document):
        return None
    return max(moved, key=lambda bar: bar.last["elapsed_seconds"])


def _read(document: Document) -> Iterator[Piece]:
    bar = _longest_bar(document)
    assert bar
    facts = {"framework": "transformers", "planned_steps": bar.total, "is_resumed": bar.begins_late()}
    yield from stated(document, [Statement("bar", facts, bar.all_steps(), is_run=False)])


READER = Reader("progress bar", lambda document: _longest_bar(document) is not None, _read, shares=True)
