"""One writer at a time, by a lock that dies with its process."""

import errno
import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ingest.errors import TunehouseError
from ingest.files.own_output import MARKER
from warehouse.store import disk

# Its name also tells `ingest` that the folder is ours, and no input.
LOCK_FILE = MARKER
# With these options of NFS and Lustre, a lock holds on its own host only.
_LOCAL_LOCKS = {"nolock", "local_lock=flock", "local_lock=all", "localflock"}
_MOUNTS = Path("/proc/self/mounts")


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
        with _kept_from_other_hosts(root) if _has_local_locks(root) else nullcontext():
            yield
    finally:
        os.close(descriptor)


def _has_local_locks(root: Path) -> bool:
    """By Linux's list of mounts. Asking psutil would cost every write its import."""
    mounts = map(str.split, _MOUNTS.read_text(errors="replace").splitlines() if _MOUNTS.exists() else [])
    above = {
        place: options
        for _, place, _, options, *_ in mounts
        if root.is_relative_to(place.replace("\\040", " "))
    }
    return not _LOCAL_LOCKS.isdisjoint(above.get(max(above, key=len, default=""), "").split(","))


@contextmanager
def _kept_from_other_hosts(root: Path) -> Iterator[None]:
    """A link that names the writer's host. One that names this host is left over, since this process has the lock."""
    link, host = root / f"{LOCK_FILE}-writer", os.uname().nodename
    try:
        link.symlink_to(host)
    except FileExistsError:
        if (other := os.readlink(link)) != host:
            raise TunehouseError(
                f"The host {other} is writing to {root}, whose locks do not reach other hosts. Nothing was changed. "
                f"Try again later, or if it has crashed, delete {link}."
            ) from None
    try:
        yield
    finally:
        link.unlink()
