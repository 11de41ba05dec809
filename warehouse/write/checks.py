"""Whether a snapshot's rows pass the checks of `queries/checks/`."""

from collections.abc import Collection

from warehouse.engine.session import Session
from warehouse.sqlfiles.definitions import definitions, stored_inputs
from warehouse.store.snapshot import Snapshot


def failed_checks(snapshot: Snapshot, changed: Collection[str] | None = None) -> list[str]:
    """A line for each check that selects rows; with `changed`, of the checks that read one of those tables."""
    checks = [
        check
        for check in definitions("checks").values()
        if changed is None or not set(changed).isdisjoint(stored_inputs(check))
    ]
    if not checks:
        return []
    with Session(snapshot) as session:
        return [
            f"{check.name}: {check.description} {count:,} found, such as {first}"
            for check in checks
            for *first, count in session.select_shipped(
                f"SELECT *, count(*) OVER () FROM ({check.sql}\n) LIMIT 1", {}
            ).fetchall()
        ]
