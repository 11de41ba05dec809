"""Record the slow-downs that somebody accepted, or take that back."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import polars as pl

from ingest.errors import TunehouseError, UsageError
from ingest.records import conform
from ingest.vocabulary.redaction import redacted
from warehouse.store.draft import now
from warehouse.text.counting import counted
from warehouse.write.transaction import Notify, commit, drafting, require_written, writing


def accept(root: Path, slowdowns: Sequence[Mapping[str, Any]], reason: str, notify: Notify) -> None:
    """Each of `slowdowns` has columns of `acceptances`."""
    if not reason.strip():
        raise UsageError("Give a reason for accepting the slow-down.")
    given = {"reason": redacted(reason), "accepted_at": now()}
    rows = [{name: _stored(value) for name, value in slowdown.items()} | given for slowdown in slowdowns]
    require_written(root)
    with writing(root, notify) as base, drafting(base) as draft:
        draft.add("acceptances", conform(pl.DataFrame(rows, infer_schema_length=None), "acceptances"))
        commit(draft, f"accept {counted(len({row['series_id'] for row in rows}), 'slow-down')}", notify)


def reopen(root: Path, names: Sequence[str], notify: Notify) -> int:
    """Take back the acceptances of these ids or models, or `all`. Returns the number of configurations."""
    if not names:
        raise UsageError("Name an accepted slow-down by its id or its model; or give all.")
    require_written(root)
    with writing(root, notify) as base, drafting(base) as draft:
        rows = draft.read("acceptances")
        known = {*rows["series_id"], *rows["model"], *(["all"] if rows.height else [])}
        if unknown := set(names) - known:
            raise TunehouseError(f'No accepted slow-down matches "{min(unknown)}". Nothing was changed.')
        is_named = pl.any_horizontal(pl.col("series_id", "model").is_in(list(names))) | pl.lit("all" in names)
        count = rows.filter(is_named)["series_id"].n_unique()
        draft.rewrite("acceptances", draft.parts("acceptances"), rows.remove(is_named))
        commit(draft, f"reopen {counted(count, 'slow-down')}", notify)
    return count


def _stored(value: Any) -> Any:
    return datetime.combine(value, time()) if type(value) is date else value
