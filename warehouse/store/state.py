"""What was ingested and how, so that unchanged files are skipped and flags need no repeating."""

import json
import os
import time
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from ingest.errors import TunehouseError
from warehouse.store.snapshot import Snapshot

# A file written again within a tick of the file system's clock may keep its times.
_SETTLED_NS = 2 * 10**9
_LISTED_PER_CHANGE = 32


class KnownFile(TypedDict):
    source_id: str
    version: int
    sha256: str
    size: int
    # See `signature`.
    signature: str | None
    # All that applied, as JSON; and the part of it that came from flags.
    options: str
    flags: dict[str, Any]
    # See `sources.reader_version`. Without it, the file is read again.
    reader_version: NotRequired[str]
    # For a file of a run: when it was modified, in Unix seconds, or None if this version is no longer there.
    written_at: NotRequired[float | None]
    # For a table at an address: whether the last listing lacked it.
    is_unlisted: NotRequired[bool]


@dataclass
class IngestState:
    # Each path that the user named: its flags.
    roots: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The newest version of each file.
    files: dict[str, KnownFile] = field(default_factory=dict)
    # Files that the user removed. A remembered folder does not bring them back.
    removed: list[str] = field(default_factory=list)
    # See `ingest.normalise.rows.keys`.
    scopes: dict[str, str] = field(default_factory=dict)
    # Names and files that have moved away. Nothing is left of them, and removing one is no mistake.
    moved: list[str] = field(default_factory=list)
    # For each warehouse that was merged into this one, how far.
    merged: dict[str, dict[str, str]] = field(default_factory=dict)
    # The file that last listed all of `files`, and what it listed. Later files list only what differs from that.
    base: dict[str, dict[str, KnownFile]] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, snapshot: Snapshot) -> "IngestState":
        state = cls()
        for name in filter(None, (snapshot.state_base, snapshot.state_file)):
            path, earlier = snapshot.root / name, state
            try:
                state = cls(**json.loads(path.read_bytes()))
            except (FileNotFoundError, ValueError, TypeError):
                raise TunehouseError(f"{path} is missing or damaged. Run: tunehouse check --repair") from None
            state.base = earlier.base or {name: state.files}
            state.files = {
                path: known.copy() for path, known in (earlier.files | state.files).items() if known
            }
        return state

    def copy(self) -> "IngestState":
        return IngestState(**{name: value.copy() for name, value in vars(self).items()})

    def stored(self) -> tuple[bytes, str | None]:
        """Its file's content, and the file that this only adds to. Each kept snapshot would else list every source."""
        name, listed = next(iter(self.base.items()), (None, {}))
        changed = {path: known for path, known in self.files.items() if listed.get(path) != known}
        files = changed | dict.fromkeys(listed.keys() - self.files.keys())
        if len(files) >= len(listed) // _LISTED_PER_CHANGE:
            name, files = None, dict(self.files)
        fields = {key: value for key, value in vars(self).items() if key != "base"} | {"files": files}
        return json.dumps(fields, separators=(",", ":")).encode(), name

    def note_written(self, path: str, when: float | None) -> bool:
        """`when` is None if the file is gone. Returns whether that is news that must be stored."""
        known = self.files.get(path)
        if known and "written_at" in known:
            self.files[path] = {**known, "written_at": when}
        elif known and "://" in path and known.get("is_unlisted", False) != (when is None):
            self.files[path] = {**known, "is_unlisted": when is None}
        return self.files.get(path) != known

    def is_gone(self, path: str) -> bool:
        """Whether no file is at a source's path. Of an address, only a listing tells."""
        if "://" in path and path in self.files:
            return self.files[path].get("is_unlisted", False)
        return not os.path.lexists(path)

    def forget(self, path: str) -> None:
        self.roots.pop(path, None)
        self.files.pop(path, None)
        self.scopes.pop(path, None)
        self.merged.pop(path, None)


def signature(stat: os.stat_result) -> str | None:
    """What changes whenever a file does; None if the file is too fresh to tell."""
    if time.time_ns() - max(stat.st_ctime_ns, stat.st_mtime_ns) < _SETTLED_NS:
        return None
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_ino}"
