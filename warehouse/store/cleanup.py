"""Delete what only old snapshots need, once no reader can still be using it."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path

from ingest.errors import TunehouseError
from warehouse.store import disk
from warehouse.store.snapshot import MANIFEST, SNAPSHOTS, folder_of, history, numbers

KEPT_SNAPSHOTS = 20
GRACE_SECONDS = 24 * 3600


def _grace_seconds() -> float:
    text = os.environ.get("TUNEHOUSE_GRACE_SECONDS") or str(GRACE_SECONDS)
    with suppress(ValueError):
        if (seconds := float(text)) >= 0:
            return seconds
    raise TunehouseError(f'TUNEHOUSE_GRACE_SECONDS is "{text}", which is not a number of seconds')


def expired(kept: list[int], written_at: Callable[[int], float]) -> list[int]:
    """Those of the kept snapshots that may go."""
    deadline = time.time() - _grace_seconds()
    replaced = takewhile(lambda pair: written_at(pair[1]) <= deadline, pairwise(kept[: 1 - KEPT_SNAPSHOTS]))
    return [number for number, _ in replaced]


def clean_up(root: Path) -> None:
    """The caller holds the writer's lock, and has published its snapshot."""
    old = expired(numbers(root), lambda number: (root / folder_of(number) / MANIFEST).stat().st_mtime)
    if not old:
        return
    # Manifests go first: a snapshot that is listed is always whole.
    for number in old:
        disk.remove(root / folder_of(number) / MANIFEST)
    needed = {path for snapshot in history(root) for path in snapshot.files()}
    for folder in (root / SNAPSHOTS).iterdir():
        if folder.name.isdigit() and int(folder.name) <= old[-1]:
            for file in folder.iterdir():
                if f"{SNAPSHOTS}/{folder.name}/{file.name}" not in needed:
                    disk.remove(file)
            if not any(folder.iterdir()):
                disk.remove(folder)
