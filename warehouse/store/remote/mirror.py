"""The local copy of a warehouse in a bucket: its manifest, and the files that the manifest names."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ingest.errors import TunehouseError
from ingest.files.bucket import Bucket, BucketError, Object, at_once
from ingest.files.replacing import replacing
from warehouse.store import disk
from warehouse.store.snapshot import MANIFEST, REFUSED, SNAPSHOTS, Snapshot, as_of, history, read_manifest

# They lie beside the snapshots, and the last writer's stand.
SIDE_FILES = (f"{REFUSED}.parquet", "unread.json")
EARLIER_MANIFEST = re.compile(rf"{SNAPSHOTS}/(\d+)/{MANIFEST}")
_STORED = re.compile(rf"{SNAPSHOTS}/\d+/\w[\w.-]*")
_QUESTION = re.compile(r"queries/[^/.][^/]*\.sql")
# A copy that the newest snapshot does not need is kept this long, for those who still read it.
_SPARE_SECONDS = 24 * 3600


class Mirror:
    def __init__(self, address: str) -> None:
        self.address = address
        with self.errors():
            self.bucket = Bucket(address)
        self.root = self.bucket.cache("warehouses")

    @contextmanager
    def errors(self, outcome: str = "") -> Iterator[None]:
        try:
            yield
        except BucketError as error:
            place = f"at {self.address}" if hasattr(self, "bucket") else "in a bucket"
            raise TunehouseError(f"Cannot use the warehouse {place}: {error}{outcome}") from None

    def pull(self) -> Snapshot:
        """Copy the newest snapshot. If nothing changed, that takes one request, or two with saved questions."""
        with self.errors():
            objects, folders = self.bucket.top()
            questions = self.bucket.below("queries") if "queries" in folders else {}
            self._copy_all(questions, _QUESTION, "queries/*.sql")
            for name in SIDE_FILES:
                self._copy(name, objects.get(name))
            # The manifest in use changes last, so that a reader of this copy never misses a file.
            newest = self.root / f".{MANIFEST}"
            self._copy(MANIFEST, objects.get(MANIFEST), newest)
            if MANIFEST not in objects:
                disk.remove(self.root / SNAPSHOTS)
                disk.remove(self.root / MANIFEST)
                return self.snapshot_of(None)
            data = newest.read_bytes()
            snapshot = self.snapshot_of(data)
            self.fetch(snapshot)
            if not (self.root / MANIFEST).exists() or (self.root / MANIFEST).read_bytes() != data:
                with replacing(self.root / MANIFEST) as pending:
                    pending.write_bytes(data)
                self._forget_all_but(snapshot)
        return snapshot

    def pull_history(self) -> dict[str, Object]:
        """Copy the manifests of earlier snapshots. Returns every object of the snapshots."""
        with self.errors():
            objects = self.bucket.below(SNAPSHOTS)
            self._copy_all(objects, EARLIER_MANIFEST, f"{SNAPSHOTS}/*/{MANIFEST}")
        return objects

    def history(self) -> list[Snapshot]:
        newest = self.pull()
        self.pull_history()
        return history(self.root, newest)

    def as_of(self, when: int | str | None) -> Snapshot:
        if when is None:
            return self.pull()
        self.history()
        self.fetch(snapshot := as_of(self.root, when))
        return snapshot

    def snapshot_of(self, manifest: bytes | None) -> Snapshot:
        advice = f"Copy {MANIFEST} from the highest folder of {self.address}/{SNAPSHOTS} that has one."
        if manifest is not None:
            return read_manifest(self.root, manifest, f"{self.address}/{MANIFEST}", advice)
        # A first write may be landing just now, but a second one has filed its base.
        if (
            any(map(EARLIER_MANIFEST.fullmatch, self.bucket.below(SNAPSHOTS)))
            and not self.bucket.get(MANIFEST)[0]
        ):
            raise TunehouseError(f"{self.address}/{MANIFEST} is missing. {advice}")
        return Snapshot(self.root)

    def fetch(self, snapshot: Snapshot) -> None:
        """Copy each file of a snapshot that is missing here, or was changed here."""

        def fetch_file(name: str) -> None:
            with placing(self.root / name, marks[name]) as pending:
                is_there = self.bucket.download(name, pending)
                if not is_there or checksums.get(name) not in (None, disk.checksum(pending)):
                    raise TunehouseError(f"{self.address}/{name} is missing or damaged. Run: tunehouse check")

        checksums = {file.path: file.sha256 for files in snapshot.tables.values() for file in files}
        marks = {name: mark_of(snapshot, name) for name in self.names_in(snapshot)}
        if missing := [name for name, mark in marks.items() if not _has_mark(self.root / name, mark)]:
            with self.errors():
                at_once(fetch_file, missing)

    def names_in(self, snapshot: Snapshot) -> set[str]:
        if not all(map(_STORED.fullmatch, snapshot.files())):
            raise TunehouseError(
                f"{self.address}/{MANIFEST} is damaged: it names a file outside the warehouse."
            )
        return snapshot.files()

    def _copy_all(self, objects: dict[str, Object], kind: re.Pattern[str], copies: str) -> None:
        names = set(filter(kind.fullmatch, objects)) | {
            str(path.relative_to(self.root)) for path in self.root.glob(copies)
        }
        if names:
            at_once(lambda name: self._copy(name, objects.get(name)), names)

    def _copy(self, name: str, listed: Object | None, path: Path | None = None) -> None:
        path = path or self.root / name
        if listed is None:
            disk.remove(path)
        elif not _has_mark(path, repr(listed)):
            with placing(path, repr(listed)) as pending:
                self.bucket.download(name, pending)

    def _forget_all_but(self, snapshot: Snapshot) -> None:
        needed = {self.root / name for name in snapshot.files()}
        for path in self.root.glob(f"{SNAPSHOTS}/*/*"):
            with suppress(OSError):
                if path not in needed and path.stat().st_ctime < time.time() - _SPARE_SECONDS:
                    path.unlink()
                    path.parent.rmdir()


@contextmanager
def placing(path: Path, mark: str) -> Iterator[Path]:
    """As `replacing`, for a copy. `mark` says what it is a copy of."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as pending:
        yield pending
        if pending.exists():
            os.utime(pending, (_time_of(mark, pending.stat().st_size),) * 2)


def mark_of(snapshot: Snapshot, name: str) -> str:
    """What tells a stored file's content. The file of remembered paths has no checksum."""
    checksums = (file.sha256 for files in snapshot.tables.values() for file in files if file.path == name)
    return next(checksums, f"{name} {snapshot.created_at}")


def _time_of(mark: str, size: int) -> int:
    """A copy gets this as its time. Any change to it spoils that, so no copy has to be read to be trusted."""
    return int(hashlib.sha256(f"{mark} {size}".encode()).hexdigest()[:7], 16)


def _has_mark(path: Path, mark: str) -> bool:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return False
    return stat.st_mtime == _time_of(mark, stat.st_size)
