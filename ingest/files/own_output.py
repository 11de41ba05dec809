"""What Tunehouse wrote is no input: a warehouse, a report or an export."""

import os
from pathlib import Path

# In the folder of a warehouse or a report.
MARKER = ".tunehouse"
# The folders that we write beside it.
OWN_FOLDERS = ("snapshots", "shell", "alerts", "cache")
EXPORT_SCRIPT = "views.sql"
EXPORT_OPENING = "-- The views of a Tunehouse warehouse"
EXPORTED = (EXPORT_SCRIPT, "tables", "views")


def cache_folder() -> Path:
    """Where this user's copies are kept. All of it is safe to delete."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tunehouse"


class OwnOutput:
    """It remembers each folder that it was asked about."""

    def __init__(self) -> None:
        self._is_inside: dict[str, bool] = {}
        self._has_marker: dict[str, bool] = {}

    def holds(self, path: str) -> bool:
        """Whether we wrote this file. A warehouse or an export may share its folder with others."""
        folder = os.path.dirname(path)
        return self._is_marked(folder) or _is_exported(path) or self._is_ours(folder)

    def _is_marked(self, folder: str) -> bool:
        if folder not in self._has_marker:
            self._has_marker[folder] = os.path.exists(os.path.join(folder, MARKER))
        return self._has_marker[folder]

    def _is_ours(self, folder: str) -> bool:
        if folder not in self._is_inside:
            parent, name = os.path.split(folder)
            self._is_inside[folder] = parent != folder and (
                (name in (*OWN_FOLDERS, "queries") and self._is_marked(parent))
                or _is_exported(folder)
                or self._is_ours(parent)
            )
        return self._is_inside[folder]


def _is_exported(path: str) -> bool:
    if not path.endswith(EXPORTED) or os.path.basename(path) not in EXPORTED:
        return False
    try:
        with open(os.path.join(os.path.dirname(path), EXPORT_SCRIPT), "rb") as script:
            return script.read(len(EXPORT_OPENING)) == EXPORT_OPENING.encode()
    except OSError:
        return False
