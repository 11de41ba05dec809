"""Delete what only old snapshots need, once no reader can still be using it."""

import os
import time
from itertools import pairwise
from pathlib import Path

from warehouse.store import disk
from warehouse.store.snapshot import MANIFEST, SNAPSHOTS, folder_of, history, numbers

KEPT_SNAPSHOTS = 20
GRACE_SECONDS = 24 * 3600


def clean_up(root: Path) -> None:
    """The caller holds the writer's lock, and has published its snapshot."""
    deadline = time.time() - float(os.environ.get("TUNEHOUSE_GRACE_SECONDS", GRACE_SECONDS))
    kept = numbers(root)
    expired = []
    for number, successor in pairwise(kept[: 1 - KEPT_SNAPSHOTS]):
        if (root / folder_of(successor) / MANIFEST).stat().st_mtime > deadline:
            break
        expired.append(number)
    if not expired:
        return
    # Manifests go first: a snapshot that is listed is always whole.
    for number in expired:
        disk.remove(root / folder_of(number) / MANIFEST)
    needed = {path for snapshot in history(root) for path in snapshot.files()}
    for folder in (root / SNAPSHOTS).iterdir():
        if folder.name.isdigit() and int(folder.name) <= expired[-1]:
            for file in folder.iterdir():
                if f"{SNAPSHOTS}/{folder.name}/{file.name}" not in needed:
                    disk.remove(file)
            if not any(folder.iterdir()):
                disk.remove(folder)
