"""A Parquet table."""

from collections.abc import Iterator

import polars as pl

from ingest.errors import SourceError
from ingest.files import limits
from ingest.files.document import Document
from ingest.normalise.layout.columns import distinct_headers
from ingest.records import LINE, Piece, Reader, Sheet

_ROWS = 65_536


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Numbers stay; everything else becomes the text that a CSV file would hold."""
    cells: list[pl.Expr] = []
    for name, dtype in frame.schema.items():
        cell = pl.nth(len(cells))
        if dtype.is_nested():
            encoded = pl.struct(cell.alias("v")).struct.json_encode()
            cell = pl.when(cell.is_not_null()).then(encoded.str.slice(5).str.head(-1))
        elif isinstance(dtype, pl.Duration):
            cell = pl.format("{} s", cell.dt.total_microseconds() / 1e6)
        elif dtype == pl.Binary:
            cell = cell.bin.encode("hex")
        elif not (dtype.is_integer() or dtype == pl.Float64):
            # By way of text, the float32 0.1 is 0.1 and not 0.10000000149.
            cell = cell.cast(pl.String)
        cells.append(cell.alias(name))
    return frame.select(cells)


def _read(document: Document) -> Iterator[Piece]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    first = 1
    try:
        with document.binary() as stream:
            file = pq.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            unpacked = max(sum(group.total_byte_size for group in groups), 8 * file.metadata.num_rows)
            if unpacked > (most := limits.unpacked_bytes(document.size)):
                raise SourceError(
                    f"it unpacks to more than {most // limits.MIB:,} MiB, the limit for its size. Split it."
                )
            names = list(distinct_headers(tuple(file.schema_arrow.names)))
            for batch in file.iter_batches(_ROWS):
                cells = _flat(pl.DataFrame(batch.rename_columns(names)))
                yield Sheet(cells.with_row_index(LINE, first), decimal=".")
                first += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        raise SourceError(f"the Parquet data is cut or damaged ({error}). Copy it again.") from None


READER = Reader("parquet", lambda document: document.start.startswith(b"PAR1"), _read)
