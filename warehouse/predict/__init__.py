"""Fit the coefficients that predictions use, as part of a write. See docs/predicting.md."""

import hashlib
import os

import polars as pl

from ingest.errors import TunehouseError
from ingest.records import conform
from ingest.schema import RUN_TABLES, fits
from ingest.vocabulary.facts import facts
from warehouse.sqlfiles.definitions import Definition, stored_inputs
from warehouse.store.draft import Draft
from warehouse.store.snapshot import Snapshot
from warehouse.store.upgrades import deriving_code

# Past this many runs an ingest leaves the fit as it is, because combining the runs would take seconds.
LARGE = 150_000
_NAME = "fit"
_WAITING = "waiting:"
# They change often, and no fit depends on them.
_IGNORED = ("sources", "prices")
_SAMPLE = Definition("fit_sample", "{{ fit_sample }}")
_EFFECTS = Definition("effects", "WITH {{ prediction_effects }} SELECT * FROM reaches ORDER BY ALL")


def _n_runs(snapshot: Snapshot) -> int:
    return sum(snapshot.rows(table) for table in RUN_TABLES)


def _fingerprint(snapshot: Snapshot) -> str | None:
    if not _n_runs(snapshot):
        return None
    tables = [table for table in stored_inputs(_SAMPLE) if table not in _IGNORED]
    files = [part.sha256 for table in tables for part in snapshot.parts(table)]
    return hashlib.sha256(repr([deriving_code(), files]).encode()).hexdigest()[:16]


def is_due(snapshot: Snapshot, may_wait: bool = True) -> bool:
    """Whether `refit` has work."""
    wanted, made = _fingerprint(snapshot), snapshot.derivations.get(_NAME)
    return made != wanted and not (may_wait and made == f"{_WAITING}{wanted}")


def _may_teach(draft: Draft) -> bool:
    """False if surely no run names a GPU and a model of known size. It spares binding the views."""
    model = pl.col("model")
    is_sized = model.is_in([row["name"] for row in facts("models")]) | model.str.contains("(?i)[0-9][bg]")
    return any(
        not draft.read(table, ["model", "gpu_model"], [part])
        .drop_nulls()
        .filter(is_sized | bool(draft.parts("models")))
        .is_empty()
        for table in RUN_TABLES
        for part in draft.parts(table)
    )


def _learnt(draft: Draft, may_wait: bool) -> dict[str, pl.DataFrame] | None:
    """The rows of every fitted table; None if the fit is put off."""
    snapshot, empty = draft.snapshot(), {table.name: pl.DataFrame() for table in fits.TABLES}
    if may_wait and _n_runs(snapshot) > LARGE:
        return None
    if not _may_teach(draft):
        return empty
    from warehouse.predict.learning import learn

    try:
        return empty | learn(snapshot, _SAMPLE.sql, _EFFECTS.sql)
    except (TunehouseError, ArithmeticError, ValueError):
        # Runs that defeat the fit must still be stored. Answers then point to `refit`, which shows the error.
        if may_wait and not os.environ.get("TUNEHOUSE_DEBUG"):
            return None
        raise


def refit(draft: Draft, may_wait: bool = True) -> None:
    """Fit again if the runs or the code changed. With `may_wait`, a large warehouse only marks its fit as old."""
    if not is_due(draft.snapshot(), may_wait):
        return
    fingerprint, tables = _fingerprint(draft.snapshot()), _learnt(draft, may_wait)
    if tables is None:
        is_nominal = draft.read(fits.STATUS.name)["is_nominal"].any()
        tables = {fits.STATUS.name: pl.DataFrame({"is_stale": True, "is_nominal": is_nominal})}
        fingerprint = f"{_WAITING}{fingerprint}"
    for name, rows in tables.items():
        draft.rewrite(name, draft.parts(name), conform(rows, name) if rows.height else rows)
    draft.derivations.pop(_NAME, None)
    if fingerprint:
        draft.derivations[_NAME] = fingerprint
