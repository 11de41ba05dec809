"""`rollback`: go back to an earlier snapshot."""

from pathlib import Path

from ingest.errors import TunehouseError
from warehouse.store.damage import damage
from warehouse.store.snapshot import Snapshot, as_of
from warehouse.write.transaction import Notify, commit, drafting, require_written, writing


def rollback(root: Path, to: int | str | None, notify: Notify) -> int:
    """Publish an earlier state as a new snapshot, so that a rollback can itself be undone."""
    require_written(root)
    with writing(root, notify) as base:
        to = base.number - 1 if to is None else to
        earlier = Snapshot(root) if str(to) == "0" else as_of(root, to)
        for part in (part for parts in earlier.tables.values() for part in parts):
            if fault := damage(earlier, part):
                raise TunehouseError(f"Cannot go back to snapshot {earlier.number}: {part.path} {fault}.")
        with drafting(base, start=earlier) as draft:
            commit(draft, f"rollback to {earlier.number}", notify)
        return earlier.number
