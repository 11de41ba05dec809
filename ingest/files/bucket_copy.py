"""Copy the objects below an address into the user's cache, so that they can be walked like a folder."""

import json
import os
import re
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from ingest.errors import SourceError
from ingest.files.bucket import Bucket, Object, at_once
from ingest.files.foreign import foreign_by_name
from ingest.files.own_output import MARKER
from ingest.files.replacing import replacing
from ingest.options import FILE_NAME


def copy(address: str) -> tuple[str, Path]:
    """The address of the folder that was copied, and the copy. In it, weights and their like are empty files."""
    folder, pattern = _folder_and_pattern(address)
    bucket = Bucket(folder)
    objects = bucket.below()
    if not objects and not pattern and folder.count("/") > 2:
        folder, _, pattern = address.rpartition("/")
        bucket = Bucket(folder)
        objects = bucket.top()[0]
    cache = bucket.cache("sources") / re.sub(r"[^\w*]", "_", pattern or "all")[:100]
    # Readers tell some files by the names of the folders above them.
    root = cache / "files" / folder.partition("://")[2]
    wanted = _wanted(objects, pattern)
    try:
        root.mkdir(parents=True, exist_ok=True)
        _bring_up_to_date(bucket, wanted, root, cache / "copied.json")
    except OSError as error:
        raise SourceError(f"it cannot be copied to {cache}: {error.strerror}.") from None
    return folder, root


def _folder_and_pattern(address: str) -> tuple[str, str]:
    """
    >>> _folder_and_pattern("s3://bucket/runs/2026-*/train.log")
    ('s3://bucket/runs', '2026-*/train.log')
    """
    found = re.fullmatch(r"(\w+://[^/]*(?:/[^/*]*)*?)/([^/]*\*.*)", address)
    return (found[1], found[2]) if found else (address, "")


def _wanted(objects: dict[str, Object], pattern: str) -> dict[str, Object]:
    """Those that a walk could reach. A name may also be a folder's, as consoles make them."""
    folders = {name[: slash.start()] for name in objects for slash in re.finditer("/", name)}
    # A warehouse or a report.
    ours = tuple(name.removesuffix(MARKER) for name in objects if name.endswith(f"/{MARKER}"))
    return {
        name: found
        for name, found in objects.items()
        if name not in folders
        and not name.startswith(ours)
        and all(part and not part.startswith(".") and len(part.encode()) < 256 for part in name.split("/"))
        and (
            not pattern or fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*") or name.endswith(FILE_NAME)
        )
    }


def _bring_up_to_date(bucket: Bucket, wanted: dict[str, Object], root: Path, record: Path) -> None:
    copied: dict[str, list[object]] = {}
    with suppress(OSError, ValueError):
        copied = dict(json.loads(record.read_bytes()))
    # A hidden file may be the download of another process.
    for path in sorted(root.rglob("[!.]*"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        elif path.is_file() and str(path.relative_to(root)) not in wanted:
            path.unlink()

    def state(name: str) -> list[object]:
        """It changes with the object, and with any change to the copy."""
        stat = (root / name).stat() if (root / name).exists() else None
        return [*wanted[name], stat and stat.st_size, stat and stat.st_ctime_ns]

    def fetch(name: str) -> None:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(root / name) as pending:
            if foreign_by_name(str(root / name)) and not name.endswith(FILE_NAME):
                pending.touch()
            elif not bucket.download(name, pending):
                return  # It was deleted since it was listed.
            os.utime(pending, (wanted[name].written_at,) * 2)
        copied[name] = state(name)

    try:
        at_once(fetch, [name for name in wanted if copied.get(name) != state(name)])
    finally:
        record.write_text(json.dumps({name: copied[name] for name in wanted if name in copied}))
