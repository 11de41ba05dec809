"""Carry ids and exclusions from one snapshot to the next.

A row of a table has its id in it. For a run that is joined from files, the table `run_ids` says which readings it had.
"""

import polars as pl

from warehouse.engine.session import Session
from warehouse.store.claims import drop_rows
from warehouse.store.draft import Draft
from warehouse.store.snapshot import Snapshot
from warehouse.text.counting import counted

LAPSED = "SELECT run_id FROM stored.exclusions WHERE run_id NOT IN (SELECT run_id FROM _runs) ORDER BY run_id"


def remember_runs(draft: Draft, members: pl.DataFrame, keys: pl.Series) -> None:
    """Note the runs that are about to be joined again as they are, for that joining to build on."""
    drop_rows(draft, "run_ids", pl.col("log_key").is_in(keys.implode()))
    is_latest = pl.col("is_latest") | pl.col("is_superseded").fill_null(False)
    draft.add("run_ids", members.select("run_id", "log_key", is_latest))


def follow_merges(draft: Draft) -> None:
    """A run that has become part of another passes its exclusion on."""
    if draft.parts("exclusions") and draft.parts("log_members"):
        members = draft.read("log_members", ["run_id", "log_key", "is_evidence"])
        earlier = draft.read("run_ids").join(members.filter("is_evidence"), on="log_key", how="semi")
        rows = draft.read("log_rows", ["run_id", "log_key"])
        merged = pl.concat([earlier[rows.columns], rows]).join(members, on="run_id", how="anti")
        pass_on_exclusions(draft, merged, "log_members", "log_key")


def follow_keys(draft: Draft, keys: pl.DataFrame) -> None:
    """Readings that were read again stay in their runs. `keys` has the old key and the new of each."""
    if (changed := keys.filter(pl.col("row_key_old") != pl.col("row_key"))).height:
        members = draft.read("log_members").join(changed, left_on="log_key", right_on="row_key_old")
        draft.add("log_members", members.with_columns(log_key="row_key").drop("row_key"))


def pass_on_exclusions(draft: Draft, earlier: pl.DataFrame, table: str, key: str) -> None:
    """`earlier` has ids, and a `key` that each had. Exclude the run of `table` that now has an excluded id's key."""
    if not draft.parts("exclusions"):
        return
    stored, now = draft.read("exclusions"), draft.read(table, ["run_id", key])
    heirs = stored.join(earlier, on="run_id").join(now, on=key, suffix="_heir")
    is_there = pl.col("run_id").is_in(now["run_id"].implode())
    rows = pl.concat(
        [
            stored.filter(is_there | ~pl.col("run_id").is_in(heirs["run_id"].implode())),
            heirs.with_columns(run_id="run_id_heir")[stored.columns],
        ]
    ).unique("run_id", keep="first", maintain_order=True)
    if not rows.equals(stored):
        draft.rewrite("exclusions", draft.parts("exclusions"), rows)


def exclusion_notes(before: Snapshot, after: Snapshot) -> list[str]:
    """A note if an exclusion no longer matches a run."""
    lapsed = _lapsed(after)
    if not (lapsed := lapsed and sorted(set(lapsed) - set(_lapsed(before)))):
        return []
    return [
        f"No longer in the warehouse: {counted(len(lapsed), 'excluded run')}, such as {lapsed[0]}. "
        "A row that took the place of one counts in every answer, unless you exclude it."
    ]


def _lapsed(snapshot: Snapshot) -> list[str]:
    if not snapshot.parts("exclusions"):
        return []
    with Session(snapshot) as session:
        return [run_id for (run_id,) in session.select_shipped(LAPSED, {}).fetchall()]
