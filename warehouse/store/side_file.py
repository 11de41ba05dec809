"""A small file that is changed in place beside the snapshots, in a folder or in a bucket."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.errors import SourceError
from warehouse.store import disk
from warehouse.store.lock import writer_lock

if TYPE_CHECKING:
    from warehouse.store.remote.mirror import Mirror

Save = Callable[[bytes], None]


@contextmanager
def editing(
    root: Path, mirror: "Mirror | None", name: str, notify: Callable[[str], None]
) -> Iterator[tuple[bytes | None, Save]]:
    """Its content, if it has any, and a way to save it that never undoes another's change. Faults are an OSError."""
    if mirror is None:
        path = root / name
        with writer_lock(path.parent, notify):
            yield path.read_bytes() if path.exists() else None, lambda data: disk.replace(path, data)
        return

    version = None

    def save(data: bytes) -> None:
        nonlocal version
        is_written = mirror.bucket.put_if(name, data, version)
        stored, version = mirror.bucket.get(name)
        if not is_written and stored != data:
            raise OSError(errno.EBUSY, "another process changed it meanwhile")

    try:
        content, version = mirror.bucket.get(name)
        yield content, save
    except SourceError as error:
        raise OSError(errno.EIO, str(error).removesuffix(".")) from None
