"""Put a new reading of a file in the place of the old one, and keep what the file held before that.

A file is read again when its options or the readers changed, or when it was last read in the middle of a line.
A row that is still the same run keeps its id, its exclusion and the version that first brought it, which dates it.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ingest.files.discover import STDIN
from ingest.files.document import Document
from ingest.normalise.rows.keys import scoped
from ingest.schema import TABLES
from warehouse.store.claims import KEYED, PLACE, claims, drop_rows, recount, settle, with_shown_ids
from warehouse.store.draft import Draft
from warehouse.store.rows import by_source
from warehouse.write.resolve.run_ids import copy_exclusions
from warehouse.write.resolve.same_rows import OLD_PLACE, same_rows

_SOURCE, _KEY = pl.col("source_id"), pl.col("row_key")


@dataclass(frozen=True)
class Rereading:
    source_id: str
    # Rows of `sources`, oldest first.
    versions: list[dict[str, Any]]
    # How many of the newest versions the file still begins with. The new reading holds all that they held.
    n_contained: int
    is_same_content: bool
    # Whether the user asked to drop all that the file held before.
    is_replaced: bool

    @classmethod
    def of(
        cls,
        source_id: str,
        document: Document,
        versions: list[dict[str, Any]],
        is_read_alike: bool,
        is_replaced: bool,
    ) -> "Rereading | None":
        """None if the file's rows only add to the stored ones."""
        size = versions[-1]["size_bytes"]
        was_cut = 0 < size < document.size and not {*document.bytes_at(size - 1, 2)} & {*b"\r\n"}
        if is_read_alike and not is_replaced and not was_cut and size != document.size:
            return None
        now = document.checksums_of_first([each["size_bytes"] for each in versions])
        contained = [
            each["size_bytes"] <= document.size and now[each["size_bytes"]] == each["sha256"]
            for each in reversed(versions)
        ]
        if is_read_alike and not is_replaced and not contained[0]:
            return None
        is_same = contained[0] and size == document.size
        if document.path == STDIN and not (is_same or is_replaced):
            # What came from standard input before may have been any file.
            return None
        return cls(source_id, versions, [*contained, False].index(False), is_same, is_replaced)

    @property
    def listed_as(self) -> str:
        """The same content stays the version that it was."""
        return (
            self.versions[-1]["source_id"]
            if self.is_same_content and not self.is_replaced
            else self.source_id
        )

    def about_sources(self) -> list[dict[str, Any]]:
        """What pairing needs to know of each of the file's sources."""
        first_contained = len(self.versions) - self.n_contained
        own: dict[str, Any] = {
            "reading": self.source_id,
            "listed_as": self.listed_as,
            "is_replaced": self.is_replaced,
        }
        own["has_repeats"] = self.is_same_content and self.versions[-1]["rows_duplicate"] > 0
        return [
            own | {"source_id": each["source_id"], "version": place, "is_contained": place >= first_contained}
            for place, each in enumerate([*self.versions, {"source_id": self.source_id}])
        ]


@dataclass
class Placed:
    # By the new reading's source id: rows that are new or read differently, and rows that left the file and stay.
    loaded: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)
    # New rows by table, and the rows that `--replace` dropped.
    added: Counter[str] = field(default_factory=Counter)
    replaced: int = 0


def put_in_place(draft: Draft, rereadings: list[Rereading]) -> Placed:
    """The new rows lie aside in the draft, and `sources` lists their readings."""
    about = pl.DataFrame([row for each in rereadings for row in each.about_sources()])
    placed = Placed()
    for table in KEYED:
        if (before := claims(draft, table))["source_id"].is_in(about["source_id"].implode()).any():
            _put_table(draft, table, before, about, placed)
    _list_sources(draft, rereadings)
    return placed


def _put_table(draft: Draft, table: str, before: pl.DataFrame, about: pl.DataFrame, placed: Placed) -> None:
    every = with_shown_ids(table, before).with_row_index("order").join(about, on="source_id", how="left")
    own, others = every.filter(pl.col("reading").is_not_null()), every.filter(pl.col("reading").is_null())
    is_new = pl.col("reading") == _SOURCE
    old, new = own.filter(~is_new), own.filter(is_new).sort("order")
    new = new.join(same_rows(draft, table, old, new), on=PLACE, how="left", maintain_order="left").join(
        old.select(pl.all().name.suffix("_old")), on=OLD_PLACE, how="left", maintain_order="left"
    )
    history = old.join(new, left_on=PLACE, right_on=OLD_PLACE, how="anti").filter(
        ~pl.col("is_contained"), ~pl.col("is_replaced")
    )
    new = _in_their_places(new, history)
    staying = pl.concat([others, history])
    if name := TABLES[table].id_column:
        new = _with_kept_ids(draft, new, name, staying[name])
    # Among equal rows the one that was shown stays so.
    after = settle(draft, table, before, pl.concat([staying, new[every.columns]]).sort("order"))

    is_fresh = pl.col("is_replaced") | pl.col("row_key_old").is_null()
    shown = new.join(after.filter("is_shown"), on=PLACE, how="semi").with_columns(source_id="reading")
    placed.loaded += by_source(shown.filter(is_fresh | (pl.col("row_key_old") != _KEY)))
    placed.added[table] = shown.filter(is_fresh).height
    dropped = old.filter("is_replaced", "is_shown").join(others, on="row_key", how="anti")
    placed.replaced += dropped.height if TABLES[table].required else 0
    if TABLES[table].required:
        placed.left += by_source(history.with_columns(source_id="reading"))


def _in_their_places(new: pl.DataFrame, history: pl.DataFrame) -> pl.DataFrame:
    """Each new row with the source and the order of the row that it stands for, and once in its file."""
    is_inherited = pl.col("source_id_old").is_not_null() & ~pl.col("is_replaced")
    new = new.with_columns(
        source_id=pl.when(is_inherited).then("source_id_old").otherwise("listed_as"),
        order=pl.when(is_inherited | (pl.col("row_key_old") == _KEY)).then("order_old").otherwise("order"),
    ).sort(pl.col("row_key_old").is_null(), "version_old", maintain_order=True)
    # Two runs that were told apart by their nights stay apart, though they now read alike. See `recurring`.
    key = pl.struct("reading", "row_key")
    is_taken = (_SOURCE.first().over(key) != _SOURCE) | key.is_in(history.select(key).to_series().implode())
    apart = pl.when(is_inherited & is_taken).then(scoped(_KEY, _SOURCE)).otherwise(_KEY)
    return (
        new.with_columns(row_key=apart)
        .filter(key.is_first_distinct())
        .join(history, on=["reading", "row_key"], how="anti")
    )


def _with_kept_ids(draft: Draft, new: pl.DataFrame, name: str, taken: pl.Series) -> pl.DataFrame:
    """An id that a copy under other options goes on using cannot be kept, so only its exclusion is passed on."""
    made, old = pl.col(name), pl.col(f"{name}_old")
    is_shared = old.is_in(taken.implode()) | (_KEY.n_unique().over(old) > 1)
    kept = (
        pl.when(old.is_not_null() & ((pl.col("row_key_old") == _KEY) | ~is_shared)).then(old).otherwise(made)
    )
    new = new.with_columns(kept.alias(name))
    if name == "run_id":
        copy_exclusions(draft, new.filter(made != old).select(old.alias("old"), made.alias("new")))
    return new


def _list_sources(draft: Draft, rereadings: list[Rereading]) -> None:
    """Drop the versions that were replaced, and list a new reading of the same content as that content's version."""
    renamed = {each.source_id: each.listed_as for each in rereadings if each.listed_as != each.source_id}
    replaced = [version["source_id"] for each in rereadings if each.is_replaced for version in each.versions]
    gone = [*replaced, *renamed.values()]
    drop_rows(draft, "rejects", gone)
    for part in list(draft.parts("rejects")) if renamed else ():
        rejects = draft.read("rejects", parts=[part])
        if rejects["source_id"].is_in(list(renamed)).any():
            draft.rewrite("rejects", [part], rejects.with_columns(_SOURCE.replace(renamed)))
    sources = draft.read("sources")
    first = sources.filter(_SOURCE.is_in(list(renamed.values()))).select(
        "source_id", "version", "ingested_at"
    )
    kept = sources.filter(~_SOURCE.is_in(gone)).with_columns(_SOURCE.replace(renamed))
    draft.rewrite("sources", draft.parts("sources"), kept.update(first, on="source_id"))
    recount(draft)
