"""What a stored table and its columns are."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

# `map` is stored as the text of a JSON object with sorted keys; the views show it as a MAP.
Type = Literal["text", "int", "float", "bool", "timestamp", "map"]
# config and label: must be equal for two rows to be the same row.
# measure: likewise, after rounding. note: plays no part in a row's identity.
Role = Literal["config", "label", "measure", "note"]


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    description: str
    role: Role = "label"
    # Other headers that surely mean this column, separated by semicolons. Case and spacing do not count.
    aliases: str = ""
    # A key of `ingest.vocabulary.units.UNITS`.
    unit: str | None = None
    minimum: float | None = None
    maximum: float | None = None
    # A rate or a duration of 0 is a source's way to say that there is none.
    zero_is_unknown: bool = False

    # The rest is for a column of `runs` whose role is `config`. The views and questions are written from it.
    # SQL for what NULL means. Without it, NULL is unknown.
    absent: str | None = None
    # An SQL condition on the run. Where it is false the column has no effect, and matches any value.
    applies_if: str | None = None
    # Columns that cannot change unless this one may too. A comparison along one does not hold this one fixed.
    follows: tuple[str, ...] = ()
    # Columns from which it is mostly worked out. To ignore one of them is to ignore this one too.
    ignored_with: tuple[str, ...] = ()
    # Whether it tells how large a run is. A scaling curve or a sweep varies these, and fixes the others.
    is_size: bool = False


LINEAGE = (
    Column("source_id", "text", "The version of the file that brought this row; see `sources`.", "note"),
    Column("source_line", "int", "Its line in that file, from 1; its row, in a file without lines.", "note"),
)
ROW_KEY = Column("row_key", "int", "Hash of all that identifies the row.", "note")

# Stored with the rows of files, to know them when a file is read again. No view shows them.
TEXT_KEY = Column("text_key", "int", "Hash of the row's text in its file, if it has one.", "note")
REREAD_IN = Column(
    "reread_in", "text", "The later version of the file that it was last read in, if any.", "note"
)


@dataclass(frozen=True)
class Table:
    name: str
    own_columns: tuple[Column, ...]
    # keyed: rows come from files, and equal rows are stored once.
    # derived: rows are made by `queries/derived/<name>.sql` whenever its inputs change.
    # ledger: rows are the warehouse's own records.
    kind: Literal["keyed", "derived", "ledger"] = "keyed"
    # A row without one of these is rejected; a file without one is refused.
    required: tuple[str, ...] = ()
    # Filled with the row's key, in hexadecimal.
    id_column: str | None = None
    # Equal rows of files with different content stay apart.
    apart_by_source: bool = False

    @cached_property
    def columns(self) -> dict[str, Column]:
        added = (*LINEAGE, ROW_KEY) if self.kind == "keyed" else ()
        return {column.name: column for column in (*self.own_columns, *added)}

    @cached_property
    def stored_columns(self) -> dict[str, Column]:
        added = (TEXT_KEY, REREAD_IN) if self.kind == "keyed" else ()
        return self.columns | {column.name: column for column in added}
