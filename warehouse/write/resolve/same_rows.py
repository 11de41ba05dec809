"""Which row of a file's new reading stands for which stored row.

The stored rows may be of a release whose readers are gone, so the rows themselves must tell. The surest
evidence is used first, and each rule sees only the rows that the rules before it left.
"""

import json
from collections.abc import Sequence

import polars as pl

from ingest.normalise.cells.canonical_names import with_canonical_names
from ingest.normalise.rows.keys import scoped
from ingest.normalise.rows.set_values import split_given
from ingest.schema import TABLES
from warehouse.store.claims import PLACE, rows_of
from warehouse.store.draft import Draft

OLD_PLACE = [f"{name}_old" for name in PLACE]
_CONTAINED = pl.col("is_contained")


class _Pairs:
    def __init__(self, old: pl.DataFrame, new: pl.DataFrame) -> None:
        self.old, self.new = old.sort("version", "source_line", descending=[True, False]), new
        self.found = [
            new[PLACE].clear().hstack(old[PLACE].clear().rename(dict(zip(PLACE, OLD_PLACE, strict=True))))
        ]

    def match(self, old: pl.DataFrame, new: pl.DataFrame, on: Sequence[str]) -> None:
        """Pair rows of one file that are equal in these columns. Where several are, they pair in order."""
        keys = ["reading", *on]
        old = self.old.select(*PLACE, "reading").join(old.drop("reading"), on=PLACE, maintain_order="left")
        new = self.new.select(*PLACE, "reading").join(new.drop("reading"), on=PLACE, maintain_order="left")
        if old.height and new.height:
            left, right = (each.select(*PLACE, *keys, nth=_nth(each, keys)) for each in (new, old))
            found = left.join(right, on=[*keys, "nth"], nulls_equal=True, suffix="_old")[[*PLACE, *OLD_PLACE]]
            self.found.append(found)
            self.new = self.new.join(found, on=PLACE, how="anti", maintain_order="left")
            self.old = self.old.join(
                found, left_on=PLACE, right_on=OLD_PLACE, how="anti", maintain_order="left"
            )


def _nth(rows: pl.DataFrame, keys: list[str]) -> pl.Expr:
    """Numbering within groups is slow, and mostly needless."""
    is_unique = rows.select(pl.struct(keys).is_first_distinct().all()).item()
    return pl.lit(0, pl.Int64) if is_unique else pl.int_range(pl.len()).over(keys)


def same_rows(draft: Draft, table: str, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """For claims of both readings, the places of those that belong together."""
    pairs = _Pairs(old, new)
    if table == "runs":
        # A run that was told from an equal one by its night has a key of that night. See `recurring`.
        nights = old.filter(_CONTAINED).select("reading", "source_line", night="source_id")
        as_told = new.join(nights, on=["reading", "source_line"]).with_columns(
            row_key=scoped(pl.col("row_key"), pl.col("night"))
        )
        pairs.match(old, as_told.join(old, on="row_key", how="semi").unique(PLACE), ["row_key"])
    pairs.match(old, new, ["row_key"])
    if TABLES[table].required and pairs.old.height and pairs.new.height:
        _match_by_values(draft, table, pairs, new.filter(pl.struct("reading", "row_key").is_first_distinct()))
    return pl.concat(pairs.found)


def _match_by_values(draft: Draft, table: str, pairs: _Pairs, firsts: pl.DataFrame) -> None:
    """`firsts` has the new rows that repeat no row above them."""
    about = [*PLACE, "reading", "listed_as", "is_contained", "is_replaced", "has_repeats"]
    old, new = (rows_of(draft, table, each).join(each[about], on=PLACE) for each in (pairs.old, pairs.new))
    old, unique = with_canonical_names(old, table), new.join(firsts, on=PLACE, how="semi")
    # A mended reader may have moved the lines, so equal values go before equal lines.
    options = dict(draft.read("sources", ["source_id", "options"]).iter_rows())
    then, now = (pl.col(name).replace_strict(options) for name in ("source_id", "reading"))
    for both, group in old.group_by(then.alias("then"), now.alias("now")):
        added = _newly_stated(table, *map(str, both))
        pairs.match(group, new, [name for name in _comparable(table, group, new) if name not in added])
    pairs.match(old.filter(_CONTAINED), new, ["source_line"])

    # In a file that is as it was, a line that brought neither a row nor a reject repeated an earlier version's.
    rejects = draft.read("rejects", ["source_id", "source_line"]).rename({"source_id": "listed_as"})
    repeats = unique.filter("has_repeats").join(rejects, on=rejects.columns, how="anti")
    roles = {name: TABLES[table].columns[name].role for name in _comparable(table, old, new)}
    if measures := [name for name, role in roles.items() if role == "measure"]:
        measured = pl.concat([repeats, unique.filter("is_replaced", ~pl.col("has_repeats"))]).filter(
            pl.any_horizontal(pl.col(measures).is_not_null())
        )
        pairs.match(old, measured, [name for name, role in roles.items() if role != "config"])
    pairs.match(old, repeats, [name for name, role in roles.items() if role != "measure"])


def _comparable(table: str, old: pl.DataFrame, new: pl.DataFrame) -> list[str]:
    """The columns that tell rows apart, and that both readings fill."""
    return [
        name
        for name, column in TABLES[table].columns.items()
        if column.role != "note" and all(each[name].null_count() < each.height for each in (old, new))
    ]


def _newly_stated(table: str, then: str, now: str) -> set[str]:
    """The columns that the options `now` add a fact to. Another value for a fact, such as a version, is another run."""
    given = [json.loads(each) for each in (then, now)]
    before, after = (each.get("set", {}) | each.get("override", {}) for each in given)
    columns, settings = split_given(
        table, {name: value for name, value in after.items() if name not in before}
    )
    return {*columns, *(["settings"] if settings else [])}
