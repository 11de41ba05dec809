"""The next snapshot, while it is written. Nobody sees it until it is published."""

import hashlib
import io
from collections.abc import Container, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from ingest.errors import TunehouseError
from ingest.records import polars_schema, typed
from ingest.schema import TABLES
from warehouse.store import disk
from warehouse.store.snapshot import FORMAT, MANIFEST, Snapshot, StoredFile, folder_of, table_of
from warehouse.store.state import IngestState

PART_ROWS = 131_072
# A write reads the same small files many times, and opening one costs more than its rows.
_MOST_REMEMBERED_ROWS, _TINY_ROWS = 20_000, 100


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Draft:
    """The caller holds the writer's lock. With `scratch`, new files go there and it cannot be published."""

    def __init__(self, base: Snapshot, scratch: Path | None = None, start: Snapshot | None = None) -> None:
        """It follows `base`, and at first holds what `start` holds, by default the same."""
        self.base = base
        self.root = base.root
        self.is_dry_run = scratch is not None
        self._hold(base)
        if start:
            self._hold(start)
        self._folder = str(scratch / "draft") if scratch else folder_of(base.number + 1)
        self._count = 0
        # Files that were taken out are deleted last, since earlier states of this draft may still be read.
        self._dropped: list[StoredFile] = []
        self._cells: dict[str, dict[str, pl.Series]] = {}
        # What a killed writer left.
        self.discard()
        disk.make_folder(self.root / self._folder)

    def parts(self, name: str) -> list[StoredFile]:
        return self.tables.setdefault(name, [])

    def new_path(self, name: str) -> str:
        self._count += 1
        return f"{self._folder}/{name}-{self._count}.parquet"

    def add(self, name: str, rows: pl.DataFrame) -> None:
        for piece in rows.iter_slices(2 * PART_ROWS):
            self.parts(name).append(part := self.write(self.new_path(name), piece))
            if part.rows <= _TINY_ROWS:
                self._cells[part.path] = typed(piece, table_of(name)).to_dict()

    def write(self, path: str, rows: pl.DataFrame) -> StoredFile:
        rows = pl.DataFrame([column for column in rows if column.null_count() < rows.height])
        buffer = io.BytesIO()
        # DuckDB gives each row group to one thread, so even a modest file gets several.
        rows.write_parquet(buffer, compression_level=1, row_group_size=max(4096, rows.height // 4 + 1))
        data = buffer.getbuffer()
        disk.write(self.root / path, data)
        return StoredFile(
            path, hashlib.sha256(data).hexdigest(), len(data), rows.height, ",".join(rows.columns)
        )

    def read(
        self, name: str, columns: list[str] | None = None, parts: Iterable[StoredFile] | None = None
    ) -> pl.DataFrame:
        """Rows of some of a table's files."""
        schema = polars_schema(table_of(name))
        wanted = {column: schema[column] for column in columns or schema}
        frames = []
        for part in self.parts(name) if parts is None else parts:
            if not columns and (newer := set(part.columns.split(",")) - set(schema)):
                raise TunehouseError(
                    f"{part.path} has columns of a newer release ({min(newer)}). Upgrade Tunehouse."
                )
            cells = self._cells_of(part, table_of(name), wanted)
            # A file lacks the columns that are NULL in all its rows.
            absent = {column: dtype for column, dtype in wanted.items() if column not in cells}
            nulls = {dtype: pl.Series(dtype=dtype).clear(part.rows) for dtype in set(absent.values())}
            cells = cells | {column: nulls[dtype].alias(column) for column, dtype in absent.items()}
            frames.append(pl.DataFrame([cells[column] for column in wanted]))
        return pl.concat(frames) if frames else pl.DataFrame(schema=wanted)

    def _cells_of(self, part: StoredFile, table: str, wanted: Container[str]) -> dict[str, pl.Series]:
        cells = self._cells.setdefault(part.path, {}) if part.rows <= _MOST_REMEMBERED_ROWS else {}
        unread = [column for column in part.columns.split(",") if column not in cells]
        if needed := [column for column in unread if column in wanted]:
            columns = unread if part.rows <= _TINY_ROWS else needed
            try:
                rows = pl.read_parquet(
                    self.root / part.path, columns=columns, glob=False, hive_partitioning=False
                )
            except (OSError, pl.exceptions.PolarsError) as error:
                raise TunehouseError(f"Cannot read {part.path}: {error}\nRun: tunehouse check") from None
            cells |= typed(rows, table).to_dict()
        return cells

    def rewrite(self, name: str, parts: Iterable[StoredFile], rows: pl.DataFrame) -> None:
        """Put rows in the place of some files."""
        gone = list(parts)
        self.tables[name] = [part for part in self.parts(name) if part not in gone]
        self._dropped += [part for part in gone if part.path.startswith(f"{self._folder}/")]
        self.add(name, rows)

    def remember(self, state: IngestState) -> None:
        self._state_file: str | None = f"{self._folder}/state.json"
        data, self._state_base = state.stored()
        disk.write(self.root / self._folder / "state.json", data)
        there = {path: file for path, file in state.files.items() if file.get("written_at") is not None}
        columns = [
            [file["source_id"] for file in there.values()],
            list(there),
            [file["written_at"] for file in there.values()],
        ]
        rows = pl.DataFrame(columns, polars_schema("run_files"), orient="col")
        for part in list(self.parts("run_files")):
            if self.read("run_files", parts=[part]).join(rows, on=rows.columns, how="anti").height:
                self.rewrite("run_files", [part], rows.clear())
        self.add(
            "run_files", rows.join(self.read("run_files"), on=rows.columns, how="anti", maintain_order="left")
        )

    def _hold(self, earlier: Snapshot) -> None:
        """Hold what a snapshot holds, less the tables that this release no longer has."""
        known = {name for name in earlier.tables if table_of(name) in TABLES}
        newer = earlier.tables.keys() - known - earlier.derivations.keys()
        if newer and earlier.format == FORMAT:
            raise TunehouseError(
                f"The warehouse has a table of a newer release ({min(newer)}), so this one can only read it. "
                "Upgrade Tunehouse. Nothing was changed."
            )
        self.tables: dict[str, list[StoredFile]] = {
            name: list(parts) for name, parts in earlier.tables.items() if name in known
        }
        self.derivations: dict[str, str] = dict(earlier.derivations)
        self.derived_by: str | None = earlier.derived_by
        self._state_file, self._state_base = earlier.state_file, earlier.state_base
        self.format: int = earlier.format

    def snapshot(self) -> Snapshot:
        return Snapshot(
            self.root,
            self.base.number + 1,
            tables={name: list(parts) for name, parts in sorted(self.tables.items()) if parts},
            state_file=self._state_file,
            state_base=self._state_base,
            format=self.format,
            derivations=dict(self.derivations),
            derived_by=self.derived_by,
        )

    def publish(self, action: str) -> Snapshot:
        """Switch all readers to this snapshot. Nothing before the last line changes what they see."""
        snapshot = replace(self.snapshot(), created_at=f"{now():%Y-%m-%d %H:%M:%S}", action=action)
        for part in self._dropped:
            disk.remove(self.root / part.path)
        manifest = snapshot.to_json()
        disk.replace(self.root / self._folder / MANIFEST, manifest)
        disk.sync(self.root / self._folder)
        disk.replace(self.root / MANIFEST, manifest)
        return snapshot

    def discard(self) -> None:
        disk.remove(self.root / self._folder)
