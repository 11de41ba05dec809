"""Find records that may stand anywhere in a job's output, among any other text."""

from collections.abc import Callable, Iterator

import polars as pl

from ingest.document import HEAD_BYTES, Document
from ingest.errors import SourceError

COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
# A code viewer wraps each line of a paste as `| ... | |`.
_WRAPPED = r"^\| (.*?) ?\| +\|\s*$"
_TRIES_PER_BLOCK = 200


def has_line(document: Document, marker: bytes, is_wanted: Callable[[str], object]) -> bool:
    """Whether a line that holds the marker is wanted. Only those lines are decoded, so a long log costs little."""
    if not document.is_text:
        return False
    is_short = len(document.start) < HEAD_BYTES
    try:
        blocks = [document.head.encode()] if is_short else document.blocks()
        return any(is_wanted(line) for block in blocks for line in _lines_with(block, marker))
    except SourceError:
        # Not a text of lines. Another reader may know it, or say what is wrong.
        return False


def _lines_with(block: bytes, marker: bytes) -> Iterator[str]:
    end = 0
    for _ in range(_TRIES_PER_BLOCK):
        if (found := block.find(marker, end)) < 0:
            return
        end = block.find(b"\n", found) % (len(block) + 1)
        yield block[block.rfind(b"\n", 0, found) + 1 : end][:HEAD_BYTES].decode(errors="replace")


def lines_matching(document: Document, pattern: str) -> Iterator[pl.DataFrame]:
    """The lines that hold the pattern, without colours and wrapping.

    `is_last` marks the last line that was read so far, and `is_cut` that it has no line end.
    """
    text = pl.col("text")
    plain = text.str.replace_all(COLOUR, "").str.replace(r"^.*\r", "").str.replace(_WRAPPED, "${1}")
    first = 1
    for block in document.blocks():
        lines = pl.read_lines(block, name="text", row_index_name="source_line", row_index_offset=first)
        first += lines.height
        is_last = pl.col("source_line") == first - 1
        yield lines.filter(text.str.contains(pattern)).with_columns(
            pl.col("source_line").cast(pl.Int64),
            plain,
            is_last=is_last,
            is_cut=is_last & (block[-1:] != b"\n"),
        )
