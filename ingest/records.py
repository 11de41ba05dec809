"""What a reader yields. The pipeline takes each kind down to the next: Block, Sheet, Batch."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import Any

import polars as pl

from ingest.files.document import Document
from ingest.options import Options
from ingest.schema import TABLES

# Columns of a sheet that are not cells. No header can equal them.
LINE = "\0line"
SOURCE = "\0source"
RAW = "\0raw"

DTYPES: dict[str, pl.DataType] = {
    "text": pl.String(),
    "int": pl.Int64(),
    "float": pl.Float64(),
    "bool": pl.Boolean(),
    "timestamp": pl.Datetime("us"),
    "map": pl.String(),
}


@cache
def polars_schema(table: str) -> pl.Schema:
    return pl.Schema({name: DTYPES[column.type] for name, column in TABLES[table].stored_columns.items()})


def typed(rows: pl.DataFrame, table: str) -> pl.DataFrame:
    """The rows, with those of the table's columns that they have in the table's types."""
    schema = polars_schema(table)
    pairs = zip(rows.columns, rows.dtypes, strict=True)
    wrong = {name: schema[name] for name, dtype in pairs if schema.get(name, dtype) != dtype}
    return rows.cast(wrong) if wrong else rows  # type: ignore[arg-type]


@lru_cache(maxsize=32)
def _nulls(dtype: pl.DataType, length: int) -> pl.Series:
    """Most of a table's columns are absent from any one file. They share their memory."""
    return pl.Series(dtype=dtype).clear(length)


def conform(rows: pl.DataFrame, table: str) -> pl.DataFrame:
    """The rows with exactly the table's columns. A column that is not the table's is a reader's mistake."""
    schema, present = polars_schema(table), set(rows.columns)
    if unknown := present - set(schema):
        raise ValueError(f"{table} has no column {sorted(unknown)}")
    rows = typed(rows, table)
    nulls = {
        dtype: _nulls(dtype, 1 << rows.height.bit_length()).head(rows.height)
        for dtype in set(DTYPES.values())
    }
    return pl.DataFrame(
        [rows[name] if name in present else nulls[dtype].alias(name) for name, dtype in schema.items()]
    )


@dataclass(frozen=True)
class Block:
    """Whole lines of delimited text, below their header. Blocks of small files are parsed together."""

    header: tuple[str, ...]
    separator: str
    data: bytes
    first_line: int

    @cached_property
    def n_lines(self) -> int:
        # Four times as fast as `count`.
        return sum(1 for _ in io.BytesIO(self.data))


@dataclass(frozen=True)
class Sheet:
    """Cells under the source's own headers, to be mapped, parsed and checked.

    Besides `LINE`, and `RAW` if the source has a text for the row, each column is text, or numbers where
    the format types them. A header may be the name of one of our columns.
    """

    cells: pl.DataFrame
    # None: tell by the headers.
    table: str | None = None
    # The decimal mark, if the format fixes it.
    decimal: str | None = None
    # Whether the format hints at decimal commas, as a semicolon separator does.
    comma_is_likely: bool = False
    # Load it even if it lacks a column that the table requires.
    lenient: bool = False
    # Values, by column, for what neither the cells nor `--set` give.
    defaults: dict[str, str] = field(default_factory=dict)
    # What the format's own headers mean, as for `--map`, which outweighs it.
    map: dict[str, str] = field(default_factory=dict)
    # Whether its file was only found in a folder. Set by the pipeline.
    is_found: bool = False
    # False for a block whose numbers were parsed directly.
    may_hold_header: bool = True


def cells_of(rows: Sequence[Mapping[str, object]], headers: Iterable[str]) -> pl.DataFrame:
    """A sheet's cells, from rows of text that have their `LINE` and `RAW`."""
    return pl.DataFrame(rows, {LINE: pl.Int64, **dict.fromkeys([RAW, *headers], pl.String)})


@dataclass(frozen=True)
class Batch:
    """Typed rows of one table, `rejects` included: any of its columns, and `source_line`.

    The pipeline adds `source_id`, the values of `--set`, canonical names and the row's key.
    """

    table: str
    rows: pl.DataFrame
    # If given, the rows are still text. Those of many small files go through it together, with their `source_id`.
    parse: "Callable[[pl.DataFrame, Options], Iterator[Batch | Note]] | None" = None


@dataclass(frozen=True)
class Note:
    """Something that the user should know about a file."""

    text: str
    # Whether part of the file could not be read, which makes the ingest end with status 3.
    is_problem: bool = False
    # Whether the file may mean something else later though it stays as it is, so that each ingest reads it again.
    is_provisional: bool = False
    # Set by the pipeline.
    source_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Item:
    """What a small file says, as a plain value: a frame for each of thousands of files would cost too much.

    `parse` gets the values of many files, each with its source's id, and applies the options itself.
    """

    value: Any
    parse: Callable[[list[tuple[str, Any]], Options], Iterator[Batch | Note]]


Piece = Block | Sheet | Batch | Item | Note


@dataclass(frozen=True)
class Reader:
    """One format. `read` raises SourceError for a file that it recognised and cannot read."""

    name: str
    recognise: Callable[[Document], bool]
    read: Callable[[Document], Iterator[Piece]]
    # One file may hold several kinds of record: every sharing reader that recognises it reads it.
    shares: bool = False
    # A sharing reader whose work this one does too.
    includes: "Reader | None" = None
    # Whether a plain table with these headers may be in this format, so that `recognise` must be asked.
    claims_header: Callable[[tuple[str, ...]], bool] = lambda names: False


def reject(line: int, reason: str, raw_text: str | None, column: str | None = None) -> dict[str, object]:
    return {"source_line": line, "column_name": column, "reason": reason, "raw_text": raw_text}


def rejects(rows: list[dict[str, object]]) -> Batch:
    """A batch of rows made by `reject`."""
    schema = (
        {name: dtype for name, dtype in polars_schema("rejects").items() if name in rows[0]} if rows else {}
    )
    return Batch("rejects", pl.DataFrame(rows, schema=schema))
