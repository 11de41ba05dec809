"""Read a table without a warehouse, which is many times quicker."""

from collections import defaultdict
from dataclasses import dataclass
from types import SimpleNamespace

import duckdb
import polars as pl

from ingest.files.discover import Input
from ingest.files.document import Document
from ingest.options import Options
from ingest.pipeline import Failed, Pipeline
from ingest.records import Batch, Note, conform
from tests.support import write_rows

_DATABASE = duckdb.connect()


@dataclass
class Read:
    tables: dict
    said: str
    problems: list

    def rows(self, columns, table="runs"):
        frames = self.tables[table]
        rows = pl.concat(frames).select(columns.split(", ")).rows() if frames else []
        return [row[0] if len(row) == 1 else row for row in rows]

    def frame(self, table):
        return pl.concat(self.tables[table] or [conform(pl.DataFrame(), table)]).sort(
            "source_line", maintain_order=True
        )

    def sql(self, text, params=None):
        """A query on `runs` or `rejects`, in the file's order. `settings_json` is the stored text."""
        maps = ", ".join(f"{name}::JSON::MAP(TEXT, TEXT) AS {name}" for name in ("settings", "extra"))
        _DATABASE.register("stored", self.frame("runs"))
        _DATABASE.register("rejects", self.frame("rejects"))
        runs = f"SELECT * REPLACE ({maps}), settings AS settings_json FROM stored"
        rows = _DATABASE.execute(f"WITH runs AS ({runs}) {text}", params).fetchall()
        return SimpleNamespace(rows=lambda: rows)

    def rejects(self, column="source_line"):
        return self.frame("rejects")[column].to_list()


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
            notes.append(event)
    return Read(
        tables, "\n".join(note.text for note in notes), [note.text for note in notes if note.is_problem]
    )


def read_text(folder, text, name="table.csv", **options):
    """`text` may also be bytes, or a list of dicts."""
    if isinstance(text, list):
        write_rows(folder / name, text)
    else:
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(folder / name, **options)
