"""Which row of a file's new reading stands for which stored row.

The stored rows may be of a release whose readers are gone, so the rows themselves must tell. The surest rule is
first, and each sees only the rows that the rules before it left. `rereading.py` describes the columns.
"""

from collections.abc import Sequence

import polars as pl

from ingest.normalise.rows.keys import unscoped
from ingest.schema import TABLES
from warehouse.store.claims import Claims

_CONTAINED, _KEY, _RAN = pl.col("is_contained"), pl.col("row_key"), pl.col("is_valid")
_CONFIGURATION = [column.name for column in TABLES["runs"].own_columns if column.role == "config"]


class Pairs:
    """`found` has `place` and `place_old`. `old` and `new` have the rows that are left."""

    def __init__(self, claims: Claims, old: pl.DataFrame, new: pl.DataFrame) -> None:
        self.claims, self.old, self.new = claims, old, new
        self.found = new.clear().select("place", place_old="place")

    def match(self, old: pl.DataFrame, new: pl.DataFrame, on: Sequence[str]) -> None:
        """Pair rows of one file that are equal in these columns. Where several are, they pair in order."""
        keys = ["reading", *on]
        old = old.sort("is_contained", "version", "source_line", descending=[True, True, False])
        left, right = (rows.select("place", *keys, nth=_nth(rows, keys)) for rows in (new, old))
        found = left.join(right, on=[*keys, "nth"], nulls_equal=True, suffix="_old")["place", "place_old"]
        self.found = pl.concat([self.found, found])
        self.new = self.new.filter(~pl.col("place").is_in(found["place"].implode()))
        self.old = self.old.filter(~pl.col("place").is_in(found["place_old"].implode()))

    def match_values(self, old: pl.DataFrame, new: pl.DataFrame, *roles: str, but: str = "") -> None:
        """By the labels and the columns of these roles that both readings fill. A row needs one of the first role."""
        if old.height and new.height:
            columns = TABLES[self.claims.table].columns
            names = [name for name in columns if columns[name].role in (*roles, "label") and name != but]
            old, new = (self.claims.with_columns(rows, names) for rows in (old, new))
            filled = [name for name in names if old[name].count() and new[name].count()]
            has_one = (pl.col(name).is_not_null() for name in filled if columns[name].role == roles[0])
            self.match(old, new.filter(pl.any_horizontal(False, *has_one)), filled)


def _nth(rows: pl.DataFrame, keys: list[str]) -> pl.Expr:
    """Numbering within groups is slow, and mostly needless."""
    is_unique = rows.select(pl.struct(keys).is_first_distinct().all()).item()
    return pl.lit(0, pl.Int64) if is_unique else pl.int_range(pl.len()).over(keys)


def same_recurrence(pairs: Pairs) -> None:
    """A run that was told from an equal one by its night has a key of that night. See `recurrences`."""
    old = pairs.old.filter(_CONTAINED).with_columns(row_key=unscoped(_KEY, pl.col("source_id")))
    if (old := old.filter(_KEY.is_in(pairs.new["row_key"].implode()))).height:
        pairs.match(old, pairs.new, ["source_line", "row_key"])


def same_key(pairs: Pairs) -> None:
    pairs.match(pairs.old, pairs.new, ["row_key"])


def same_text(pairs: Pairs) -> None:
    pairs.match(pairs.old.filter("is_read_anew", pl.col("text_key").is_not_null()), pairs.new, ["text_key"])


def same_values(pairs: Pairs) -> None:
    """A row has no text in Parquet or before format 3. Options that add a setting make it no other row."""
    for (adds_facts,), old in pairs.old.filter("is_read_anew").group_by("adds_facts"):
        pairs.match_values(old, pairs.new, "config", "measure", but="settings" if adds_facts else "")


def same_line(pairs: Pairs) -> None:
    """A mended reader may have moved the lines, so this comes after equal values."""
    pairs.match(pairs.old.filter(_CONTAINED), pairs.new, ["source_line"])


def same_figures(pairs: Pairs) -> None:
    """The user has corrected a row's configuration, or the file surely repeats rows that it has had."""
    is_open = pl.col("is_replaced") | (pl.col("has_repeats") & pl.col("text_key").is_null())
    pairs.match_values(pairs.old.filter(is_open), pairs.new.filter("is_first"), "measure")


def same_configuration(pairs: Pairs) -> None:
    """Likewise, where the figures are now read differently."""
    old = pairs.old.filter("has_repeats", pl.col("text_key").is_null())
    pairs.match_values(old, pairs.new.filter("is_first"), "config")


def same_beginning(pairs: Pairs) -> None:
    """A run of a log begins as it began before the log grew. If the readers changed, its place among its kind tells."""
    for on in (["log_form", "first_chain"], ["log_form", "source_line"], ["log_form"]):
        old, new = (pairs.claims.with_columns(rows, on) for rows in (pairs.old.filter(_CONTAINED), pairs.new))
        pairs.match(old, new, on)


_TABLE_RULES = (
    same_recurrence,
    same_key,
    same_text,
    same_values,
    same_line,
    same_figures,
    same_configuration,
)


def same_rows(claims: Claims, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    others = (same_key, same_beginning) if claims.table == "trainer_logs" else (same_key,)
    is_first = pl.struct("reading", "row_key").is_first_distinct()
    pairs = Pairs(claims, old, new.with_columns(is_first=is_first))
    for rule in _TABLE_RULES if TABLES[claims.table].required else others:
        if pairs.old.height and pairs.new.height:
            rule(pairs)
    return pairs.found


def recurrences(claims: Claims, old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """The places of undated runs that repeat a stored row after the opposite outcome. Each is a new run."""
    unseen = new.filter("is_new_content", pl.col("is_contained_old").ne_missing(True))
    again = unseen.join(old, on=["reading", "row_key"], how="semi")["place"]
    if again.is_empty():
        return again
    keys = ["reading", *_CONFIGURATION]
    old, new = (
        claims.with_columns(rows, ["is_valid", "measured_at", *_CONFIGURATION]) for rows in (old, new)
    )
    last = old.sort("first_version", "source_line").group_by(keys).agg(last_ran=_RAN.last())
    return (
        new.filter(pl.col("measured_at").is_null())
        .group_by(keys)
        .agg(pl.col("place", "place_old", "is_valid").last(), has_both=_RAN.n_unique() > 1)
        # A file that still holds the other outcome has this one anew only if it has it once more.
        .filter(pl.col("place").is_in(again.implode()), ~pl.col("has_both") | pl.col("place_old").is_null())
        .join(last, on=keys, nulls_equal=True)
        .filter(pl.col("last_ran") != _RAN)["place"]
    )
