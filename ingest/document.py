"""Decode: a file's bytes as UTF-8 lines, whatever its compression, encoding and line ends."""

import codecs
import hashlib
import io
import json
import os
import re
import stat
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import IO, Any

import polars as pl

from ingest import limits
from ingest.discover import STDIN, Input
from ingest.errors import SourceError, UnrecognisedError
from ingest.options import Options

BLOCK_BYTES = 16 * limits.MIB
# Memory goes by rows more than by bytes, so a file of short lines has smaller blocks.
BLOCK_LINES = 131_072
HEAD_BYTES = 256 * 1024
_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bz2"}
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL = re.compile(rb"[\x00-\x07\x0e-\x1a]")
_JSON_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"')
_NOT_BRACKET = bytes(set(range(256)) - set(b"[]{}"))


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are read as Windows-1252, so a file that mixes the two loses neither."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


class Document:
    """One version of one file. Every pass over it sees the same bytes, even while the file grows."""

    def __init__(self, source: Input, options: Options) -> None:
        self.source = source
        self.path = source.path
        self.name = os.path.basename(source.path)
        self.options = options
        self._data: bytes | None = None
        self._file: IO[bytes] | None = None
        if source.local_path == STDIN:
            file = _spool(sys.stdin.buffer)
        else:
            file = open(source.local_path, "rb", buffering=0)  # noqa: SIM115
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                with file:
                    file = _spool(file)
        self.stat = os.fstat(file.fileno())
        if self.stat.st_size <= BLOCK_BYTES:
            with file:
                self._data = file.read()
            self.size = len(self._data)
        else:
            self._file, self.size = file, self.stat.st_size
            pool = ThreadPoolExecutor(1)
            self._hashing: Future[str] = pool.submit(self._hash)
            pool.shutdown(wait=False)

    @property
    def is_small(self) -> bool:
        """Whether the file is held in memory."""
        return self._data is not None

    @property
    def is_packed(self) -> bool:
        """Whether it may hold far more than its size."""
        return self._codec is not None or self.start.startswith(b"PAR1")

    @cached_property
    def sha256(self) -> str:
        return self._hashing.result() if self._data is None else hashlib.sha256(self._data).hexdigest()

    def verify(self) -> None:
        """Refuse a file whose bytes, as far as they were read, changed meanwhile. It may have grown."""
        if self._file is None:
            return
        first = self.sha256
        now = os.fstat(self._file.fileno())
        if (now.st_ctime_ns, now.st_size) != (self.stat.st_ctime_ns, self.size) and self._hash() != first:
            raise SourceError("the file changed while it was read. Ingest it again when it is complete.")

    def close(self) -> None:
        if self._file is not None:
            self._hashing.exception()
            self._file.close()

    def _hash(self) -> str:
        digest = hashlib.sha256()
        for chunk in self._raw(limits.MIB):
            digest.update(chunk)
        return digest.hexdigest()

    def _raw(self, size: int) -> Iterator[bytes]:
        for start in range(0, self.size, size):
            if self._data is not None:
                yield self._data[start : start + size]
            elif self._file is not None:
                yield os.pread(self._file.fileno(), min(size, self.size - start), start)

    @cached_property
    def _codec(self) -> str | None:
        start = next(self._raw(4), b"")
        return next((codec for magic, codec in _CODECS.items() if start.startswith(magic)), None)

    def _unpacked(self, size: int) -> Iterator[bytes]:
        if self._codec is None:
            yield from self._raw(size)
            return
        import pyarrow as pa

        left = most = limits.unpacked_bytes(self.size)
        try:
            with pa.CompressedInputStream(pa.PythonFile(_Chunks(self._raw(limits.MIB))), self._codec) as file:
                while chunk := file.read(size):
                    if (left := left - len(chunk)) < 0:
                        raise SourceError(
                            f"it unpacks to more than {most // limits.MIB:,} MiB, the limit for its size. "
                            "If that is right, unpack it first."
                        )
                    yield chunk
        except OSError as error:
            raise SourceError(f"the {self._codec} data is cut or damaged ({error}). Copy it again.") from None

    @cached_property
    def start(self) -> bytes:
        """The first bytes, unpacked but not decoded."""
        return next(self._unpacked(HEAD_BYTES), b"")

    @cached_property
    def _encoding(self) -> str:
        for bom, encoding in _BOMS.items():
            if self.start.startswith(bom):
                return encoding
        sample = self.start[:200]
        if b"\0" in sample:
            for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
                if sample[high::2].count(0) > 0.4 * len(sample) and 0 not in sample[low::2]:
                    return encoding
        return "utf-8"

    @cached_property
    def is_text(self) -> bool:
        sample = self.start[:2048]
        controls = len(_CONTROL.findall(sample))
        return self._encoding != "utf-8" or controls <= len(sample) // 100

    @cached_property
    def head(self) -> str:
        """The first lines, for recognition; the last may be cut. Empty for a binary file."""
        if not self.is_text:
            return ""
        errors = "windows-1252" if self._encoding == "utf-8" else "replace"
        text = self.start.decode(self._encoding, errors).removeprefix("\ufeff")
        return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")

    @cached_property
    def line_bytes(self) -> int:
        """The mean length of the first lines."""
        return max(8, len(self.start) // (self.start.count(b"\n") + 1))

    def _utf8(self) -> Iterator[bytes]:
        size = min(BLOCK_BYTES, BLOCK_LINES * self.line_bytes)
        chunks = self._unpacked(size)
        if self._encoding == "utf-8":
            return self._cut_at_lines(self._file, size) if self._file and not self._codec else chunks
        return (text.encode() for text in codecs.iterdecode(chunks, self._encoding, "replace"))

    def _cut_at_lines(self, file: IO[bytes], size: int) -> Iterator[bytes]:
        """Chunks that mostly end with a line, which spares `blocks` a copy of each."""
        start = 0
        while start < self.size:
            end = min(start + size, self.size)
            end = min(end + os.pread(file.fileno(), 1 << 16, end).find(b"\n") + 1, self.size)
            yield os.pread(file.fileno(), end - start, start)
            start = end

    def blocks(self) -> Iterator[bytes]:
        """The text in pieces of whole lines, as valid UTF-8 with LF. Only the last may lack its LF."""
        line_end = b"\r" if b"\n" not in self.start and b"\r" in self.start else b"\n"
        rest = b""
        for number, chunk in enumerate(self._utf8()):
            chunk = chunk if number else chunk.removeprefix(codecs.BOM_UTF8)
            first, cut = chunk.find(line_end), chunk.rfind(line_end) + 1
            if len(rest) + (first if cut else len(chunk)) > limits.LINE_BYTES or _has_long_line(
                chunk, line_end
            ):
                raise SourceError(
                    f"a line is longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB. "
                    "Check that the file holds one record per line."
                )
            if cut:
                yield _clean(rest + chunk[:cut], line_end)
                rest = b""
            rest += chunk[cut:]
        if rest:
            yield _clean(rest, line_end)

    def lines(self) -> Iterator[pl.DataFrame]:
        """The text in frames of `source_line` and `text`, of bounded size."""
        first = 1
        for block in self.blocks():
            frame = pl.read_lines(block, name="text", row_index_name="source_line", row_index_offset=first)
            first += frame.height
            yield frame.cast({"source_line": pl.Int64})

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
        return _clean(_whole(self._utf8()).removeprefix(codecs.BOM_UTF8), b"\n").decode()

    @cached_property
    def json(self) -> Any:
        """The file as one JSON value."""
        text = self.text()
        check_json_depth(text.encode())
        try:
            return json.loads(text)
        except ValueError as error:
            raise SourceError(f"it is not valid JSON: {error}. Check that the file is complete.") from None

    def require_content(self) -> None:
        if not self.start.strip() or (self.is_text and not self.head.strip()):
            raise UnrecognisedError("the file is empty.")
        if self._codec:
            # Unpacking alone is quick, and finds a cut or oversized file before any row of it is parsed.
            for _ in self._unpacked(limits.MIB):
                pass


def check_json_depth(text: bytes) -> None:
    """Refuse nesting that would overflow a parser's stack."""
    brackets = _JSON_STRING.sub(b"", text).translate(bytes.maketrans(b"{}", b"[]"), _NOT_BRACKET)
    for _ in range(limits.JSON_DEPTH):
        if b"[]" not in brackets:
            break
        brackets = brackets.replace(b"[]", b"")
    if b"[]" in brackets or b"[" * limits.JSON_DEPTH in brackets:
        raise SourceError(f"its JSON is nested deeper than the limit of {limits.JSON_DEPTH} levels.")


def _has_long_line(chunk: bytes, line_end: bytes) -> bool:
    start = 0
    while start + limits.LINE_BYTES < len(chunk):
        if not (start := chunk.rfind(line_end, start, start + limits.LINE_BYTES + 1) + 1):
            return True
    return False


def _clean(block: bytes, line_end: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(line_end, b"\n")
    return block if block.isascii() else block.decode("utf-8", "windows-1252").encode()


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


def _spool(stream: IO[bytes]) -> IO[bytes]:
    import shutil
    import tempfile

    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    shutil.copyfileobj(stream, file)
    file.seek(0)
    return file


class _Chunks(io.RawIOBase):
    """An iterator of bytes as a stream. A read may return less than was asked for."""

    mode = "rb"

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, b""

    def read(self, size: int = -1) -> bytes:
        chunk = self._rest or next(self._chunks, b"")
        self._rest = chunk[size:]
        return chunk[:size]
