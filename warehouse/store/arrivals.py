"""The rows that an ingest has read, until it is settled which of them are new."""

from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor

import polars as pl

from warehouse.store.claims import Piece, by_source
from warehouse.store.draft import PART_ROWS, Draft
from warehouse.store.snapshot import StoredFile


class Arrivals:
    """Few rows wait in memory. Many are written in the background, to files that mostly become the table's own."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._pool = draft, ThreadPoolExecutor(1)
        self._waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._written: list[tuple[str, Future[StoredFile]]] = []
        self.by_source: Counter[str] = Counter()

    def add(self, table: str, rows: pl.DataFrame) -> None:
        self.by_source += by_source(rows)
        self._waiting[table].append(rows)
        if sum(map(len, self._waiting[table])) >= 0.8 * PART_ROWS:
            for _, writing in self._written[-1:]:
                writing.result()
            rows, path = pl.concat(self._waiting.pop(table)), self._draft.new_path(table)
            self._written.append((table, self._pool.submit(self._draft.write, path, rows)))

    def by_table(self) -> dict[str, list[Piece]]:
        pieces: dict[str, list[Piece]] = defaultdict(list)
        for table, writing in self._written:
            pieces[table].append(writing.result())
        for table, frames in self._waiting.items():
            pieces[table].append(pl.concat(frames))
        return pieces

    def close(self) -> None:
        self._pool.shutdown()
