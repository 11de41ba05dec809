"""Split lines of delimited text into cells. Each row keeps its line's number and text."""

import csv
import re

import polars as pl

from ingest.pieces import LINE, RAW, SOURCE, Block, Sheet, reject, rejects

_END = "\x01"
_MOST_LINES_IN_A_CELL = 200
csv.field_size_limit(1 << 30)


def split_blocks(blocks: list[tuple[str, Block]]) -> tuple[Sheet, pl.DataFrame]:
    """The cells of blocks with one header, each with its source's id, and the rejects among the lines."""
    header, separator = blocks[0][1].header, blocks[0][1].separator
    texts = [block.data + b"\n" if block.data[-1:] not in b"\n" else block.data for _, block in blocks]
    data = b"".join(texts)
    lines = _numbered(pl.read_lines(data or b"\n", name=RAW).head(len(data)), blocks, texts)
    odd = lines.clear()
    cells = _parse(data, header, separator)
    if cells is None or cells.height != lines.height:
        # A stray quote, or a cell of several lines.
        is_odd = pl.int_range(pl.len()).is_in(_oddly_quoted(lines, separator, len(header)))
        odd, lines = lines.filter(is_odd), lines.filter(~is_odd)
        cells = _parse("\n".join([*lines[RAW], ""]).encode(), header, separator)
        if cells is None or cells.height != lines.height:
            odd, lines, cells = pl.concat([odd, lines]), lines.clear(), _no_cells(header)
    rows, bad = lines.hstack(cells), pl.DataFrame()
    is_whole = _is_whole(rows, header)
    if odd.height or not is_whole.all():
        mended, bad = _mend(pl.concat([odd, lines.filter(~is_whole)]).sort(SOURCE, LINE), header, separator)
        rows = rows.filter(is_whole)
        if mended:
            rows = pl.concat([rows, pl.DataFrame(mended, rows.schema, orient="row")]).sort(SOURCE, LINE)
    return Sheet(rows, comma_is_likely=separator == ";"), bad


def _no_cells(header: tuple[str, ...]) -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(header, pl.String))


def _parse(data: bytes, header: tuple[str, ...], separator: str) -> pl.DataFrame | None:
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(header, pl.String),
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        return None


def _is_whole(rows: pl.DataFrame, header: tuple[str, ...]) -> pl.Series:
    """Whether the cells, separators and quotes add up to the line. Polars pads a short line, and cuts a long one."""
    raw = pl.col(RAW)
    quotes = (
        pl.when(raw.str.contains('"', literal=True))
        .then(raw)
        .str.count_matches('"', literal=True)
        .fill_null(0)
    )
    in_cells = pl.sum_horizontal(pl.col(name).str.len_bytes() for name in header)
    counted = rows.lazy().select(
        rest=raw.str.len_bytes() - in_cells, quotes=quotes, comment=raw.str.starts_with("#")
    )
    adds_up = (pl.col("rest") == pl.col("quotes") + len(header) - 1) & (pl.col("quotes") % 2 == 0)
    return counted.select(adds_up & ~pl.col("comment")).collect().to_series()


def _numbered(lines: pl.DataFrame, blocks: list[tuple[str, Block]], texts: list[bytes]) -> pl.DataFrame:
    counts = [text.count(b"\n") for text in texts] if len(texts) > 1 else [lines.height]
    places = pl.DataFrame(
        {SOURCE: [source for source, _ in blocks], LINE: [block.first_line for _, block in blocks]}
    )
    places = places.with_columns(pl.int_ranges(pl.col(LINE), pl.col(LINE) + pl.Series(counts)))
    return places.filter(pl.Series(counts) > 0).explode(LINE).hstack(lines)


def _cells(text: str, separator: str) -> list[str] | None:
    """The cells of one record; None if a quote is left open."""
    try:
        records = list(
            csv.reader([text + "\n", _END], delimiter=separator, skipinitialspace=separator != "\t")
        )
    except csv.Error:
        return None
    return records[0] if len(records) == 2 else None


def _record(texts: list[str], separator: str, width: int) -> tuple[list[str] | None, int]:
    """The cells of the record that starts the lines, and how many lines it takes."""
    if (cells := _cells(texts[0], separator)) is not None:
        return cells, 1
    for taken, text in enumerate(texts[1:], 2):
        # A line as wide as the header is a row, which a stray quote above must not swallow.
        if (
            len(_cells(text, separator) or ()) >= width > 2
            and '"' + separator not in text[: text.find(separator) + 1]
        ):
            break
        if '"' in text and (cells := _cells("\n".join(texts[:taken]), separator)) is not None:
            return (cells, taken) if len(cells) == width else (None, 1)
    return None, 1


def _following(sources: list[str], texts: list[str], at: int) -> list[str]:
    end = at + _MOST_LINES_IN_A_CELL
    return [
        text for source, text in zip(sources[at:end], texts[at:end], strict=True) if source == sources[at]
    ]


def _oddly_quoted(lines: pl.DataFrame, separator: str, width: int) -> list[int]:
    """The positions of lines whose quotes are not those of plain CSV, and of the lines that continue them."""
    cell = rf'(?:"(?:[^"]|"")*"|[^"{re.escape(separator)}]*)'
    irregular = (~lines[RAW].str.contains(f"^{cell}(?:{re.escape(separator)}{cell})*$")).arg_true()
    sources, texts = lines[SOURCE].to_list(), lines[RAW].to_list()
    taken: list[int] = []
    for at in irregular:
        if not taken or at > taken[-1]:
            taken += range(at, at + _record(_following(sources, texts, at), separator, width)[1])
    return taken


def _mend(
    odd: pl.DataFrame, header: tuple[str, ...], separator: str
) -> tuple[list[list[object]], pl.DataFrame]:
    """Read, one by one, the few lines that are not plain rows: blank, short, long or oddly quoted."""
    sources, numbers, texts = (odd[name].to_list() for name in (SOURCE, LINE, RAW))
    width, at = len(header), 0
    mended: list[list[object]] = []
    bad, bad_sources = [], []
    while at < len(texts):
        source, line, text = sources[at], numbers[at], texts[at]
        cells, taken = _cells(text, separator), 1
        if cells is None:
            cells, taken = _record(_following(sources, texts, at), separator, width)
        if taken > 1 and numbers[at + taken - 1] != line + taken - 1:
            cells, taken = None, 1
        text, at = "\n".join(texts[at : at + taken]), at + taken
        # `#3,8,100` is a row whose first cell starts with a hash; `# note` is a comment.
        is_comment = text.startswith(("#", "```")) and len(cells or ()) != width
        if is_comment or (cells is not None and not "".join(cells).strip()):
            continue
        if text.startswith("#") and not re.match(r"#\d", text):
            bad.append(reject(line, "the row is commented out. Delete it, or the #.", text))
            bad_sources.append(source)
            continue
        if cells is not None and len(cells) >= width and not "".join(cells[width:]).strip():
            mended.append([source, line, text, *(cell or None for cell in cells[:width])])
            continue
        if cells is None:
            reason, column = "a quote is never closed.", None
        elif len(cells) < width:
            reason = f"the line is short: it has {len(cells)} of the header's {width} cells."
            column = header[len(cells)]
        else:
            reason = f"the line has {len(cells)} cells and the header {width}. Quote cells that hold the separator."
            column = None
        bad.append(reject(line, reason, text, column))
        bad_sources.append(source)
    return mended, rejects(bad).rows.with_columns(source_id=pl.Series(bad_sources)) if bad else pl.DataFrame()
