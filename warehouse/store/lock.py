"""One writer at a time, by a lock that dies with its process."""

import errno
import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ingest.errors import TunehouseError
from ingest.files.own_output import MARKER
from warehouse.store import disk

# Its name also tells `ingest` that the folder is ours, and no input.
LOCK_FILE = MARKER


@contextmanager
def writer_lock(root: Path, on_wait: Callable[[str], None] | None) -> Iterator[None]:
    """Hold the lock. Without `on_wait`, raise BlockingIOError rather than wait for it."""
    disk.make_folder(root)
    descriptor = os.open(root / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        disk.share(root / LOCK_FILE)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if on_wait is None:
                raise
            on_wait(f"Waiting for another writer of {root} to finish.")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            raise TunehouseError(
                f"The file system of {root} has no file locks, so writing there is not safe. "
                "Keep the warehouse elsewhere, or see docs/sharing.md for the mount options."
            ) from None
        yield
    finally:
        os.close(descriptor)
