"""Decode: a file's bytes as UTF-8 lines, whatever its compression, encoding and line ends."""

import codecs
import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any

from charset_normalizer import from_bytes

from ingest.errors import SourceError, UnrecognisedError
from ingest.files import limits
from ingest.files.discover import Input
from ingest.files.raw_file import RawFile
from ingest.options import Options

if TYPE_CHECKING:
    import polars as pl

BLOCK_BYTES = 18 * limits.MIB
# Memory goes by rows more than by bytes, so a file of short lines has smaller blocks.
BLOCK_LINES = 131_072
HEAD_BYTES = 256 * 1024
_NOT_ASCII = bytes(range(128, 256))
_CONTROL = bytes([*range(0x08), *range(0x0E, 0x1B)])


def _encoding_of(sample: bytes) -> str:
    """The sample may end inside a character. Odd ASCII would pass for UTF-16, were that always a candidate."""
    if sample.isascii() and b"\0" not in sample:
        return "utf_8"
    candidates = [json.detect_encoding(sample), "ascii", "utf_8", "cp1252"]
    found = from_bytes(sample.rstrip(_NOT_ASCII), cp_isolation=candidates, threshold=1).best()
    return found.encoding if found and found.encoding != "ascii" else "utf_8"


class Document(RawFile):
    """A file to read, with the options that apply to it."""

    def __init__(self, source: Input, options: Options, content: Iterable[bytes] | None = None) -> None:
        super().__init__(source.local_path, min(BLOCK_BYTES, limits.MIB), content)
        self.source = source
        self.path = source.path
        self.name = os.path.basename(source.path)
        self.options = options

    def showing(self, content: Iterable[bytes]) -> "closing[Document]":
        """The log that this file holds or amounts to, as a file in the same place."""
        log = Document(self.source, self.options, content)
        log.name = f"{self.name}.log"
        return closing(log)

    @property
    def is_packed(self) -> bool:
        """Whether it may hold far more than its size."""
        return self._codec is not None or self.start.startswith(b"PAR1")

    @cached_property
    def start(self) -> bytes:
        """The first bytes, unpacked but not decoded."""
        return next(self._unpacked(HEAD_BYTES), b"")

    @cached_property
    def _opening(self) -> str:
        return self.start.decode(_encoding_of(self.start), "replace").removeprefix("\ufeff")

    @cached_property
    def is_text(self) -> bool:
        sample = self._opening[:2048]
        raw = sample.encode(errors="replace")
        return len(raw) - len(raw.translate(None, _CONTROL)) <= len(sample) // 100

    @cached_property
    def head(self) -> str:
        """The first lines, for recognition; the last may be cut. Empty for a binary file."""
        text = self._opening if self.is_text else ""
        return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")

    @cached_property
    def line_bytes(self) -> int:
        """The mean length of the first lines."""
        return max(8, len(self.start) // (self.start.count(self._line_end) + 1))

    @property
    def _line_end(self) -> bytes:
        return b"\r" if b"\n" not in self.start and b"\r" in self.start else b"\n"

    @property
    def _block_bytes(self) -> int:
        return min(BLOCK_BYTES, BLOCK_LINES * self.line_bytes)

    @cached_property
    def _encoding(self) -> str:
        return _encoding_of(next(self._unpacked(self._block_bytes), b""))

    def pieces(self) -> Iterator[str]:
        """The text, cut anywhere. Pieces that fit the processor's cache decode five times as fast as blocks."""
        if len(self.start) < min(HEAD_BYTES, BLOCK_BYTES):
            yield self._opening
            return
        texts = codecs.iterdecode(self._unpacked(min(HEAD_BYTES, BLOCK_BYTES)), self._encoding, "replace")
        yield next(texts, "").removeprefix("\ufeff")
        yield from texts

    def blocks(self) -> Iterator[bytes]:
        """The text in whole lines, as valid UTF-8 with LF. A last line that lacks its LF comes alone."""
        line_end, held, size, unended = self._line_end, [b""], 0, 0
        for piece in map(str.encode, self.pieces()):
            cut = piece.rfind(line_end) + 1
            if unended + (piece.find(line_end) if cut else len(piece)) > limits.LINE_BYTES:
                raise SourceError(
                    f"a line is longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB. "
                    "Check that the file holds one record per line."
                )
            size, unended = size + len(piece), len(piece) - cut + (0 if cut else unended)
            if cut and size >= self._block_bytes:
                block, held, size = b"".join([*held, piece[:cut]]), [piece[cut:]], 0
                yield _clean(block, line_end)
            else:
                held.append(piece)
        rest = b"".join(held)
        cut = len(rest) - unended
        yield from (_clean(part, line_end) for part in (rest[:cut], rest[cut:]) if part)

    def lines(self) -> Iterator["pl.DataFrame"]:
        """The text in frames of `source_line` and `text`, of bounded size."""
        return (frame for frame, _ in numbered_lines(self.blocks()))

    def content(self) -> bytes:
        """All the bytes, unpacked, for a format that is parsed whole."""
        return _whole(self._unpacked(BLOCK_BYTES))

    def binary(self) -> IO[bytes]:
        """The unpacked bytes as a file that can seek."""
        if self._file is None or self._codec:
            return io.BytesIO(self.content())
        return os.fdopen(os.dup(self._file.fileno()), "rb")

    def text(self) -> str:
        """All the text, for a format that is parsed whole."""
        return _clean(_whole(map(str.encode, self.pieces())), self._line_end).decode()

    @cached_property
    def json(self) -> Any:
        """The file as one JSON value."""
        text = self.text()
        limits.check_json_depth(text.encode())
        try:
            return json.loads(text)
        except ValueError as error:
            raise SourceError(f"it is not valid JSON: {error}. Check that the file is complete.") from None

    def require_content(self) -> None:
        if not self.start.strip() or (self.is_text and not self.head.strip()):
            raise UnrecognisedError("the file is empty.")

    def require_intact(self) -> None:
        """Unpacking alone is quick, and finds a cut or oversized file before any row of it is parsed."""
        if self._codec:
            for _ in self._unpacked(limits.MIB):
                pass


def numbered_lines(blocks: Iterable[bytes]) -> Iterator[tuple["pl.DataFrame", bool]]:
    """Frames of `source_line` and `text`, each with whether it is a last line that lacks its line end."""
    import polars as pl

    first = 1
    for block in blocks:
        frame = pl.read_lines(block, name="text", row_index_name="source_line", row_index_offset=first)
        first += frame.height
        yield frame.cast({"source_line": pl.Int64}), not block.endswith(b"\n")


def _clean(block: bytes, line_end: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(line_end, b"\n")
    return block


def _whole(chunks: Iterator[bytes]) -> bytes:
    parts, size = [], 0
    for chunk in chunks:
        parts.append(chunk)
        if (size := size + len(chunk)) > limits.WHOLE_FILE_BYTES:
            raise SourceError(
                f"it is larger than {limits.WHOLE_FILE_BYTES // limits.MIB} MiB, the limit for this format. "
                "Split it, or save it as CSV, JSON Lines or Parquet."
            )
    return b"".join(parts)
