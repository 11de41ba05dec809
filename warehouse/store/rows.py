"""Add rows so that each is stored once.

A row that another path brought first is kept aside in full, in the table's `held` files. It takes the first
one's place if that source is removed.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import polars as pl

from ingest.normalise.rows.keys import hexadecimal, scoped
from ingest.schema import TABLES
from warehouse.store.draft import PART_ROWS, Draft
from warehouse.store.snapshot import StoredFile, aside_of, held

_KEY, _SOURCE = pl.col("row_key"), pl.col("source_id")


class Appender:
    def __init__(self, draft: Draft, paths: Mapping[str, str]) -> None:
        """`paths` has the path of every source id, old and new, by the time its rows arrive."""
        self._draft, self._paths = draft, paths
        self._waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._keys: dict[str, pl.Series] = {}
        self._pool = ThreadPoolExecutor(1)
        self._writing: tuple[str, Future[StoredFile]] | None = None
        self._watched: dict[str, list[pl.Series]] = {}
        self._set_aside: set[str] = set()
        self._earlier_ids: dict[str, pl.Series] = {}
        # By source id.
        self.loaded: Counter[str] = Counter()
        self.duplicate: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        # By table.
        self.added: Counter[str] = Counter()

    def watch(self, source_id: str) -> None:
        """Keep this source's keys, for `rows_that_left`."""
        self._watched[source_id] = []

    def set_aside(self, source_id: str) -> None:
        """Hold all of this source's rows, for the caller to put in the place of an earlier reading."""
        self._set_aside.add(source_id)

    def add(self, table: str, rows: pl.DataFrame) -> None:
        self._waiting[table].append(rows)
        if sum(each.height for each in self._waiting[table]) >= 0.8 * PART_ROWS:
            self._store(table)

    def finish(self) -> None:
        for table in list(self._waiting):
            self._store(table)
        self._wait()

    def close(self) -> None:
        self._pool.shutdown()

    def _wait(self) -> None:
        if self._writing:
            (name, part), self._writing = self._writing, None
            self._draft.parts(name).append(part.result())

    def _write(self, name: str, rows: pl.DataFrame) -> None:
        """Write in the background, while the next rows are read."""
        if rows.height:
            self._wait()
            self._writing = name, self._pool.submit(self._draft.write, self._draft.new_path(name), rows)

    def _store(self, table: str) -> None:
        rows = pl.concat(self._waiting.pop(table))
        if table == "rejects":
            self.rejected += by_source(rows)
            self._write(table, rows.sort("source_id", "source_line"))
            return
        if self._set_aside:
            is_aside = _SOURCE.is_in(list(self._set_aside))
            aside, rows = rows.filter(is_aside), rows.filter(~is_aside)
            self.duplicate += by_source(aside)
            self._write(aside_of(table), aside)
        if self._watched:
            watched = rows.select(_SOURCE, _KEY).filter(_SOURCE.is_in(list(self._watched)))
            for (source_id,), part in watched.group_by("source_id"):
                self._watched[source_id].append(part["row_key"])
        if table not in self._keys:
            self._wait()
            self._keys[table] = self._draft.read(table, ["row_key"]).to_series()
        keys, stored = rows["row_key"], self._keys[table]
        is_new = keys.is_first_distinct() & ~keys.is_in(stored.filter(stored.is_in(keys.implode())).implode())
        new = rows if is_new.all() else rows.filter(is_new)
        stored.append(new["row_key"].rechunk())
        self.loaded += by_source(new)
        self.added[table] += new.height
        if new.height < rows.height:
            copies = rows.filter(~is_new)
            self.duplicate += by_source(copies)
            self._write(held(table), self._not_held_by_their_path(table, copies, new))
        self._write(table, self._with_free_ids(table, new))

    def _with_free_ids(self, table: str, new: pl.DataFrame) -> pl.DataFrame:
        """A row that was read again has kept the id of its old key. A new row with that key gets another."""
        name = TABLES[table].id_column
        if not name or not self._draft.base.parts(table):
            return new
        if table not in self._earlier_ids:
            self._earlier_ids[table] = self._draft.read(table, [name]).to_series()
        taken = self._earlier_ids[table].filter(self._earlier_ids[table].is_in(new[name].implode()))
        if taken.is_empty():
            return new
        other = hexadecimal(new.select(scoped(_KEY, _SOURCE)).to_series())
        return new.with_columns(other.zip_with(new[name].is_in(taken.implode()), new[name]).alias(name))

    def _not_held_by_their_path(self, table: str, copies: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
        """A nightly file repeats its old rows every night. One copy for each path is enough."""
        path = _SOURCE.replace_strict(dict(self._paths)).alias("path")
        is_copied = _KEY.is_in(copies["row_key"].implode())
        holders = new.select(_KEY, _SOURCE).filter(is_copied)
        if not copies["row_key"].is_in(holders["row_key"].implode()).all():
            self._wait()
            holders = pl.concat([holders, *(each.filter(is_copied) for each in _claims(self._draft, table))])
        wanted = copies.with_columns(path).unique(["row_key", "path"], keep="first", maintain_order=True)
        return wanted.join(holders.select(_KEY, path), on=["row_key", "path"], how="anti").drop("path")

    def rows_that_left(self) -> Counter[str]:
        """For each watched source, the rows of its path's earlier versions that it no longer has."""
        left: Counter[str] = Counter()
        newest = {self._paths[source_id]: source_id for source_id in self._watched}
        successor = {old: newest[path] for old, path in self._paths.items() if newest.get(path, old) != old}
        present = [
            pl.DataFrame({"row_key": keys}).with_columns(source_id=pl.lit(source_id))
            for source_id, batches in self._watched.items()
            for keys in batches
        ]
        # What a derived table is made from, such as a log's summary so far, is meant to be superseded.
        for table in (name for name, each in TABLES.items() if each.required and successor):
            for claims in _claims(self._draft, table):
                old = claims.filter(_SOURCE.is_in(list(successor))).with_columns(_SOURCE.replace(successor))
                gone = old.join(pl.concat([old.clear(), *present]), on=["row_key", "source_id"], how="anti")
                left += by_source(gone)
        return left


def _claims(draft: Draft, table: str) -> list[pl.DataFrame]:
    return [
        draft.read(name, ["row_key", "source_id"], [part])
        for name in (table, held(table))
        for part in draft.parts(name)
    ]


def by_source(rows: pl.DataFrame) -> Counter[str]:
    runs = rows["source_id"].rle().struct.unnest()
    return Counter(dict(runs.group_by("value").agg(pl.col("len").sum()).iter_rows()))
