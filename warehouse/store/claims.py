"""Which file holds which row. A row has a claim for each path that brought it.

The first claim on a key is shown. The others are held in files of their own, to be shown if the first is removed.
Every change to the rows of files is a change to the claims, and `Claims.settle` works out the rest.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate

import polars as pl

from ingest.normalise.rows.keys import hexadecimal, scoped
from ingest.records import polars_schema
from ingest.schema import TABLES
from warehouse.store.draft import Draft
from warehouse.store.snapshot import StoredFile, held

KEYED = [name for name, table in TABLES.items() if table.kind == "keyed"]
Piece = StoredFile | pl.DataFrame
_SOURCE, _KEY, _PLACE, _ID = pl.col("source_id"), pl.col("row_key"), pl.col("place"), pl.col("id")
# An edit stores the row at `place` with these values. `order` ranks it among equal rows, and `id` is one to inherit.
EDITS = pl.Schema(
    {
        **dict.fromkeys(("place", "order", "row_key"), pl.Int64()),
        **dict.fromkeys(("source_id", "reread_in", "id"), pl.String()),
    }
)


_NO_EDITS = EDITS.to_frame()


class Claims:
    """The claims of one table, numbered by `place`: the shown, then the held, then those that are arriving."""

    def __init__(self, draft: Draft, table: str, arriving: Sequence[Piece] = ()) -> None:
        self.draft, self.table = draft, table
        self._pieces = [*draft.parts(table), *draft.parts(held(table)), *arriving]
        self._names = [table] * len(draft.parts(table)) + [held(table)] * len(draft.parts(held(table)))
        sizes = (piece.rows if isinstance(piece, StoredFile) else piece.height for piece in self._pieces)
        self._starts = pl.Series(accumulate(sizes, initial=0))
        self._n_shown, self.n_stored = self._starts[len(draft.parts(table))], self._starts[len(self._names)]
        frames = [self._rows(number, ["row_key", "source_id"]) for number in range(len(self._pieces))]
        self.all = pl.concat([_NO_EDITS["row_key", "source_id"], *frames])
        self.all = self.all.with_columns(place=pl.int_range(pl.len()))
        self.stored, self.arriving = self.all[: self.n_stored], self.all[self.n_stored :]
        self.shown = self.all[: self._n_shown]

    def _rows(self, number: int, columns: list[str] | None = None) -> pl.DataFrame:
        if isinstance(piece := self._pieces[number], StoredFile):
            return self.draft.read(self.table, columns, [piece])
        return piece.select(columns or pl.all())

    def _piece_of(self, places: pl.Series) -> pl.Series:
        return self._starts.search_sorted(places, side="right") - 1

    def with_columns(self, claims: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
        """Some claims in the order of their places, with more columns of their rows."""
        claims, columns = claims.sort("place"), [name for name in columns if name not in claims.columns]
        frames = [polars_schema(self.table).to_frame()[columns]]
        numbers = self._piece_of(claims["place"])
        for number in numbers.unique(maintain_order=True):
            frames.append(
                self._rows(number, columns)[claims["place"].filter(numbers == number) - self._starts[number]]
            )
        return claims.hstack(pl.concat(frames))

    def settle(self, dropped: pl.Series, edits: pl.DataFrame = _NO_EDITS) -> pl.DataFrame:
        """Drop the claims at some places, add the edits, and store the rest, each key once for each path.

        Returns the claims that are newly shown.
        """
        keys = pl.concat([self.all["row_key"].gather(dropped), edits["row_key"]]).implode()
        stored = self.stored.filter(
            _KEY.is_in(keys) | _among(self.stored["row_key"], self.arriving["row_key"])
        )
        rows = pl.concat([stored, self.arriving]).filter(~_PLACE.is_in(dropped.implode()))
        if edits.height:
            order = pl.when(self.n_stored > _PLACE).then(_PLACE).otherwise(_PLACE + self.all.height)
            rows = pl.concat([rows.with_columns(order=order), edits], how="diagonal").sort("order")
        # Most keys are new, and to count them takes a quarter of the time.
        is_shown = _KEY.is_first_distinct() if rows["row_key"].n_unique() < rows.height else pl.lit(True)
        rows = as_edits(rows).with_columns(is_shown=is_shown)
        if not rows["is_shown"].all():
            path = _SOURCE.replace_strict(dict(self.draft.read("sources", ["source_id", "path"]).iter_rows()))
            equal = rows.with_row_index().filter(_KEY.is_in(_KEY.filter(~pl.col("is_shown")).implode()))
            repeats = equal.filter(~pl.struct("row_key", path).is_first_distinct())
            dropped = pl.concat([dropped, repeats["place"]])
            rows = rows.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(repeats["index"].implode()))
        is_edited = pl.col("reread_in").is_not_null()
        is_entering = pl.col("is_shown") & (is_edited | (self._n_shown <= _PLACE))
        if name := TABLES[self.table].id_column:
            rows = self._with_ids(rows, name, is_entering, dropped)
        was_held = _PLACE.is_between(self._n_shown, self.n_stored, closed="left")
        self._store(dropped, rows.filter(is_edited | _ID.is_not_null() | (pl.col("is_shown") == was_held)))
        return rows.filter(is_entering)

    def _with_ids(
        self, rows: pl.DataFrame, name: str, is_entering: pl.Expr, dropped: pl.Series
    ) -> pl.DataFrame:
        """A key that was shown keeps its id. Any other takes the one that it inherits, or its own, if that is free."""
        if not self._n_shown:
            return rows
        was = self.shown.with_columns(id=self.draft.read(self.table, [name]).to_series())
        used = was.filter(~_PLACE.is_in(dropped.implode()) | _among(was["row_key"], rows["row_key"]))
        new = rows.filter(is_entering).join(
            used["row_key", "id"], "row_key", "left", suffix="_kept", maintain_order="left"
        )
        own = hexadecimal(new["row_key"])
        ids = new["id"].fill_null(own).set(new["id_kept"].is_not_null(), None)
        is_taken = ids.is_in(used["id"].filter(_among(used["id"], ids)).implode()) | ~ids.is_first_distinct()
        other = hexadecimal(new.select(scoped(_KEY, _SOURCE)).to_series()) if is_taken.any() else own
        ids = new["id_kept"].fill_null(other.zip_with(is_taken.fill_null(False), ids))
        is_changed = (ids != own) | new["id_kept"].is_not_null() | new["reread_in"].is_not_null()
        return pl.concat(
            [rows.filter(~is_entering), new.with_columns(id=ids.set(~is_changed, None))[rows.columns]]
        )

    def _store(self, dropped: pl.Series, changed: pl.DataFrame) -> None:
        """Write anew only the files in which something changes."""
        touched, name = pl.concat([dropped, changed["place"]]), TABLES[self.table].id_column
        numbers, by_piece = set(self._piece_of(touched)), self._piece_of(changed["place"])
        for number, piece in enumerate(self._pieces):
            home = self._names[number] if number < len(self._names) else self.table
            if isinstance(piece, StoredFile) and number not in numbers:
                self.draft.parts(home).extend([piece] if number >= len(self._names) else [])
                continue
            rows, start, own = self._rows(number), self._starts[number], changed.filter(by_piece == number)
            moved = rows[own["place"] - start].with_columns(own["row_key", "source_id"])
            last = pl.coalesce(own["reread_in"], "reread_in")
            moved = moved.with_columns(reread_in=pl.when(last != _SOURCE).then(last))
            moved = moved.with_columns(pl.coalesce(own["id"], name).alias(name)) if name else moved
            if number in numbers:
                rows = rows.filter(~pl.int_range(start, start + rows.height).is_in(touched.implode()))
            self.draft.rewrite(home, [piece] if isinstance(piece, StoredFile) else [], rows.clear())
            for target, is_its in ((self.table, own["is_shown"]), (held(self.table), ~own["is_shown"])):
                self.draft.add(
                    target, pl.concat([rows if target == home else rows.clear(), moved.filter(is_its)])
                )


def as_edits(rows: pl.DataFrame) -> pl.DataFrame:
    """With NULL for the columns of `EDITS` that the rows lack."""
    return pl.concat([_NO_EDITS, rows], how="diagonal")


def _among(many: pl.Series, others: pl.Series) -> pl.Series:
    """`is_in`, which need not hash the others where there is nothing to look up."""
    return many.is_in(others.head(others.len() if many.len() else 0).implode())


def by_source(rows: pl.DataFrame) -> Counter[str]:
    runs = rows["source_id"].rle().struct.unnest()
    return Counter(dict(runs.group_by("value").agg(pl.col("len").sum()).iter_rows()))


def keep_sources(draft: Draft, source_ids: Collection[str]) -> tuple[Counter[str], int]:
    """Take out all other sources. Returns the rows gone, by table, and the rows that stay for a kept source."""
    is_other = ~_SOURCE.is_in(list(source_ids))
    gone, kept = Counter[str](), 0
    for table in KEYED:
        if draft.parts(table) or draft.parts(held(table)):
            claims = Claims(draft, table)
            # After damage, a held row may have lost the one that was shown.
            orphans = claims.all.filter(_KEY.is_first_distinct(), claims.shown.height <= _PLACE, ~is_other)
            edits = as_edits(orphans.with_columns(order=_PLACE))
            replaced = claims.settle(pl.concat([claims.all.filter(is_other), orphans])["place"], edits).height
            gone[table], kept = claims.shown.filter(is_other).height - replaced, kept + replaced
    for table in ("rejects", "sources"):
        drop_rows(draft, table, is_other)
    recount(draft)
    return +gone, kept


def drop_rows(draft: Draft, table: str, are_chosen: pl.Expr) -> None:
    """Take rows out of a table that has no keys."""
    for part in list(draft.parts(table)):
        if draft.read(table, list(set(are_chosen.meta.root_names())), [part]).select(are_chosen.any()).item():
            draft.rewrite(table, [part], draft.read(table, parts=[part]).filter(~are_chosen))


def recount(draft: Draft) -> None:
    """Make `sources` agree with the rows that are stored. What a file had and is not shown is a duplicate."""
    shown = sum(
        (by_source(draft.read(table, ["source_id"])) for table in filter(draft.parts, KEYED)), Counter[str]()
    )
    counts = {"rows_loaded": shown, "rows_rejected": by_source(draft.read("rejects", ["source_id"]))}
    columns = {
        name: _SOURCE.replace_strict(dict(n), default=0, return_dtype=pl.Int64) for name, n in counts.items()
    }
    stored = pl.col("rows_loaded") + pl.col("rows_rejected")
    for part in list(draft.parts("sources")):
        sources = draft.read("sources", parts=[part])
        counted = (
            sources.with_columns(**columns)
            .with_columns(rows_read=pl.max_horizontal("rows_read", stored))
            .with_columns(rows_duplicate=pl.col("rows_read") - stored)
        )
        if not counted.equals(sources):
            draft.rewrite("sources", [part], counted)
