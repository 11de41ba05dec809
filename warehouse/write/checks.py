"""Whether a snapshot's rows pass the checks of `queries/checks/`."""

from collections.abc import Collection

from warehouse.engine.session import Session
from warehouse.sqlfiles.definitions import definitions, stored_inputs
from warehouse.store.snapshot import Snapshot


def failed_checks(snapshot: Snapshot, changed: Collection[str] | None = None) -> list[str]:
    """A line for each check that selects rows; with `changed`, of the checks that read one of those tables."""
    failures = []
    with Session(snapshot) as session:
        for name, check in definitions("checks").items():
            if changed is None or not set(changed).isdisjoint(stored_inputs(check)):
                rows = session.select_shipped(
                    f"SELECT *, count(*) OVER () FROM ({check.sql}\n) LIMIT 1", {}
                ).fetchall()
                failures += [
                    f"{name}: {check.description} {n:,} found, such as {first}" for *first, n in rows
                ]
    return failures
