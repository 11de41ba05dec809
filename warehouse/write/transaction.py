"""One write to the warehouse, from the lock to the switch: it happens whole or not at all."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.errors import TunehouseError
from warehouse.store import disk
from warehouse.store.lock import writer_lock
from warehouse.store.snapshot import MANIFEST, Snapshot, current
from warehouse.store.upgrades import is_outdated

if TYPE_CHECKING:
    from warehouse.store.draft import Draft

Notify = Callable[[str], None]


def require_written(root: Path) -> None:
    """Before the lock, which would make a folder of a misspelt path."""
    if not os.path.exists(root / MANIFEST) and not current(root).number:
        raise TunehouseError(f"There is nothing to change: the warehouse at {root} has never been written.")


@contextmanager
def writing(root: Path, notify: Notify) -> Iterator[Snapshot]:
    """Hold the writer's lock, and give the snapshot to build on."""
    try:
        # Before the lock, so that a warehouse of a newer format is left untouched.
        current(root)
        with writer_lock(root, notify):
            yield current(root)
    except OSError as error:
        raise TunehouseError(
            f"Cannot write to the warehouse at {root}: {error.strerror or error}. Nothing was changed."
        ) from error


@contextmanager
def drafting(base: Snapshot, scratch: Path | None = None, start: Snapshot | None = None) -> Iterator["Draft"]:
    """A draft of the current format, which is deleted unless it was published. `start` is as for `Draft`."""
    from warehouse.store.draft import Draft
    from warehouse.write.migrate import migrate

    draft = Draft(base, scratch, start)
    try:
        migrate(draft)
        yield draft
    finally:
        # What stays is deleted by the next writer.
        with suppress(OSError, TunehouseError):
            if scratch or current(base.root).number == base.number:
                draft.discard()


def follow_upgrade(draft: "Draft", notify: Notify) -> None:
    """Make the derived tables again if other code made them, and say which runs that changed."""
    from warehouse.write.resolve.changes import changes_between
    from warehouse.write.resolve.derived import derive
    from warehouse.write.resolve.respelling import respell

    before = draft.snapshot()
    if is_outdated(before):
        respell(draft)
        derive(draft)
        if lines := changes_between(before, draft.snapshot()):
            notify(
                "\n".join(
                    [
                        "This release names some stored runs differently, or works them out differently.",
                        *lines,
                    ]
                )
            )


def commit(draft: "Draft", action: str, notify: Notify) -> Snapshot:
    from warehouse.engine import kept, shell_file
    from warehouse.store.cleanup import clean_up
    from warehouse.write.checks import failed_checks
    from warehouse.write.migrate.secrets import clean_earlier_snapshots
    from warehouse.write.resolve.derived import derive

    follow_upgrade(draft, notify)
    derive(draft)
    changed = [name for name, parts in draft.tables.items() if parts != draft.base.parts(name)]
    if failures := failed_checks(draft.snapshot(), changed):
        raise TunehouseError("\n".join(["The result failed its checks, so nothing was changed.", *failures]))
    snapshot = draft.publish(action)
    try:
        disk.sync(snapshot.root)
        kept.clear(snapshot.root)
        clean_earlier_snapshots(snapshot.root)
        shell_file.write(snapshot)
        clean_up(snapshot.root)
    except (OSError, TunehouseError) as error:
        notify(
            f"The change is stored, but tidying up after it failed: {error}. The next command tries again."
        )
    return snapshot
