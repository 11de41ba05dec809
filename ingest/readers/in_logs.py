"""Find records that may stand anywhere in a job's output, among any other text. The job may still be writing."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

import polars as pl

from ingest.errors import SourceError
from ingest.files.document import HEAD_BYTES, Document, numbered_lines
from ingest.records import Note

COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
# What `docker logs -t`, Kubernetes and `tunehouse run` put before every line.
OPENING_STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?Z "
CUT_LINE = Note("Its last line has no line end and may be cut, so it was left out.")
# A code viewer wraps each line of a paste as `| ... | |`.
_WRAPPED = r"^\| (.*?) ?\| +\|\s*$"
_NO_BREAK_SPACE = "\xa0".encode()
# A table may hold a marker in each of a million rows.
_TRIES_PER_BLOCK = 200
# Few logs hold any of these. One search for them all takes a tenth of the time of a pass for each reader.
_RARE_MARKERS = ("JobID", "JobId=", "_PER_NODE", "NNODES", "BATCH_SIZE", "GBS")


@lru_cache(maxsize=1)
def _absent_markers(document: Document) -> set[bytes]:
    absent, end = set(_RARE_MARKERS), ""
    for piece in document.pieces():
        text = end + piece
        if absent and pl.Series([text]).str.contains("|".join(sorted(absent)))[0]:
            absent = {marker for marker in absent if marker not in text}
        end = text[-max(map(len, _RARE_MARKERS)) :]
    return {marker.encode() for marker in absent}


def blocks_with(document: Document, *markers: bytes) -> Iterator[bytes]:
    """The blocks that hold a marker, for recognition."""
    if not document.is_text:
        return
    try:
        is_short = len(document.start) < HEAD_BYTES
        if not is_short and _absent_markers(document).issuperset(markers):
            return
        blocks = [document.head.encode()] if is_short else document.blocks()
        yield from (block for block in blocks if any(marker in block for marker in markers))
    except SourceError:
        # Not a text of lines. Another reader may know it, or say what is wrong.
        return


def has_line(document: Document, marker: bytes, after: bytes, is_wanted: Callable[[str], object]) -> bool:
    """Whether a line is wanted in which the pattern `after` follows the marker."""
    rest_of_line = re.compile(rb"%b(?:%b).*" % (re.escape(marker), after), re.MULTILINE)
    for block in blocks_with(document, marker):
        for found in islice(rest_of_line.finditer(block), _TRIES_PER_BLOCK):
            line = block[block.rfind(b"\n", 0, found.start()) + 1 : found.end()]
            if is_wanted(line[:HEAD_BYTES].decode(errors="replace")):
                return True
    return False


def plain_blocks(document: Document) -> Iterator[bytes]:
    """The text's blocks, with plain spaces where a paste from a web page has no-break ones."""
    return (block if block.isascii() else block.replace(_NO_BREAK_SPACE, b" ") for block in document.blocks())


def lines_of(document: Document) -> Iterator[tuple[pl.DataFrame, bool]]:
    return numbered_lines(plain_blocks(document))


def lines_matching(document: Document, pattern: str) -> Iterator[pl.DataFrame]:
    """The lines that hold the pattern, without colours and wrapping.

    `is_last` marks the last line that was read so far, and `is_cut` that it has no line end.
    """
    text = pl.col("text")
    plain = (
        text.str.replace_all(f"{COLOUR}|^{OPENING_STAMP}", "")
        .str.replace(r"^.*\r", "")
        .str.replace(_WRAPPED, "${1}")
    )
    for lines, is_unended in lines_of(document):
        is_last = pl.col("source_line") == lines["source_line"].max()
        yield lines.filter(text.str.contains(pattern)).with_columns(
            plain, is_last=is_last, is_cut=is_last & is_unended
        )
