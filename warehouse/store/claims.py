"""Which source holds which row. A row has a claim for each path that brought it, and the first is the one shown.

A change to stored rows is a change to the frame of claims, which `settle` then writes back to the files.
"""

from collections import Counter
from collections.abc import Collection, Iterator

import polars as pl

from ingest.records import polars_schema
from ingest.schema import TABLES
from warehouse.store.draft import Draft
from warehouse.store.rows import by_source
from warehouse.store.snapshot import StoredFile, aside_of, held

KEYED = [name for name, table in TABLES.items() if table.kind == "keyed"]
PLACE = ["file", "position"]
_SOURCE = pl.col("source_id")


def _files(draft: Draft, table: str) -> list[tuple[str, StoredFile]]:
    return [(name, part) for name in (table, held(table), aside_of(table)) for part in draft.parts(name)]


def _labels(table: str) -> list[str]:
    """The columns that a claim may change."""
    return ["row_key", "source_id", *filter(None, [TABLES[table].id_column])]


def claims(draft: Draft, table: str) -> pl.DataFrame:
    """Each stored row's labels, `source_line`, `PLACE` and `is_shown`. The shown come first."""
    columns = [*_labels(table), "source_line"]
    frames = [pl.DataFrame(schema=polars_schema(table))[columns]]
    frames += [draft.read(name, columns, [part]) for name, part in _files(draft, table)]
    return pl.concat(
        frame.with_columns(
            file=pl.lit(number, pl.Int32),
            position=pl.int_range(pl.len(), dtype=pl.UInt32),
            is_shown=pl.lit(number < len(draft.parts(table))),
        )
        for number, frame in enumerate(frames, -1)
    )


def rows_of(draft: Draft, table: str, chosen: pl.DataFrame) -> pl.DataFrame:
    """The whole rows of some claims, each with its `PLACE`."""
    files = _files(draft, table)
    frames = [pl.DataFrame(schema=polars_schema(table)).hstack(chosen[PLACE].clear())]
    for (number,), own in chosen.group_by("file", maintain_order=True):
        name, part = files[number]
        frames.append(draft.read(name, parts=[part])[own["position"]].hstack(own[PLACE]))
    return pl.concat(frames)


def settle(draft: Draft, table: str, before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """Make the files hold just the claims `after`, and return those. Of equal keys, the first is shown."""
    after = after.with_columns(is_shown=pl.col("row_key").is_first_distinct())
    compared = [*PLACE, *_labels(table), "is_shown"]
    changed = set(before.join(after, on=compared, how="anti")["file"])
    kept = after.partition_by("file", as_dict=True)
    for number, (name, part) in enumerate(_files(draft, table)):
        if number in changed or name == aside_of(table):
            draft.rewrite(name, [part], pl.DataFrame())
            if (own := kept.get((number,))) is not None:
                own = own.sort("position")
                rows = draft.read(name, parts=[part])[own["position"]].with_columns(own[_labels(table)])
                draft.add(table, rows.filter(own["is_shown"]))
                draft.add(held(table), rows.filter(~own["is_shown"]))
    return after


def with_shown_ids(table: str, every: pl.DataFrame) -> pl.DataFrame:
    """A copy that takes a row's place goes by that row's id."""
    name = TABLES[table].id_column
    return every.with_columns(pl.col(name).first().over("row_key")) if name else every


def remove_sources(draft: Draft, source_ids: Collection[str]) -> tuple[Counter[str], int]:
    """Take sources out. Returns the rows gone, by table, and the rows kept for another source."""
    theirs = _SOURCE.is_in(list(source_ids))
    gone: Counter[str] = Counter()
    kept = 0
    for table, before in _claims_by_table(draft):
        if before.select(theirs.any()).item():
            after = settle(draft, table, before, with_shown_ids(table, before).filter(~theirs))
            gone[table] = int(before["is_shown"].sum()) - int(after["is_shown"].sum())
            kept += before.filter(theirs, "is_shown").height - gone[table]
    for table in ("rejects", "sources"):
        drop_rows(draft, table, source_ids)
    recount(draft)
    return +gone, kept


def drop_rows(draft: Draft, table: str, source_ids: Collection[str]) -> None:
    """Take some sources' rows out of a table that has no keys."""
    theirs = _SOURCE.is_in(list(source_ids))
    for part in list(draft.parts(table)):
        if draft.read(table, ["source_id"], [part]).select(theirs.any()).item():
            draft.rewrite(table, [part], draft.read(table, parts=[part]).filter(~theirs))


def restore_copies(draft: Draft) -> None:
    """After files were lost: keep every row whose source is still listed, and show held copies of lost ones."""
    listed = draft.read("sources", ["source_id"]).to_series()
    for table, before in _claims_by_table(draft):
        settle(draft, table, before, before.filter(_SOURCE.is_in(listed.implode())))
    drop_rows(draft, "rejects", set(draft.read("rejects", ["source_id"]).to_series()) - set(listed))
    recount(draft)


def _claims_by_table(draft: Draft) -> Iterator[tuple[str, pl.DataFrame]]:
    return ((table, claims(draft, table)) for table in KEYED if _files(draft, table))


def recount(draft: Draft) -> None:
    """Make `sources` agree with the rows that are stored. What a file had and is not shown is a duplicate."""

    def rows_in(*tables: str) -> pl.Expr:
        counts = sum((by_source(draft.read(each, ["source_id"])) for each in tables), Counter[str]())
        return _SOURCE.replace_strict(dict(counts), default=0, return_dtype=pl.Int64)

    stored = pl.col("rows_loaded") + pl.col("rows_rejected")
    sources = (
        draft.read("sources")
        .with_columns(rows_loaded=rows_in(*filter(draft.parts, KEYED)), rows_rejected=rows_in("rejects"))
        .with_columns(rows_read=pl.max_horizontal("rows_read", stored))
        .with_columns(rows_duplicate=pl.col("rows_read") - stored)
    )
    draft.rewrite("sources", draft.parts("sources"), sources)
