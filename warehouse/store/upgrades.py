"""Whether the stored derived tables were made by the code that is installed."""

from ingest.version import checksum_of
from warehouse.store.snapshot import FORMAT, Snapshot


def deriving_code() -> str:
    return checksum_of("queries", "warehouse/write", "ingest/schema", "ingest/vocabulary")


def is_outdated(snapshot: Snapshot) -> bool:
    return bool(snapshot.number) and (snapshot.format, snapshot.derived_by) != (FORMAT, deriving_code())
