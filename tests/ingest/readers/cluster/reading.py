"""What the readers make of a text, without the cost of a warehouse."""

from dataclasses import dataclass, field

import polars as pl

from ingest.files.discover import Input
from ingest.files.document import Document
from ingest.options import Options
from ingest.readers import readers_for
from ingest.records import Batch, Note


@dataclass
class Parsed:
    formats: list
    notes: list = field(default_factory=list)
    job_snapshots: list = field(default_factory=list)
    launch_blocks: list = field(default_factory=list)
    rejects: list = field(default_factory=list)

    def jobs(self, *columns):
        assert self.rejects == []
        return [tuple(row[name] for name in columns) for row in self.job_snapshots]


def _parsed(piece, options):
    if isinstance(piece, Batch) and piece.parse:
        return piece.parse(piece.rows.with_columns(source_id=pl.lit("")), options)
    return [piece]


def read(folder, text, name="input.txt", **options):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    document = Document(Input(str(path), str(path), named=True), Options.parse(options))
    readers = readers_for(document)
    reading = Parsed([reader.name for reader in readers])
    pieces = (raw for reader in readers for raw in reader.read(document))
    for piece in (parsed for raw in pieces for parsed in _parsed(raw, document.options)):
        if isinstance(piece, Note):
            reading.notes.append(piece.text)
        elif isinstance(piece, Batch) and hasattr(reading, piece.table):
            getattr(reading, piece.table).extend(piece.rows.to_dicts())
    document.close()
    return reading
