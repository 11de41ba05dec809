"""A CSV file copied from a code viewer, which wraps each line as `| ... | |`."""

import re
from collections.abc import Iterator

from ingest.document import Document
from ingest.pieces import Piece, Reader
from ingest.readers.delimited import below_header

_WRAPPED = re.compile(r"^[ \t]*\| (.*?) \| +\|[ \t]*$", re.MULTILINE)
_RULE = re.compile(r"^\|[-:| ]+\|[ \t]*$", re.MULTILINE)


def _recognise(document: Document) -> bool:
    first = _WRAPPED.search(document.head[:4096])
    return first is not None and "|" not in first[1] and first[1].count(",") >= 2


def _read(document: Document) -> Iterator[Piece]:
    text = _WRAPPED.sub(r"\1", _RULE.sub("", document.text()))
    return below_header(text, [text.encode()], document.options)


READER = Reader("wrapped-paste", _recognise, _read)
