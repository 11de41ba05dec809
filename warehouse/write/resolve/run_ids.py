"""Keep the ids and exclusions of runs that are derived from several files, when those are read or joined anew."""

from collections import defaultdict
from collections.abc import Container

import polars as pl

from ingest.records import conform
from ingest.schema import RUN_TABLES, TABLES
from warehouse.engine.session import Session
from warehouse.store.draft import Draft
from warehouse.store.snapshot import Snapshot
from warehouse.text.counting import counted
from warehouse.write.resolve.derived import derive

_DERIVED_RUNS = [name for name in RUN_TABLES if TABLES[name].kind == "derived"]
LAPSED = "SELECT run_id FROM stored.exclusions WHERE run_id NOT IN (SELECT run_id FROM _runs) ORDER BY run_id"


def derive_keeping_ids(
    draft: Draft, before: Snapshot, is_remade: bool, exchanged: Container[str] = ()
) -> None:
    """`is_remade` says that files were read again, or that the SQL changed. Else a run's id goes only by merging.

    The `exchanged` files have other content than before, so their new runs are no heirs of their old ones.
    """
    derive(draft)
    if not (is_remade or draft.parts("exclusions")) or not any(map(before.parts, _DERIVED_RUNS)):
        return
    earlier_runs = {path: runs for path, runs in _runs_by_file(before).items() if path not in exchanged}
    kept, successors = _successors(earlier_runs, _runs_by_file(draft.snapshot()))
    if kept:
        earlier = draft.read("kept_ids")
        # A run that kept an id before may have been made under another.
        made = dict(earlier["run_id", "made_id"].iter_rows())
        rows = pl.DataFrame(
            [(made.get(new, new), old) for new, old in kept.items()], earlier.schema, orient="row"
        )
        is_stale = pl.col("made_id").is_in(rows["made_id"].implode()) | pl.col("run_id").is_in(
            list(kept.values())
        )
        draft.rewrite("kept_ids", draft.parts("kept_ids"), pl.concat([earlier.filter(~is_stale), rows]))
        derive(draft)
    pairs = [(old, kept.get(new, new)) for old, new in successors if kept.get(new) != old]
    copy_exclusions(
        draft, pl.DataFrame(pairs, {"old": pl.String, "new": pl.String}, orient="row"), moves=True
    )


def _runs_by_file(snapshot: Snapshot) -> dict[str, list[str]]:
    """The derived runs that each file is evidence of, in the order of its versions and lines."""
    leading = " UNION ALL ".join(
        f"SELECT run_id, source_id, source_line FROM stored.{name}" for name in _DERIVED_RUNS
    )
    sql = f"""
        SELECT path, list(run_id ORDER BY version, source_line, run_id)
        FROM (
            SELECT path, run_id, min(version) AS version, min(source_line) AS source_line
            FROM (
                {leading} UNION ALL
                SELECT run_id, source_id, source_line
                FROM stored.log_members JOIN stored.trainer_logs ON log_key = row_key
                WHERE is_evidence IS NOT false
            )
            JOIN stored.sources USING (source_id)
            GROUP BY ALL
        )
        GROUP BY path ORDER BY path
    """
    with Session(snapshot) as session:
        return dict(session.select(sql).fetchall())


def _successors(
    before: dict[str, list[str]], after: dict[str, list[str]]
) -> tuple[dict[str, str], set[tuple[str, str]]]:
    """The old id that each new one gives way to, and each run that is gone with the runs that its files now make."""
    old_ids, new_ids = ({run for runs in each.values() for run in runs} for each in (before, after))
    kept: dict[str, str] = {}
    heirs: dict[str, set[str]] = defaultdict(set)
    taken: set[str] = set()
    for path, runs in before.items():
        now = after.get(path, [])
        gone, come = [run for run in runs if run not in new_ids], [run for run in now if run not in old_ids]
        if len(gone) == len(come) or len(come) == 1:
            for old, new in zip(gone, come, strict=False):
                if new not in kept and old not in taken:
                    kept[new] = old
                    taken.add(old)
        if len(gone) != len(come) or len(come) == 1:
            for old in gone:
                heirs[old].update(come or (now if len(now) == 1 else []))
    return kept, {(old, new) for old, news in heirs.items() for new in news}


def copy_exclusions(draft: Draft, pairs: pl.DataFrame, moves: bool = False) -> None:
    """Exclude each run `new` whose run `old` is excluded. With `moves`, the old exclusion goes."""
    if not draft.parts("exclusions"):
        return
    stored = draft.read("exclusions")
    copies = stored.join(pairs, left_on="run_id", right_on="old")
    if copies.height:
        stored = stored.join(copies, on="run_id", how="anti") if moves else stored
        added = conform(copies.with_columns(run_id="new").drop("new"), "exclusions")
        rows = pl.concat([stored, added]).unique("run_id", keep="first", maintain_order=True)
        draft.rewrite("exclusions", draft.parts("exclusions"), rows)


def exclusion_notes(before: Snapshot, after: Snapshot) -> list[str]:
    """A note if an exclusion no longer matches a run."""
    if not after.parts("exclusions"):
        return []
    with Session(before) as then, Session(after) as now:
        lapsed = sorted({*now.select(LAPSED).fetchall()} - {*then.select(LAPSED).fetchall()})
    if not lapsed:
        return []
    return [
        f"No longer in the warehouse: {counted(len(lapsed), 'excluded run')}, such as {lapsed[0][0]}. "
        "A row that took the place of one counts in every answer, unless you exclude it."
    ]
