"""Bounds on one input, far above real files. Past one, the file is refused before it can exhaust memory."""

import re

from ingest.errors import SourceError

MIB = 1 << 20

LINE_BYTES = 16 * MIB
COLUMNS = 2_000
JSON_DEPTH = 64
# Formats that are parsed whole: a JSON document, a workbook, a Markdown page.
WHOLE_FILE_BYTES = 256 * MIB
# A compressed file may unpack to the larger of these two.
UNPACKED_BYTES = 256 * MIB
UNPACKED_RATIO = 200

_JSON_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"')
_NOT_BRACKET = bytes(set(range(256)) - set(b"[]{}"))


def unpacked_bytes(packed: int) -> int:
    return max(UNPACKED_BYTES, packed * UNPACKED_RATIO)


def check_json_depth(text: bytes) -> None:
    """Refuse nesting that would overflow a parser's stack."""
    # Most files have too few brackets.
    if text.count(b"[") + text.count(b"{") < JSON_DEPTH:
        return
    brackets = _JSON_STRING.sub(b"", text).translate(bytes.maketrans(b"{}", b"[]"), _NOT_BRACKET)
    for _ in range(JSON_DEPTH):
        if b"[]" not in brackets:
            break
        brackets = brackets.replace(b"[]", b"")
    if b"[]" in brackets or b"[" * JSON_DEPTH in brackets:
        raise SourceError(f"its JSON is nested deeper than the limit of {JSON_DEPTH} levels.")
