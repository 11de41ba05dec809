"""Add rows so that each is stored once, and take back what a source brought.

A row that another path brought first is kept aside in full, in the table's `held` files. It takes the first
one's place if that source is removed.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import polars as pl

from ingest.schema import TABLES
from warehouse.store.draft import PART_ROWS, Draft, table_of
from warehouse.store.snapshot import Part, held

_KEY, _SOURCE = pl.col("row_key"), pl.col("source_id")


class Appender:
    def __init__(self, draft: Draft, paths: Mapping[str, str]) -> None:
        """`paths` has the path of every source id, old and new, by the time its rows arrive."""
        self._draft, self._paths = draft, paths
        self._waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._keys: dict[str, pl.Series] = {}
        self._pool = ThreadPoolExecutor(1)
        self._writing: tuple[str, Future[Part]] | None = None
        self._watched: dict[str, list[pl.Series]] = {}
        # By source id.
        self.loaded: Counter[str] = Counter()
        self.duplicate: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        # By table.
        self.added: Counter[str] = Counter()

    def watch(self, source_id: str) -> None:
        """Keep this source's keys, for `rows_that_left`."""
        self._watched[source_id] = []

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
            self.rejected += _by_source(rows)
            self._write(table, rows.sort("source_id", "source_line"))
            return
        if self._watched:
            watched = rows.select(_SOURCE, _KEY).filter(_SOURCE.is_in(list(self._watched)))
            for (source_id,), part in watched.group_by("source_id"):
                self._watched[source_id].append(part["row_key"])
        if table not in self._keys:
            self._keys[table] = self._draft.read(table, ["row_key"]).to_series()
        keys, stored = rows["row_key"], self._keys[table]
        is_new = keys.is_first_distinct() & ~keys.is_in(stored.filter(stored.is_in(keys.implode())).implode())
        new = rows if is_new.all() else rows.filter(is_new)
        stored.append(new["row_key"].rechunk())
        self.loaded += _by_source(new)
        self.added[table] += new.height
        if new.height < rows.height:
            copies = rows.filter(~is_new)
            self.duplicate += _by_source(copies)
            self._write(held(table), self._not_held_by_their_path(table, copies, new))
        self._write(table, new)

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
                left += _by_source(gone)
        return left


def _claims(draft: Draft, table: str) -> list[pl.DataFrame]:
    return [
        draft.read(name, ["row_key", "source_id"], [part])
        for name in (table, held(table))
        for part in draft.parts(name)
    ]


def _by_source(rows: pl.DataFrame) -> Counter[str]:
    runs = rows["source_id"].rle().struct.unnest()
    return Counter(dict(runs.group_by("value").agg(pl.col("len").sum()).iter_rows()))


def remove_sources(draft: Draft, source_ids: Collection[str]) -> tuple[Counter[str], int]:
    """Take sources out. Returns the rows gone, by table, and the rows kept for another source."""
    theirs = _SOURCE.is_in(list(source_ids))
    gone: Counter[str] = Counter()
    promoted: Counter[str] = Counter()
    for name in sorted(draft.tables, reverse=True):
        if "source_id" not in TABLES[table_of(name)].columns:
            continue
        keys = []
        for part in list(draft.parts(name)):
            if draft.read(name, ["source_id"], [part]).select(theirs.any()).item():
                rows = draft.read(name, parts=[part])
                keys.append(rows.filter(theirs).get_column("row_key", default=pl.Series(dtype=pl.Int64)))
                draft.rewrite(name, [part], rows.filter(~theirs))
        if keys and name in TABLES and TABLES[name].kind == "keyed":
            kept = _promote(draft, name, pl.concat(keys))
            promoted += kept
            gone[name] = sum(map(len, keys)) - kept.total()
    if promoted:
        moved = _SOURCE.replace_strict(dict(promoted), default=0, return_dtype=pl.Int64)
        sources = draft.read("sources").with_columns(
            pl.col("rows_loaded") + moved, pl.col("rows_duplicate") - moved
        )
        draft.rewrite("sources", draft.parts("sources"), sources)
    return +gone, promoted.total()


def _promote(draft: Draft, table: str, keys: pl.Series) -> Counter[str]:
    """Show, for each key that lost its row, the first copy that is held."""
    promoted: Counter[str] = Counter()
    for part in list(draft.parts(held(table))):
        copies = draft.read(held(table), ["row_key"], [part]).to_series()
        is_next = copies.is_in(keys.implode()) & copies.is_first_distinct()
        if is_next.any():
            rows = draft.read(held(table), parts=[part])
            draft.rewrite(held(table), [part], rows.filter(~is_next))
            draft.add(table, rows.filter(is_next))
            promoted += _by_source(rows.filter(is_next))
            keys = keys.filter(~keys.is_in(copies.implode()))
    return promoted


def restore_copies(draft: Draft) -> None:
    """After files were lost: keep every row that is left, show held copies of lost ones, and count again."""
    listed = draft.read("sources")
    orphans = {
        source_id
        for name in draft.tables
        if TABLES[table_of(name)].kind == "keyed" or name == "rejects"
        for source_id in draft.read(name, ["source_id"]).to_series().unique()
    } - set(listed["source_id"])
    remove_sources(draft, orphans)
    loaded: Counter[str] = Counter()
    for table in (name for name, each in TABLES.items() if each.kind == "keyed"):
        shown, copies = (draft.read(name, ["row_key"]).to_series() for name in (table, held(table)))
        _promote(draft, table, copies.filter(~copies.is_in(shown.implode())))
        loaded += _by_source(draft.read(table, ["source_id"]))
    rejected = _by_source(draft.read("rejects", ["source_id"]))
    now_loaded, now_rejected = (
        _SOURCE.replace_strict(dict(counts), default=0, return_dtype=pl.Int64)
        for counts in (loaded, rejected)
    )
    promoted = (now_loaded - pl.col("rows_loaded")).clip(lower_bound=0)
    sources = listed.with_columns(
        rows_loaded=now_loaded, rows_rejected=now_rejected, rows_duplicate=pl.col("rows_duplicate") - promoted
    ).with_columns(rows_read=pl.sum_horizontal("rows_loaded", "rows_duplicate", "rows_rejected"))
    draft.rewrite("sources", draft.parts("sources"), sources)
