"""`tunehouse.duckdb`: views, macros and comments for the stock shell, notebooks and BI tools.

It is a link to a file in a folder of its own. An open shell keeps its old file and that file's write-ahead
log, so it neither blocks a writer nor spoils the new file. Our own commands never open it.
"""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from ingest.errors import TunehouseError
from ingest.files.own_output import cache_folder
from warehouse.engine.kept import code_of_views
from warehouse.store import disk
from warehouse.store.lock import writer_lock
from warehouse.store.snapshot import Snapshot, current

NAME = "tunehouse.duckdb"
_FOLDER = "shell"
_KEPT_TEMPLATES, _KEPT_FOLDERS = 3, 2


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _target(snapshot: Snapshot) -> str:
    """A name that changes with all that the file depends on. Its views hold absolute paths."""
    own = [
        (path.name, os.path.exists(path) and path.stat().st_mtime_ns)
        for path in sorted(snapshot.root.glob("queries/*.sql"))
    ]
    return f"{_FOLDER}/{snapshot.number:06d}-{_digest(str(snapshot.root), code_of_views(), own)}/{NAME}"


def is_fresh(snapshot: Snapshot) -> bool:
    link = snapshot.root / NAME
    return link.is_symlink() and link.exists() and os.readlink(link) == _target(snapshot)


def build(snapshot: Snapshot, path: Path, query_folders: list[Path]) -> list[str]:
    """Write a database with everything in it. Returns why any of the user's questions was left out."""
    from warehouse.engine.session import Session, sql_errors

    if empty := template():
        shutil.copyfile(empty, path)
    with sql_errors(), Session(snapshot, query_folders, database=path) as session:
        return session.complete_template() if empty else session.make_everything()


def template() -> Path | None:
    """The database of an empty warehouse. Binding every macro takes seconds, so a wheel has it, or the user's cache."""
    import duckdb

    from warehouse.engine.session import Session

    name = f"template-{code_of_views()}.duckdb"
    if (shipped := Path(__file__).with_name(name)).exists():
        return shipped
    try:
        folder = cache_folder()
        path = folder / name
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            for old in sorted(folder.glob("*.duckdb"), key=os.path.getmtime)[:-_KEPT_TEMPLATES]:
                old.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                with Session(Snapshot(Path(scratch)), database=Path(scratch, NAME)) as session:
                    session.make_everything()
                disk.sync(Path(scratch, NAME))
                os.replace(Path(scratch, NAME), path)
    except (OSError, RuntimeError, duckdb.Error):
        # No home folder, or a read-only one.
        return None
    return path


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
    for old in sorted((root / _FOLDER).iterdir(), key=lambda path: path.stat().st_mtime_ns)[:-_KEPT_FOLDERS]:
        if old != (root / target).parent:
            disk.remove(old)


def refresh(snapshot: Snapshot) -> None:
    """Mend the file after a move, an upgrade or a kill, if that can be done without waiting."""
    if snapshot.number and not is_fresh(snapshot) and os.access(snapshot.root, os.W_OK):
        with suppress(OSError, TunehouseError), writer_lock(snapshot.root, on_wait=None):
            if not is_fresh(newest := current(snapshot.root)):
                write(newest)
