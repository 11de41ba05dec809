"""The rows of costly views, kept as Parquet for each snapshot by the first question that needs them.

A view asks for this in its header: `-- kept: WHY`. Nothing depends on the files. They appear whole or not at all, a
session holds those that it reads open, and a user who cannot write computes the view once in each session.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ingest.files.replacing import replacing
from ingest.version import checksum_of
from warehouse.store import disk
from warehouse.store.snapshot import Snapshot

FOLDER = "cache"
# The newest snapshot, and one that is asked with `--as-of`.
_KEPT_FOLDERS = 2


def code_of_views() -> str:
    """A checksum of all that the shipped views, macros and comments are made from."""
    return checksum_of(
        "queries", "warehouse/engine", "warehouse/sqlfiles", "ingest/schema", "ingest/vocabulary"
    )


def folder_for(snapshot: Snapshot) -> Path:
    files = [(table, part.sha256) for table, parts in snapshot.tables.items() for part in parts]
    # Which prices are current depends on the day.
    key = hashlib.sha256(repr([code_of_views(), time.strftime("%F"), files]).encode())
    return snapshot.root / FOLDER / key.hexdigest()[:16]


def file_of(folder: Path, view: str) -> Path:
    """Spark passes over a file whose name starts with `_`."""
    return folder / f"{view.lstrip('_')}.parquet"


def keep(path: Path, write: Callable[[Path], None]) -> None:
    """Make a view's file. Readers that do so at the same time write the same rows, so either may win."""
    if not path.parent.is_dir():
        disk.make_folder(path.parent)
        with suppress(OSError):
            for old in sorted(path.parent.parent.iterdir(), key=os.path.getmtime)[:-_KEPT_FOLDERS]:
                disk.remove(old)
    with replacing(path) as pending:
        write(pending)
        disk.sync(pending)
        disk.share(pending)


def clear(root: Path) -> None:
    """After a write, so that no copy of a row outlives the row."""
    with suppress(OSError):
        disk.remove(root / FOLDER)
