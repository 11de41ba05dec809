"""Put a file's new reading in the place of the old one, and keep what the file no longer holds.

A row that is still the same run keeps its id, its exclusion and the version that first brought it, which dates it.
"""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ingest.files.discover import STDIN
from ingest.files.document import Document
from ingest.normalise.rows.keys import scoped
from ingest.schema import TABLES
from warehouse.store.claims import EDITS, Claims, as_edits, by_source
from warehouse.store.state import IngestState
from warehouse.write.resolve.run_ids import follow_keys, pass_on_exclusions
from warehouse.write.resolve.same_rows import recurrences, same_rows

_SOURCE, _KEY, _PLACE, _READING = pl.col("source_id"), pl.col("row_key"), pl.col("place"), pl.col("reading")
_OLD_PLACE, _OLD_KEY = pl.col("place_old"), pl.col("row_key_old")


def related(
    source_id: str, document: Document, versions: list[dict[str, Any]], is_read_alike: bool, is_replaced: bool
) -> list[dict[str, Any]]:
    """How a new reading stands to each of its file's `versions`, which are rows of `sources`, oldest first."""
    now = document.checksums_of_first(
        [row["size_bytes"] for row in versions if row["size_bytes"] <= document.size]
    )
    begins_with = [now.get(row["size_bytes"]) == row["sha256"] for row in versions]
    newest = versions[-1]
    is_same = begins_with[-1] and newest["size_bytes"] == document.size
    if document.path == STDIN and not is_replaced:
        # What came from standard input before may have been any file.
        versions, begins_with = (versions[-1:], [True]) if is_same else ([], [])
    given, rows = _given(document.options.as_json), []
    for place, version in enumerate(versions):
        then, is_contained = _given(version["options"]), all(begins_with[place:])
        # In other content, another value for a fact, such as a version, is another run.
        is_restated = not is_contained and any(
            then.get(name, value) != value for name, value in given.items()
        )
        rows.append(
            {
                "source_id": version["source_id"],
                "version": version["version"],
                # The source that the new rows come as. The same content stays the version that it was.
                "reading": newest["source_id"] if is_same and not is_replaced else source_id,
                "is_replaced": is_replaced,
                "is_new_content": not (is_same or is_replaced),
                # Whether the file still begins with it, so that the new reading holds all that it held.
                "is_contained": is_contained,
                "is_read_anew": not (is_read_alike or is_restated),
                "adds_facts": bool(given.keys() - then.keys()),
                # Whether each line that brought no row when it was last read repeated an earlier one.
                "has_repeats": is_same and newest["rows_duplicate"] > 0 == newest["rows_rejected"],
            }
        )
    return rows


def _given(options: str) -> dict[str, str]:
    stated = json.loads(options)
    return dict(stated.get("set", {}) | stated.get("override", {}))


@dataclass
class Counts:
    # By source: rows that are new or read differently, and rows that left the file and stay.
    loaded: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)
    # New rows by table, and the rows that `--replace` dropped.
    added: Counter[str] = field(default_factory=Counter)
    replaced: int = 0


def put_in_place(claims: Claims, about: pl.DataFrame, state: IngestState, counts: Counts) -> None:
    """Settle the arriving rows. `about` has the rows of `related` for the files that were read before."""
    table = TABLES[claims.table]
    old = claims.stored.filter(_SOURCE.is_in(about["source_id"].implode())) if about.height else about
    if old.is_empty():
        shown = claims.settle(claims.all["place"].clear())
        counts.loaded += by_source(shown)
        counts.added[table.name] = shown.height
        return
    old, new = _both_readings(claims, old, about)
    new = _paired(claims, old, new)
    is_paired = _PLACE.is_in(new["place_old"].implode())
    history = old.filter(~is_paired, ~pl.col("is_contained"), ~pl.col("is_replaced"))
    new = _with_inheritance(new, history)
    # A reading of a log names the version that gave its flags. A block of records may serve several versions.
    is_kept = pl.lit(table.name != "trainer_logs") & pl.col("is_contained_old") & ~pl.col("is_read_anew_old")
    is_kept = (is_kept | (table.name == "log_records")) & (_KEY == _OLD_KEY) & ~pl.col("is_replaced")
    order = (
        pl.when(_KEY == _OLD_KEY).then(_OLD_PLACE).otherwise(claims.all.height + _OLD_PLACE.fill_null(_PLACE))
    )
    edited = new.filter(is_kept.ne_missing(True), _OLD_PLACE.is_not_null() | "is_recurrence")
    edited = edited.with_columns(order=order, reread_in=_READING, id="id_old")
    copies = _copies_in_no_file(claims, edited, old, history, state) if table.required else edited.clear()
    staying = pl.concat([history["place"], new.filter(is_kept)["place_old"]]).implode()
    dropped = old.filter(~_PLACE.is_in(staying))["place"].append(copies["place_old"])
    dropped.append(new.filter(_OLD_PLACE.is_not_null() | "is_recurrence")["place"])
    shown = claims.settle(dropped, pl.concat(as_edits(rows)[EDITS.names()] for rows in (edited, copies)))

    if table.name == "runs":
        pass_on_exclusions(claims.draft, edited.select("row_key", run_id="id_old"), "runs", "row_key")
    elif table.name == "trainer_logs":
        follow_keys(claims.draft, edited["row_key_old", "row_key"])
    is_fresh = pl.col("is_replaced") | _OLD_PLACE.is_null()
    of_new_files = shown.filter(claims.n_stored <= _PLACE, ~_PLACE.is_in(new["place"].implode()))
    new = new.filter(_PLACE.is_in(shown["place"].implode())).with_columns(source_id=_READING)
    counts.loaded += by_source(of_new_files) + by_source(new.filter(is_fresh | (_KEY != _OLD_KEY)))
    counts.added[table.name] = of_new_files.height + new.filter(is_fresh).height
    if table.required:
        counts.left += by_source(history.with_columns(source_id=_READING))
        others = claims.stored.filter(~_PLACE.is_in(old["place"].implode()))
        counts.replaced += (
            old.filter("is_replaced").join(others, on="row_key", how="anti")["row_key"].n_unique()
        )


def _both_readings(
    claims: Claims, old: pl.DataFrame, about: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A stored row is judged by the version that it was last read in."""
    name, labels = TABLES[claims.table].id_column, ["source_line", "text_key"]
    old = claims.with_columns(old, [*labels, "reread_in", *filter(None, [name])])
    last = (
        pl.when(pl.col("reread_in").is_in(about["source_id"].implode())).then("reread_in").otherwise(_SOURCE)
    )
    first = _SOURCE.replace_strict(about["source_id"], about["version"])
    old = old.with_columns(
        reread_in=last, first_version=first, id=pl.col(name) if name else pl.lit(None, pl.String)
    )
    readings = about["reading", "is_replaced", "is_new_content"].unique()
    new = claims.arriving.with_columns(reading=_SOURCE).join(readings, on="reading")
    return old.join(about, left_on="reread_in", right_on="source_id"), claims.with_columns(new, labels)


def _paired(claims: Claims, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The new rows, with the columns of the old ones that they stand for."""
    taken = pl.col("place", "row_key", "source_id", "id", "first_version", "is_contained", "is_read_anew")
    pairs = same_rows(claims, old, new).join(old.select(taken.name.suffix("_old")), on="place_old")
    new = new.join(pairs, on="place", how="left", maintain_order="left")
    again = recurrences(claims, old, new) if claims.table == "runs" else new["place"].clear()
    is_again = _PLACE.is_in(again.implode())
    return new.with_columns(pl.when(~is_again).then(pl.col("^.*_old$")), is_recurrence=is_again)


def _with_inheritance(new: pl.DataFrame, history: pl.DataFrame) -> pl.DataFrame:
    """Runs that were told apart by their nights stay apart, though they read alike."""
    new = new.with_columns(
        source_id=pl.when("is_replaced").then(_READING).otherwise("source_id_old").fill_null(_READING)
    )
    key, is_paired = pl.struct("reading", "row_key"), _OLD_PLACE.is_not_null()
    equal = pl.concat(
        rows["reading", "row_key", "source_id"]
        for rows in (history, new.filter(is_paired).sort("first_version_old"))
    )
    later = equal.filter(~key.is_first_distinct()).join(
        equal.filter(key.is_first_distinct()), on=equal.columns, how="anti"
    )
    is_apart = _PLACE.is_in(new.filter(is_paired).join(later, on=equal.columns)["place"].implode()) | pl.col(
        "is_recurrence"
    )
    return new.with_columns(row_key=pl.when(is_apart).then(scoped(_KEY, _SOURCE)).otherwise(_KEY))


def _copies_in_no_file(
    claims: Claims, edited: pl.DataFrame, old: pl.DataFrame, history: pl.DataFrame, state: IngestState
) -> pl.DataFrame:
    """Edits that make a row's copies follow it where no file holds them any more. Else it would count twice."""
    changed = edited.filter(_KEY != _OLD_KEY).unique("row_key_old", keep="first")
    copies = claims.stored.filter(_KEY.is_in(changed["row_key_old"].implode()))
    sources = claims.draft.read("sources", ["source_id", "path"]).join(copies, on="source_id", how="semi")
    gone = [source_id for source_id, path in sources.iter_rows() if state.is_gone(path)]
    is_left = _PLACE.is_in(history["place"].implode()) | (
        _SOURCE.is_in(gone) & ~_PLACE.is_in(old["place"].implode())
    )
    return (
        claims.with_columns(copies.filter(is_left), ["reread_in"])
        .select("source_id", pl.coalesce("reread_in", _SOURCE), place_old=_PLACE, row_key_old=_KEY)
        .join(changed["row_key_old", "row_key", "place", "id"], on="row_key_old")
        .with_columns(order=claims.all.height + _OLD_PLACE)
    )
