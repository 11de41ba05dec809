"""The next snapshot, while it is written. Nobody sees it until it is published."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from ingest.errors import TunehouseError
from ingest.records import conform, polars_schema
from ingest.schema import TABLES
from warehouse.store import disk
from warehouse.store.snapshot import FORMAT, MANIFEST, Snapshot, StoredFile, folder_of, table_of
from warehouse.store.state import IngestState

PART_ROWS = 131_072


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
            self.parts(name).append(self.write(self.new_path(name), piece))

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
        table = table_of(name)
        frames = [pl.DataFrame(schema=polars_schema(table)).select(columns or pl.all())]
        for part in self.parts(name) if parts is None else parts:
            # A file lacks the columns that are NULL in all its rows.
            direct = columns if set(columns or ()) <= set(part.columns.split(",")) else None
            try:
                rows = pl.read_parquet(
                    self.root / part.path, columns=direct, glob=False, hive_partitioning=False
                )
            except (OSError, pl.exceptions.PolarsError) as error:
                raise TunehouseError(f"Cannot read {part.path}: {error}\nRun: tunehouse check") from None
            if not direct and (newer := set(rows.columns) - set(polars_schema(table))):
                raise TunehouseError(
                    f"{part.path} has columns of a newer release ({min(newer)}). Upgrade Tunehouse."
                )
            frames.append(rows if direct else conform(rows, table).select(columns or pl.all()))
        return pl.concat(frames)

    def rewrite(self, name: str, parts: Iterable[StoredFile], rows: pl.DataFrame) -> None:
        """Put rows in the place of some files."""
        gone = list(parts)
        self.tables[name] = [part for part in self.parts(name) if part not in gone]
        self._dropped += [part for part in gone if part.path.startswith(f"{self._folder}/")]
        self.add(name, rows)

    def remember(self, state: IngestState) -> None:
        self._state_file: str | None = f"{self._folder}/state.json"
        disk.write(self.root / self._folder / "state.json", state.to_json())
        there = [
            (file["source_id"], path, file.get("written_at")) for path, file in sorted(state.files.items())
        ]
        rows = pl.DataFrame(
            [row for row in there if row[2] is not None], polars_schema("run_files"), orient="row"
        )
        if not rows.equals(self.read("run_files")):
            self.rewrite("run_files", self.parts("run_files"), rows)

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
        self._state_file = earlier.state_file
        self.format: int = earlier.format

    def snapshot(self) -> Snapshot:
        return Snapshot(
            self.root,
            self.base.number + 1,
            tables={name: list(parts) for name, parts in sorted(self.tables.items()) if parts},
            state_file=self._state_file,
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
