"""`tunehouse.duckdb`: views, macros and comments for the stock shell, notebooks and BI tools.

It is a link to a file in a folder of its own. An open shell keeps its old file and that file's write-ahead
log, so it neither blocks a writer nor spoils the new file. Our own commands never open it.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ingest.errors import TunehouseError
from warehouse.definitions import FOLDER
from warehouse.session import Session, sql_errors
from warehouse.store import disk
from warehouse.store.lock import writer_lock
from warehouse.store.snapshot import Snapshot, current

NAME = "tunehouse.duckdb"
_FOLDER = "shell"
_KEPT = 3


def _target(snapshot: Snapshot) -> str:
    """A name that changes with all that the file depends on. Its views hold absolute paths."""
    files = sorted([*FOLDER.glob("*/*.sql"), *snapshot.root.glob("queries/*.sql")])
    depends_on = repr([str(snapshot.root), [(path.name, path.stat().st_size) for path in files]])
    return f"{_FOLDER}/{snapshot.number:06d}-{hashlib.sha256(depends_on.encode()).hexdigest()[:8]}/{NAME}"


def is_fresh(snapshot: Snapshot) -> bool:
    link = snapshot.root / NAME
    return link.is_symlink() and link.exists() and os.readlink(link) == _target(snapshot)


def build(snapshot: Snapshot, path: Path, query_folders: list[Path]) -> list[str]:
    """Write a database with everything in it. Returns why any of the user's questions was left out."""
    with sql_errors(), Session(snapshot, query_folders, database=path) as session:
        return session.make_everything()


def write(snapshot: Snapshot) -> None:
    """The caller holds the writer's lock."""
    root, target = snapshot.root, _target(snapshot)
    disk.remove((root / target).parent)
    disk.make_folder((root / target).parent)
    build(snapshot, root / target, [root / "queries"])
    disk.share(root / target)
    disk.link(root / NAME, target)
    # A copy of the warehouse may have turned the link into a file, with a log beside it.
    disk.remove(root / f"{NAME}.wal")
    for old in sorted((root / _FOLDER).iterdir(), key=lambda path: path.stat().st_mtime_ns)[:-_KEPT]:
        if old != (root / target).parent:
            disk.remove(old)


def refresh(snapshot: Snapshot) -> None:
    """Mend the file after a move, an upgrade or a kill, if that can be done without waiting."""
    if snapshot.number and not is_fresh(snapshot) and os.access(snapshot.root, os.W_OK):
        with suppress(OSError, TunehouseError), writer_lock(snapshot.root, on_wait=None):
            if not is_fresh(newest := current(snapshot.root)):
                write(newest)
