"""The warehouse's records of what it was given."""

from ingest.schema.model import LINEAGE, Column, Table

SOURCES = Table(
    "sources",
    (
        Column("source_id", "text", "Our id of this version of the file."),
        Column("path", "text", "Where the file was read from."),
        Column("version", "int", "1 for the first content read from this path, then 2, ..."),
        Column("sha256", "text", "Checksum of the bytes that were read."),
        Column("size_bytes", "int", "Their number."),
        Column("format", "text", "What the file was recognised as."),
        Column("revision", "text", "The commit, for a file from the Hugging Face Hub."),
        Column("options", "text", "The ingest options that applied, as JSON."),
        Column("ingested_at", "timestamp", "When it was ingested, in UTC."),
        Column("rows_read", "int", "Rows in the file: loaded + duplicate + rejected."),
        Column("rows_loaded", "int", "Rows that the warehouse shows from this source."),
        Column("rows_duplicate", "int", "Rows that the warehouse already held."),
        Column("rows_rejected", "int", "Rows that are in `rejects`."),
        Column("is_example", "bool", "Whether it is one of the shipped examples."),
        Column("reader_version", "text", "Checksum of the readers and the vocabulary that read it last."),
        Column("written_at", "float", "When the file had been modified, in Unix seconds."),
    ),
    kind="ledger",
)

REJECTS = Table(
    "rejects",
    (
        *LINEAGE,
        Column("column_name", "text", "The column at fault, as the file names it; NULL for a whole row."),
        Column("reason", "text", "Why the row was not loaded."),
        Column("raw_text", "text", "The row as it was read."),
    ),
    kind="ledger",
)

EXCLUSIONS = Table(
    "exclusions",
    (
        Column("run_id", "text", "The run that answers leave out."),
        Column("reason", "text", "Why."),
        Column("excluded_at", "timestamp", "Since when, in UTC."),
    ),
    kind="ledger",
)

REFUSED_FILES = Table(
    "refused_files",
    (
        Column("path", "text", "The file, or the folder that is gone."),
        Column("reason", "text", "Why none of it could be read."),
        Column("first_refused_at", "timestamp", "Since when it has been refused, in UTC."),
    ),
    kind="ledger",
)

TABLES = (SOURCES, REJECTS, EXCLUSIONS, REFUSED_FILES)
