"""Where the warehouse is."""

import os
import re
from pathlib import Path

from ingest.errors import UsageError
from ingest.files import BUCKET_SCHEMES

PathLike = str | os.PathLike[str]
_DEFAULT = "tunehouse-data"
# `Path("s3://bucket")` has only one slash left.
_ADDRESS = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.:-]+:/")


def locate(path: PathLike | None = None) -> Path | str:
    """A folder, or the address of a bucket."""
    name = os.fspath(path or os.environ.get("TUNEHOUSE_DIR") or _DEFAULT)
    if name.startswith(BUCKET_SCHEMES):
        return name.rstrip("/")
    if found := _ADDRESS.match(name):
        # The rest of an address may hold a password.
        raise UsageError(
            f"A warehouse cannot be at an address such as {found[0].strip()}/... "
            f"Name a folder, or give as text an address that starts with {', '.join(BUCKET_SCHEMES)}."
        )
    return Path(name).expanduser().resolve()
