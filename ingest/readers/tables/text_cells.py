"""The cells of a CSV or JSON table, for a reader that must reshape them before they are normalised."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ingest.files.document import Document
from ingest.normalise.layout.blocks import split_blocks
from ingest.readers.tables import json_table
from ingest.readers.tables.delimited import below_header
from ingest.records import SOURCE, Batch, Block, Piece

_LINES_SEARCHED = 8


def first_names(document: Document) -> list[str]:
    """The words of a file's first lines, among which are the names of its columns. Cheap, for recognition."""
    is_json = document.head.lstrip()[:1] in ("{", "[")
    lines = document.head[:4096] if is_json else "\n".join(document.head.split("\n", _LINES_SEARCHED)[:-1])
    return re.findall(r'"([^"\n]+)"\s*:' if is_json else r'[^\s,;|"]+', lines or document.head)


def text_cells(document: Document, headers: list[str]) -> Iterator[Piece]:
    """Sheets of text, rejects and notes. `headers` are names by which to find the header line."""
    if json_table.READER.recognise(document):
        yield from json_table.READER.read(document)
        return
    options = replace(document.options, map=dict.fromkeys(headers, "extra"))
    for piece in below_header(document.head, document.blocks(), options):
        if isinstance(piece, Block):
            sheet, bad = split_blocks([("", piece)])
            yield replace(sheet, cells=sheet.cells.drop(SOURCE))
            yield Batch("rejects", bad.drop("source_id", strict=False))
        else:
            yield piece
