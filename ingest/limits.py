"""Bounds on one input, far above real files. Past one, the file is refused before it can exhaust memory."""

MIB = 1 << 20

LINE_BYTES = 16 * MIB
COLUMNS = 2_000
JSON_DEPTH = 64
# Formats that are parsed whole: a JSON document, a workbook, a Markdown page.
WHOLE_FILE_BYTES = 256 * MIB
# A compressed file may unpack to the larger of these two.
UNPACKED_BYTES = 256 * MIB
UNPACKED_RATIO = 200


def unpacked_bytes(packed: int) -> int:
    return max(UNPACKED_BYTES, packed * UNPACKED_RATIO)
