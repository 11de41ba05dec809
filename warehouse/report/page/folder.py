"""The report's folder: replaced in one step, and only if all that it holds is a previous report."""

import ctypes
import json
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ingest.errors import TunehouseError, UsageError
from warehouse.store import disk
from warehouse.store.lock import LOCK_FILE, writer_lock

# `ingest` skips a folder with a file of this name.
MARKER_FILE = LOCK_FILE
_FILE_BROWSERS_LITTER = {".DS_Store", "Thumbs.db"}


@dataclass(frozen=True)
class Marker:
    """What a report leaves in its folder for the next one."""

    files: list[str] = field(default_factory=list)
    warehouse: str | None = None
    newest_ingest: str | None = None
    incidents: list[str] = field(default_factory=list)
    # What that report set its news against, for a next one that finds nothing newer.
    snapshot: int | None = None
    news_since: str | None = None
    earlier_incidents: list[str] = field(default_factory=list)


class ReportFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        if Path.cwd().is_relative_to(self.path) or os.path.ismount(self.path):
            raise UsageError(
                f"{self.path} cannot be replaced as a whole. Give the report a folder of its own, "
                f"such as --out {self.path / 'report'}"
            )
        # Beside the report, because a rename cannot leave its file system.
        self._work = self.path.with_name(f".{self.path.name}.tunehouse")

    def previous(self) -> Marker:
        """What the previous report left. Refuses a folder that holds anything else."""
        if not self.path.exists():
            return Marker()
        if not self.path.is_dir():
            raise UsageError(f"{self.path} is a file. A report is a folder.")
        try:
            marker = Marker(**json.loads((self.path / MARKER_FILE).read_bytes()))
        except (FileNotFoundError, IsADirectoryError, ValueError, TypeError):
            marker = Marker()
        others = sorted(set(os.listdir(self.path)) - set(marker.files) - _FILE_BROWSERS_LITTER)
        if others:
            raise UsageError(
                f"{self.path} holds files that do not belong to a report, such as {others[-1]}, "
                "so it was not replaced. Move them, or give another --out."
            )
        return marker

    @contextmanager
    def locked(self, notify: Callable[[str], None]) -> Iterator[None]:
        if not (self.path / MARKER_FILE).exists():
            # Leave no lock beside a folder that is not ours.
            self.previous()
        with writer_lock(self._work, lambda _: notify(f"Waiting for another report to {self.path}.")):
            if not (self._work / ".gitignore").exists():
                disk.write(self._work / ".gitignore", b"*\n")
            if (self._work / "old").exists() and not self.path.exists():
                # A run was killed between the two renames of `_swap`.
                os.rename(self._work / "old", self.path)
            yield

    def replace(self, files: Mapping[str, str], marker: Marker) -> None:
        """The caller holds the lock."""
        new, old = self._work / "new", self._work / "old"
        written = json.dumps(asdict(marker) | {"files": [MARKER_FILE, *files]})
        try:
            disk.remove(new)
            disk.remove(old)
            disk.make_folder(new)
            for name, text in {**files, MARKER_FILE: written}.items():
                disk.write(new / name, text.encode(errors="replace"))
            disk.sync(new)
            # Someone may have put a file there while the queries ran.
            self.previous()
            self._swap(new, old)
        except OSError as error:
            raise TunehouseError(f"{self.path} was not written: {error.strerror}.") from error
        finally:
            shutil.rmtree(new, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)

    def _swap(self, new: Path, old: Path) -> None:
        if not self.path.exists():
            os.rename(new, self.path)
            return
        shutil.copymode(self.path, new)
        if not _exchange(new, self.path):
            os.rename(self.path, old)
            try:
                os.rename(new, self.path)
            except OSError:
                os.rename(old, self.path)
                raise


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, if the system can. NFS cannot."""
    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    # The flag is RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS. Absolute paths need no AT_FDCWD.
    swap, at_cwd = 2, -100
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(at_cwd, first, at_cwd, second, swap) == 0)
    return hasattr(libc, "renamex_np") and bool(libc.renamex_np(first, second, swap) == 0)
