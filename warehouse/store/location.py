"""Where the warehouse is."""

import os
import re
from pathlib import Path

from ingest.errors import UsageError

PathLike = str | os.PathLike[str]
_DEFAULT = "tunehouse-data"
# `Path("s3://bucket")` has only one slash left.
_ADDRESS = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.:-]+:/")


def locate(path: PathLike | None = None) -> Path:
    name = os.fspath(path or os.environ.get("TUNEHOUSE_DIR") or _DEFAULT)
    if found := _ADDRESS.match(name):
        # The rest of an address may hold a password.
        raise UsageError(
            f"A warehouse is a folder, and cannot be at an address such as {found[0].strip()}/... "
            "Name a folder on this machine, or on a file system that is mounted here."
        )
    return Path(name).expanduser().resolve()
