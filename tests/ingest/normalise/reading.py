"""Read a table without a warehouse, which is many times quicker."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from ingest.files.discover import Input
from ingest.files.document import Document
from ingest.options import Options
from ingest.pipeline import Failed, Pipeline
from ingest.records import Batch, Note


@dataclass
class Read:
    tables: dict
    said: str

    def rows(self, columns, table="runs"):
        frames = self.tables[table]
        rows = pl.concat(frames).select(columns.split(", ")).rows() if frames else []
        return [row[0] if len(row) == 1 else row for row in rows]


def read(path, **options):
    """A file's rows by table, and its notes. Raises why it was refused."""
    document = Document(Input(str(path), str(path), True), Options.parse(options))
    tables, notes = defaultdict(list), []
    for event in Pipeline({}).read([("source", document)]):
        if isinstance(event, Failed):
            raise event.error
        if isinstance(event, Batch):
            tables[event.table].append(event.rows)
        elif isinstance(event, Note):
            notes.append(event.text)
    return Read(tables, "\n".join(notes))


def read_text(folder, text, name="table.csv", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(folder / name, **options)
