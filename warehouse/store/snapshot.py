"""A snapshot: the exact files that make up one state of the warehouse."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from ingest.errors import TunehouseError, UsageError
from ingest.schema import TABLES

FORMAT = 3
MANIFEST = "manifest.json"
SNAPSHOTS = "snapshots"
# It lies beside the snapshots, since an ingest that stores nothing makes none.
REFUSED = "refused_files"


@dataclass(frozen=True)
class StoredFile:
    """One Parquet file."""

    # Relative to the warehouse's folder.
    path: str
    sha256: str
    size: int
    rows: int
    # Comma-separated. The file lacks the columns that are NULL in all its rows, or are newer than it is.
    columns: str


@dataclass(frozen=True)
class Snapshot:
    root: Path
    # 0 is the warehouse before its first write.
    number: int = 0
    created_at: str | None = None
    action: str = ""
    # By table. `held(table)` has the copies of rows that a second source also brought.
    tables: dict[str, list[StoredFile]] = field(default_factory=dict)
    # The file of `IngestState`, and an earlier one to which it only adds.
    state_file: str | None = None
    state_base: str | None = None
    # For each derived table, a hash of the SQL and the files that it was made from.
    derivations: dict[str, str] = field(default_factory=dict)
    # A checksum of the code that last made the derived tables.
    derived_by: str | None = None
    # An earlier one is read as it is, and migrated by the next write.
    format: int = FORMAT

    def parts(self, table: str) -> list[StoredFile]:
        if table == REFUSED and (self.root / f"{REFUSED}.parquet").exists():
            return [StoredFile(f"{REFUSED}.parquet", "", 0, 0, ",".join(TABLES[REFUSED].columns))]
        return self.tables.get(table, [])

    def rows(self, table: str) -> int:
        return sum(part.rows for part in self.parts(table))

    def data_rows(self) -> int:
        """The rows that sources brought, of all tables."""
        return sum(self.rows(name) for name, table in TABLES.items() if table.kind == "keyed")

    def files(self) -> set[str]:
        paths = {part.path for parts in self.tables.values() for part in parts}
        return paths.union(filter(None, (self.state_file, self.state_base)))

    def checksum(self) -> str:
        return hashlib.sha256(self.to_json()).hexdigest()

    def to_json(self) -> bytes:
        fields = {name: value for name, value in asdict(self).items() if name != "root"}
        return json.dumps({"format": self.format, **fields}, indent=1).encode()


def held(table: str) -> str:
    return f"{table}.held"


def table_of(name: str) -> str:
    """The table whose columns the files listed under a name have."""
    return name.partition(".")[0]


def folder_of(number: int) -> str:
    return f"{SNAPSHOTS}/{number:06d}"


def _read(root: Path, path: Path) -> Snapshot:
    is_current = path == root / MANIFEST
    advice = _how_to_restore(root) if is_current else "Delete it: only that earlier snapshot is lost."
    return read_manifest(root, path.read_bytes(), path, advice)


def read_manifest(root: Path, data: bytes, place: object, advice: str) -> Snapshot:
    try:
        fields = json.loads(data)
        if (version := fields["format"]) > FORMAT:
            raise TunehouseError(
                f"The warehouse at {root} has format {version}, and this Tunehouse reads up to format {FORMAT}. "
                "Upgrade Tunehouse. Nothing was changed."
            )
        tables = {
            name: [StoredFile(**part) for part in parts] for name, parts in fields.pop("tables").items()
        }
        if "memory" in fields:  # Its name before format 3.
            fields["state_file"] = fields.pop("memory")
        return Snapshot(root, tables=tables, **fields)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise TunehouseError(f"{place} is damaged ({error}). {advice}") from None


def _how_to_restore(root: Path) -> str:
    return f"Copy {MANIFEST} from the highest folder of {root / SNAPSHOTS} to {root}."


def numbers(root: Path) -> list[int]:
    """The snapshots whose manifests are on disk, oldest first."""
    folders = (path.parent.name for path in (root / SNAPSHOTS).glob(f"*/{MANIFEST}"))
    return sorted(int(name) for name in folders if name.isdecimal())


def current(root: Path) -> Snapshot:
    try:
        return _read(root, root / MANIFEST)
    except NotADirectoryError:
        raise TunehouseError(f"{root} is a file. A warehouse is a folder.") from None
    except FileNotFoundError:
        # A first write that was killed leaves snapshot 1 unpublished. More than that is a lost manifest.
        if numbers(root) not in ([], [1]):
            if (root / MANIFEST).exists():
                return current(root)
            raise TunehouseError(f"{root / MANIFEST} is missing. {_how_to_restore(root)}") from None
        return Snapshot(root)


def history(root: Path, newest: Snapshot | None = None) -> list[Snapshot]:
    """The snapshots that are still kept, oldest first."""
    newest = newest or current(root)
    kept = []
    for number in numbers(root):
        if number < newest.number:
            try:
                kept.append(_read(root, root / folder_of(number) / MANIFEST))
            except FileNotFoundError:
                continue  # A writer has just cleaned it up.
    return [*kept, newest] if newest.number else []


def as_of(root: Path, when: int | str | None) -> Snapshot:
    """The snapshot with a number, or the one that was current at a time in UTC; for None, the newest."""
    if when is None:
        return current(root)
    kept = history(root)
    if str(when).isdecimal():
        found = [snapshot for snapshot in kept if snapshot.number == int(when)]
    else:
        found = [snapshot for snapshot in kept if (snapshot.created_at or "") <= _moment(str(when))]
    if not found:
        raise TunehouseError(f'No snapshot is kept for "{when}". List them with: tunehouse history')
    return found[-1]


def _moment(text: str) -> str:
    try:
        moment = datetime.fromisoformat(f"{text} 23:59:59" if len(text) == len("2026-01-31") else text)
    except ValueError:
        raise UsageError(f'"{text}" is neither a snapshot number nor a time like 2026-04-15T11:29.') from None
    return (moment.astimezone(UTC) if moment.tzinfo else moment).strftime("%Y-%m-%d %H:%M:%S")
