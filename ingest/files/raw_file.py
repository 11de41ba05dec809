"""One version of one file's bytes: their checksum, and what they unpack to."""

import hashlib
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import IO

from ingest.errors import SourceError
from ingest.files import limits
from ingest.files.discover import STDIN

_CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    **{b"BZh%d" % level: "bz2" for level in range(1, 10)},
}


class RawFile:
    """Every pass over it sees the same bytes, even while the file grows."""

    def __init__(self, path: str, held_bytes: int, content: Iterable[bytes] | None = None) -> None:
        """A file larger than `held_bytes` stays on disk, and only what is asked for is read of it."""
        self._data: bytes | None = None
        self._file: IO[bytes] | None = None
        self._hashing: Future[str] | None = None
        if content is not None:
            file = _spool(content)
        elif path == STDIN:
            file = _spool(_chunks(sys.stdin.buffer))
        else:
            file = open(path, "rb", buffering=0)  # noqa: SIM115
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                with file:
                    file = _spool(_chunks(file))
        self.stat = os.fstat(file.fileno())
        if self.stat.st_size <= held_bytes:
            with file:
                self._data = file.read()
            self.size = len(self._data)
        else:
            self._file, self.size = file, self.stat.st_size

    def start_checksum(self) -> None:
        """Checksum a large file in the background, once it is known to be worth reading."""
        if self._file is not None and self._hashing is None:
            pool = ThreadPoolExecutor(1)
            self._hashing = pool.submit(self._hash)
            pool.shutdown(wait=False)

    @property
    def is_small(self) -> bool:
        """Whether the file is held in memory."""
        return self._data is not None

    @cached_property
    def sha256(self) -> str:
        return self._hashing.result() if self._hashing else self._hash()

    def verify(self) -> None:
        """Refuse a file whose bytes, as far as they were read, changed meanwhile. It may have grown."""
        if self._file is None:
            return
        first = self.sha256
        now = os.fstat(self._file.fileno())
        was_touched = (now.st_ctime_ns, now.st_size) != (self.stat.st_ctime_ns, self.size)
        if was_touched and self._hash() != first:
            raise SourceError("the file changed while it was read. Ingest it again when it is complete.")

    def close(self) -> None:
        if self._hashing:
            self._hashing.exception()
        if self._file is not None:
            self._file.close()

    def checksums_of_first(self, sizes: Iterable[int]) -> dict[int, str]:
        """The checksum of the first so many bytes, for each size, in one pass."""
        digest, done, checksums = hashlib.sha256(), 0, {}
        for size in sorted(set(sizes)):
            for start in range(done, min(size, self.size), limits.MIB):
                digest.update(self.bytes_at(start, min(limits.MIB, size - start)))
            checksums[size], done = digest.hexdigest(), size
        return checksums

    def _hash(self) -> str:
        return self.checksums_of_first([self.size])[self.size]

    def bytes_at(self, start: int, size: int) -> bytes:
        if self._file is None:
            return (self._data or b"")[start : start + size]
        return os.pread(self._file.fileno(), max(0, min(size, self.size - start)), start)

    def _raw(self, size: int) -> Iterator[bytes]:
        return (self.bytes_at(start, size) for start in range(0, self.size, size))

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


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(limits.MIB), b"")


def _spool(chunks: Iterable[bytes]) -> IO[bytes]:
    import tempfile

    # Buffered, since a raw write to a full disk may take only a part and report no error.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.writelines(chunks)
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
