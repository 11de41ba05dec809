"""Split lines of delimited text into cells. Each row keeps its line's number and text."""

import io
import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

import polars as pl

from ingest.errors import SourceError
from ingest.normalise.cells.numbers import has_marks, shows_only_commas
from ingest.normalise.layout.odd_lines import mend, oddly_quoted
from ingest.options import Options
from ingest.records import LINE, RAW, SOURCE, Block, Sheet

# Polars pads a short line and cuts a long one. So each line is given one more cell, which is in its place only
# if the line is as wide as the header. It is a number, since a short line may put it in a column of numbers.
_MARK, _MARK_COLUMN = "-7e-97", "\0mark"
_SAMPLE_LINES = 2048

# A sheet, and the rejects among its lines.
Split = tuple[Sheet, pl.DataFrame]


def split_blocks(blocks: list[tuple[str, Block]]) -> Split:
    """The cells, as text, of blocks with one header. Each block comes with its source's id."""
    header, separator = blocks[0][1].header, blocks[0][1].separator
    data = b"".join(_ended(block.data) for _, block in blocks)
    lines = _places(blocks).hstack(pl.read_lines(data or b"\n", name=RAW).head(len(data)))
    odd = lines.clear()
    cells = _parse(data, header, separator)
    if cells is None or cells.height != lines.height:
        # A stray quote, or a cell of several lines.
        is_odd = pl.int_range(pl.len()).is_in(oddly_quoted(lines, separator, len(header)))
        odd, lines = lines.filter(is_odd), lines.filter(~is_odd)
        cells = _parse("\n".join([*lines[RAW], ""]).encode(), header, separator)
        if cells is None or cells.height != lines.height:
            odd, lines, cells = pl.concat([odd, lines]), lines.clear(), _no_cells(header)
    rows, bad = lines.hstack(cells.drop(_MARK_COLUMN)), pl.DataFrame()
    is_plain = _is_plain(cells)
    if odd.height or not is_plain.all():
        mended, bad = mend(pl.concat([odd, lines.filter(~is_plain)]).sort(SOURCE, LINE), header, separator)
        rows = rows.filter(is_plain)
        if mended.height:
            rows = pl.concat([rows, mended]).sort(SOURCE, LINE)
    return Sheet(rows, comma_is_likely=separator == ";"), bad


class LargeTable:
    """Splits the blocks of one file. A column that has held only plain numbers is parsed straight to numbers.

    That only saves time. The first lines, and each block in which it fails, are split as text, and teach which
    columns to give up.
    """

    def __init__(self, source_id: str, first: Block, numeric: Collection[str], options: Options) -> None:
        """`numeric` has the headers that mean numbers."""
        self._source_id, self._numeric = source_id, set(numeric)
        takes_points = options.decimal != "," and first.separator != ";"
        self._plain = set(numeric) if takes_points and not options.extract else set()
        self._infers_mark = takes_points and not options.decimal
        self._marks: set[str] = set()
        # A failed try is a wasted parse. Trying stops once it has failed more often than it has worked.
        self._tries = 2
        if self._plain and (sample := b"".join(islice(io.BytesIO(first.data), _SAMPLE_LINES))):
            self._learn(split_blocks([(source_id, replace(first, data=sample))])[0].cells)

    def split(self, block: Block) -> Split:
        tried = self._plain if self._tries > 0 else set()
        if tried and (split := self._typed(block, tried)):
            self._tries += 1
            self._require_one_mark(block, None)
            return split
        sheet, bad = split_blocks([(self._source_id, block)])
        if tried:
            self._learn(sheet.cells)
            # Where no cell was to blame, the block's lines are.
            self._tries -= self._plain == tried
        self._require_one_mark(block, sheet.cells)
        return sheet, bad

    def _require_one_mark(self, block: Block, texts: pl.DataFrame | None) -> None:
        """Each block infers its own decimal mark, and one that shows no other takes `1.234` as it is written.

        `texts` is None for a block whose numbers were parsed directly, which `_typed` has searched for marks.
        """
        if not self._infers_mark:
            return
        if texts is None or not self._has_marks(texts):
            self._marks.update("." if re.search(rb"\.\d{3}\b", block.data) else "")
        elif shows_only_commas(pl.concat(texts[name] for name in self._numeric)):
            self._marks.add(",")
        if len(self._marks) > 1:
            raise SourceError(
                "one part of it has decimal commas, and another only numbers such as 1.234. "
                "Name the decimal mark: --decimal . or --decimal ,"
            )

    def _learn(self, cells: pl.DataFrame) -> None:
        plain = {name for name in self._plain if _is_numbers(cells[name])}
        self._plain = set() if self._has_marks(cells.drop(plain)) else plain

    def _has_marks(self, cells: pl.DataFrame) -> bool:
        texts = (column for column in cells if column.name in self._numeric and column.dtype == pl.String)
        return any(
            has_marks(column.filter(column.cast(pl.Float64, strict=False).is_null()).drop_nulls())
            for column in texts
        )

    def _typed(self, block: Block, numbers: set[str]) -> Split | None:
        cells = _parse(_ended(block.data), block.header, block.separator, numbers)
        if cells is None or cells.height != block.n_lines or self._has_marks(cells):
            return None
        lines = _places([(self._source_id, block)]).hstack(pl.read_lines(block.data, name=RAW))
        rows, bad = lines.hstack(cells.drop(_MARK_COLUMN)), pl.DataFrame()
        if not (is_plain := _is_plain(cells)).all():
            mended, bad = mend(lines.filter(~is_plain), block.header, block.separator)
            rows = rows.filter(is_plain)
            if mended.height:
                is_alike = all(_is_numbers(mended[name]) for name in numbers) and not self._has_marks(mended)
                if not is_alike or mended[RAW].str.contains("\n").any():
                    return None
                rows = pl.concat([rows, mended.cast(rows.schema)]).sort(LINE)
        return Sheet(rows, may_hold_header=False), bad


def _is_numbers(texts: pl.Series) -> bool:
    return texts.cast(pl.Float64, strict=False).null_count() == texts.null_count()


def _ended(data: bytes) -> bytes:
    return data if data[-1:] in b"\n" else data + b"\n"


def _places(blocks: list[tuple[str, Block]]) -> pl.DataFrame:
    """The source and the number of each line."""
    counts = pl.Series([block.n_lines for _, block in blocks])
    firsts = pl.DataFrame(
        {SOURCE: [source for source, _ in blocks], LINE: [block.first_line for _, block in blocks]}
    )
    ranges = firsts.with_columns(pl.int_ranges(pl.col(LINE), pl.col(LINE) + counts))
    return ranges.filter(counts > 0).explode(LINE)


def _no_cells(header: tuple[str, ...]) -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys([*header, _MARK_COLUMN], pl.String))


def _parse(
    data: bytes, header: tuple[str, ...], separator: str, numbers: Collection[str] = ()
) -> pl.DataFrame | None:
    try:
        return pl.read_csv(
            data.replace(b"\n", f"{separator}{_MARK}\n".encode()),
            has_header=False,
            separator=separator,
            schema={name: pl.Float64 if name in numbers else pl.String for name in [*header, _MARK_COLUMN]},
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        ).rechunk()
    except pl.exceptions.PolarsError:
        return None


def _is_plain(cells: pl.DataFrame) -> pl.Series:
    """Whether a line is as wide as the header, is no comment, and has no quotes that Polars took for text."""
    is_plain = cells[_MARK_COLUMN].eq_missing(_MARK)
    for position, column in enumerate(cells):
        # The least text tells cheaply whether any starts with a space or a hash.
        if column.dtype == pl.String and isinstance(least := column.min(), str) and least < "$":
            is_plain &= column.str.contains('^ +"' if position else '^(#| +")').ne_missing(True)
    return is_plain
