"""The lines of a file that may still be written to, so that its last line may be cut."""

from collections.abc import Iterator

import polars as pl

from ingest.document import Document
from ingest.pieces import Note

CUT_LINE = Note("Its last line has no line end and may be cut, so it was left out.")
_NO_BREAK_SPACE = "\xa0".encode()


def lines_of(document: Document) -> Iterator[tuple[pl.DataFrame, bool]]:
    """Frames of `source_line` and `text`, each with whether it is a last line that lacks its line end."""
    first = 1
    for block in document.blocks():
        # A paste from a web page has these for its spaces.
        plain = block if block.isascii() else block.replace(_NO_BREAK_SPACE, b" ")
        lines = pl.read_lines(plain, name="text", row_index_name="source_line", row_index_offset=first)
        first += lines.height
        yield lines.cast({"source_line": pl.Int64}), not block.endswith(b"\n")
