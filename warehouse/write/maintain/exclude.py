"""`exclude` and `include`: which runs the answers leave out."""

from pathlib import Path

import polars as pl

from ingest.errors import TunehouseError, UsageError
from ingest.records import conform
from ingest.vocabulary.redaction import redacted
from warehouse.engine.session import Session
from warehouse.store.draft import now
from warehouse.text.counting import counted
from warehouse.write.transaction import Notify, commit, drafting, require_written, writing


def exclude(root: Path, run_ids: list[str], reason: str | None, notify: Notify) -> None:
    """Leave runs out of every answer; with no reason, count them again."""
    if reason is not None and not reason.strip():
        raise UsageError("Give a reason for the exclusion.")
    if not run_ids:
        raise UsageError("Give at least one run_id.")
    run_ids = sorted(set(run_ids))
    require_written(root)
    with writing(root, notify) as base, drafting(base) as draft:
        with Session(base) as session:
            view = "exclusions" if reason is None else "runs"
            found = session.select(f"SELECT run_id FROM {view} WHERE list_contains(?, run_id)", [run_ids])
            unknown = set(run_ids) - {run_id for (run_id,) in found.fetchall()}
        if unknown:
            raise TunehouseError(f'There is no run_id "{min(unknown)}" in {view}. Nothing was changed.')
        rows = draft.read("exclusions").filter(~pl.col("run_id").is_in(run_ids))
        if reason is not None:
            new = pl.DataFrame({"run_id": run_ids, "reason": redacted(reason), "excluded_at": now()})
            rows = pl.concat([rows, conform(new, "exclusions")])
        draft.rewrite("exclusions", draft.parts("exclusions"), rows)
        commit(draft, f"{'include' if reason is None else 'exclude'} {counted(len(run_ids), 'run')}", notify)
