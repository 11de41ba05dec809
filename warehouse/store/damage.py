"""Whether a stored file is still what its manifest says."""

from warehouse.store import disk
from warehouse.store.snapshot import Snapshot, StoredFile


def damage(snapshot: Snapshot, part: StoredFile) -> str | None:
    """What is wrong with a file, if anything."""
    path = snapshot.root / part.path
    try:
        if (size := path.stat().st_size) < part.size:
            return f"is cut: it has {size:,} of its {part.size:,} bytes"
        return None if disk.checksum(path) == part.sha256 else "was altered: its checksum differs"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
