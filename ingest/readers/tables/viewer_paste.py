"""Rows copied from the Hugging Face dataset viewer: an annotated header over many lines, then `a | b |`."""

import re
from collections.abc import Iterator

import polars as pl

from ingest.files.document import Document
from ingest.normalise.layout.columns import distinct_headers
from ingest.records import LINE, RAW, Batch, Note, Piece, Reader, Sheet

_TYPES = r"string(?:lengths|classes|date)?|u?int\d+|float\d+|bool|null|timestamp\S*|(?:list|sequence)\w*|dict"
_ANNOTATED = re.compile(rf"([^\n]+?)\s+(?:{_TYPES})(?:\s[^|]*)?")
_RULE = re.compile(r"^\|(?: *-+ *\|)+[ \t]*$", re.MULTILINE)


def _header(head: str) -> tuple[list[str], int] | None:
    """The column names, and the number of the rule's line."""
    rule = _RULE.search(head) if "---" in head else None
    if rule is None:
        return None
    cells = head[: rule.start()].rstrip().removesuffix("|").split("|")[-(rule[0].count("|") - 1) :]
    # Text of the page may stand before the first name.
    first = list(re.finditer(rf"^.+?[ \t]+(?:{_TYPES})\b", cells[0], re.MULTILINE))
    cells[0] = cells[0][first[-1].start() :] if first else ""
    matches = [_ANNOTATED.fullmatch(cell.strip()) for cell in cells]
    names = [match[1] for match in matches if match]
    return (names, head.count("\n", 0, rule.end()) + 1) if len(names) == len(cells) > 1 else None


def _read(document: Document) -> Iterator[Piece]:
    names, rule_line = _header(document.head) or ([], 0)
    text, width = pl.col("text"), pl.col("cells").list.len()
    fault = (
        pl.when(width != len(names))
        .then(pl.format(f"the line has {{}} cells and the header {len(names)}.", width))
        .when(~text.str.strip_chars().str.ends_with("|"))
        .then(pl.lit("the line lacks its closing |, so its last cell may be cut."))
    )
    page_lines = 0
    for lines in document.lines():
        below = lines.filter(pl.col("source_line") > rule_line, text.str.strip_chars() != "")
        rows = below.filter(text.str.contains("|", literal=True)).with_columns(
            cells=text.str.strip_chars().str.strip_prefix("|").str.strip_suffix("|").str.split("|")
        )
        page_lines += below.height - rows.height
        yield Batch("rejects", rows.select("source_line", reason=fault, raw_text=text).drop_nulls("reason"))
        cells = (
            pl.col("cells").list.get(index).str.strip_chars().alias(name)
            for index, name in enumerate(distinct_headers(tuple(names)))
        )
        whole = rows.filter(fault.is_null())
        yield Sheet(whole.select(pl.col("source_line").alias(LINE), text.alias(RAW), *cells), decimal=".")
    if page_lines:
        yield Note(f"{page_lines} lines of the page's text were skipped.")


READER = Reader("viewer-paste", lambda document: _header(document.head) is not None, _read)
