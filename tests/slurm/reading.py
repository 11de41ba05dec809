"""What the readers make of a text, without the cost of a warehouse."""

from dataclasses import dataclass, field

from ingest.discover import Input
from ingest.document import Document
from ingest.options import Options
from ingest.pieces import Batch, Note
from ingest.readers import readers_for


@dataclass
class Reading:
    formats: list
    notes: list = field(default_factory=list)
    job_snapshots: list = field(default_factory=list)
    launch_blocks: list = field(default_factory=list)
    rejects: list = field(default_factory=list)

    def jobs(self, *columns):
        assert self.rejects == []
        return [tuple(row[name] for name in columns) for row in self.job_snapshots]


def read(folder, text, name="input.txt", **options):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    document = Document(Input(str(path), str(path), named=True), Options.parse(options))
    readers = readers_for(document)
    reading = Reading([reader.name for reader in readers])
    for piece in (piece for reader in readers for piece in reader.read(document)):
        if isinstance(piece, Note):
            reading.notes.append(piece.text)
        elif isinstance(piece, Batch) and hasattr(reading, piece.table):
            getattr(reading, piece.table).extend(piece.rows.to_dicts())
    document.close()
    return reading
