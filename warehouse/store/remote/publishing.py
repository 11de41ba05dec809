"""Write to a warehouse in a bucket, beside any number of other writers.

A write works on a private copy. Its new files are uploaded under names that no other writer can take. Then the
manifest is replaced, but only if it is unchanged; else the work is done again on the newer snapshot.
"""

import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ingest.errors import TunehouseError
from ingest.files.bucket import BucketError, Version, at_once
from ingest.files.own_output import MARKER
from warehouse.store.cleanup import KEPT_SNAPSHOTS, expired
from warehouse.store.remote.mirror import EARLIER_MANIFEST, SIDE_FILES, Mirror, mark_of, placing
from warehouse.store.snapshot import FORMAT, MANIFEST, SNAPSHOTS, Snapshot, current, folder_of, history

_T = TypeVar("_T")
_MOST_TRIES = 50
# Cleaning up lists the whole warehouse, so only every tenth write does it.
_CLEAN_EVERY = 10
_UNCHANGED = " Nothing was changed."
_UNCERTAIN = " The change may have been stored; see `tunehouse history`. An ingest is safe to repeat."


def write(
    mirror: Mirror,
    work: Callable[[Path], _T],
    earlier: Snapshot | None = None,
    as_stored: bool = False,
    reads_stdin: bool = False,
) -> _T:
    """Do `work` on a warehouse folder, and publish what it changed there.

    It may also read the snapshot `earlier`. With `as_stored`, it gets the bucket's own files, damaged or not.
    """
    if reads_stdin:
        return _write_from_stdin(mirror, work)
    mirror.root.mkdir(exist_ok=True)
    for attempt in range(_MOST_TRIES):
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="write-", dir=mirror.root) as name:
            folder = Path(name)
            with mirror.errors(_UNCHANGED):
                manifest, version = mirror.bucket.get(MANIFEST)
                base = mirror.snapshot_of(manifest)
                _lay_out(mirror, folder, base, earlier, as_stored)
            before = _side_files(folder)
            result = work(folder)
            if current(folder).number == base.number or _publish(mirror, folder, base, manifest, version):
                with suppress(BucketError):
                    for name, data in _side_files(folder).items() - before.items():
                        mirror.bucket.put(name, data)
                return result
        time.sleep(random.uniform(0, min(attempt + 1, 4) * (time.monotonic() - started)))
    raise TunehouseError(
        f"Other writers of {mirror.address} were first {_MOST_TRIES} times.{_UNCHANGED} Try again."
    )


def _write_from_stdin(mirror: Mirror, work: Callable[[Path], _T]) -> _T:
    """Standard input can be read only once, so every try gets a copy."""
    stdin = sys.stdin
    with tempfile.TemporaryFile("w+") as copy:
        shutil.copyfileobj(stdin.buffer, copy.buffer)

        def from_the_start(folder: Path) -> _T:
            copy.seek(0)
            return work(folder)

        sys.stdin = copy
        try:
            return write(mirror, from_the_start)
        finally:
            sys.stdin = stdin


def _lay_out(mirror: Mirror, folder: Path, base: Snapshot, earlier: Snapshot | None, as_stored: bool) -> None:
    for snapshot in filter(None, (earlier, base)):
        if not as_stored:
            mirror.fetch(snapshot)
        (folder / folder_of(snapshot.number)).mkdir(parents=True, exist_ok=True)
        for name in mirror.names_in(snapshot):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if as_stored:
                mirror.bucket.download(name, folder / name)
            elif not (folder / name).exists():
                os.link(mirror.root / name, folder / name)
        for name in (f"{folder_of(snapshot.number)}/{MANIFEST}", MANIFEST) if snapshot.number else ():
            (folder / name).write_bytes(snapshot.to_json())
    for name in SIDE_FILES:
        mirror.bucket.download(name, folder / name)


def _side_files(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in SIDE_FILES if (folder / name).exists()}


def _publish(
    mirror: Mirror, folder: Path, base: Snapshot, manifest: bytes | None, version: Version | None
) -> bool:
    """False if another writer was first."""
    if base.format != FORMAT:
        raise TunehouseError(
            f"The warehouse at {mirror.address} has format {base.format}, and can be upgraded only in a folder. "
            "Copy it to one, run `tunehouse check --repair` there, and put that in its place."
        )
    made, bucket, token = current(folder), mirror.bucket, os.urandom(6).hex()
    added = (name for name in made.files() if int(name.split("/")[1]) > base.number)
    names = {name: f"{os.path.dirname(name)}/{token}.{os.path.basename(name)}" for name in added}
    snapshot = replace(
        made,
        tables={
            table: [replace(file, path=names.get(file.path, file.path)) for file in files]
            for table, files in made.tables.items()
        },
        state_file=made.state_file and names.get(made.state_file, made.state_file),
    )
    with mirror.errors(_UNCHANGED):
        require_conditional_writes(mirror)
        at_once(lambda name: bucket.put(names[name], folder / name), names)
        if manifest:
            # Every writer that builds on this snapshot files the same bytes.
            bucket.put(f"{folder_of(base.number)}/{MANIFEST}", manifest)
        old_manifests, unneeded = _to_delete(mirror, base)
    with mirror.errors(_UNCERTAIN):
        if not _switch(mirror, snapshot, version):
            with suppress(BucketError):
                bucket.delete(list(names.values()))
            return False
    with suppress(BucketError, OSError):
        for name, uploaded in names.items():
            with placing(mirror.root / uploaded, mark_of(snapshot, uploaded)) as pending:
                shutil.move(folder / name, pending)
        bucket.delete(old_manifests)
        bucket.delete(unneeded)
    return True


def _switch(mirror: Mirror, snapshot: Snapshot, version: Version | None) -> bool:
    data, failure = snapshot.to_json(), None
    try:
        if mirror.bucket.put_if(MANIFEST, data, version):
            return True
    except BucketError as error:
        failure = error
    # The put may have arrived, and only its answer been lost. Others may have built on it since.
    newest, _ = mirror.bucket.get(MANIFEST)
    number = mirror.snapshot_of(newest).number
    if number > snapshot.number:
        newest, _ = mirror.bucket.get(f"{folder_of(snapshot.number)}/{MANIFEST}")
    elif number < snapshot.number and failure:
        raise failure
    return newest == data


def require_conditional_writes(mirror: Mirror) -> None:
    """Some stores ignore the condition, and there one writer would silently undo another's work."""
    put_if, stale = mirror.bucket.put_if, {"e_tag": '"stale"', "version": "1"}
    if (put_if(MARKER, b"", None) and put_if(MARKER, b"", None)) or put_if(MARKER, b"", stale):
        raise BucketError(
            "the store ignores conditional writes, so writing there is not safe. Use another store."
        )


def _to_delete(mirror: Mirror, base: Snapshot) -> tuple[list[str], list[str]]:
    """The manifests that have expired, and the files that no manifest names.

    This is worked out before the switch, and deleted after it. So a writer that is about to publish one of the files
    builds on an earlier snapshot than ours, and fails. An expired snapshot's files wait for the next cleaning.
    """
    if base.number < KEPT_SNAPSHOTS or base.number % _CLEAN_EVERY:
        return [], []
    objects = mirror.pull_history()
    written = {
        int(found[1]): listed.written_at
        for name, listed in objects.items()
        if (found := EARLIER_MANIFEST.fullmatch(name))
    }
    needed = {name for snapshot in history(mirror.root, base) for name in snapshot.files()}
    unneeded = [
        name
        for name in objects.keys() - needed
        if not name.endswith(MANIFEST) and f"{SNAPSHOTS}/0" < name < f"{folder_of(base.number)}/"
    ]
    return [
        f"{folder_of(number)}/{MANIFEST}" for number in expired(sorted(written), written.__getitem__)
    ], unneeded
