"""Split lines of delimited text into cells. Each row keeps its line's number and text."""

import csv
import re

import polars as pl

from ingest.pieces import LINE, RAW, SOURCE, Block, Sheet, reject, rejects

# Polars pads a short line with nulls. A mark added to each line shows whether it ended where it should.
_MARK = "\x01"
_MARKED = "\0mark"
_MOST_LINES_IN_A_CELL = 200
csv.field_size_limit(1 << 30)


def split_blocks(blocks: list[tuple[str, Block]]) -> tuple[Sheet, pl.DataFrame]:
    """The cells of blocks with one header, each with its source's id, and the rejects among the lines."""
    header, separator = blocks[0][1].header, blocks[0][1].separator
    texts = [block.data + b"\n" if block.data[-1:] not in b"\n" else block.data for _, block in blocks]
    data = b"".join(texts)
    lines = _numbered(pl.read_lines(data or b"\n", name=RAW).head(len(data)), blocks, texts)
    odd = lines.clear()
    if b'"' in data:
        cell = rf'(?:"(?:[^"]|"")*"|[^"{re.escape(separator)}]*)'
        raw = pl.col(RAW)
        quoted = lines.with_row_index("at").filter(raw.str.contains('"', literal=True))
        irregular = quoted.filter(~raw.str.contains(f"^{cell}(?:{re.escape(separator)}{cell})*$"))["at"]
        if len(irregular):
            is_odd = pl.int_range(pl.len()).is_in(
                _with_continuations(lines, irregular, separator, len(header))
            )
            odd, lines = lines.filter(is_odd), lines.filter(~is_odd)
            data = "\n".join([*lines[RAW], ""]).encode()
    schema = dict.fromkeys([*header, _MARKED], pl.String)
    cells = pl.DataFrame(schema=schema)
    if lines.height:
        cells = pl.read_csv(
            data.replace(b"\n", f"{separator}{_MARK}\n".encode()),
            has_header=False,
            separator=separator,
            schema=schema,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
    rows = lines.hstack(cells)
    is_whole = rows[_MARKED].eq_missing(_MARK)
    rows, bad = rows.drop(_MARKED), pl.DataFrame()
    if odd.height or not is_whole.all():
        odd = pl.concat([odd, lines.filter(~is_whole)]).sort(SOURCE, LINE)
        mended, bad = _mend(odd, header, separator)
        rows = rows.filter(is_whole)
        if mended:
            rows = pl.concat([rows, pl.DataFrame(mended, rows.schema, orient="row")]).sort(SOURCE, LINE)
    return Sheet(rows, comma_is_likely=separator == ";"), bad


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
            csv.reader([text + "\n", _MARK], delimiter=separator, skipinitialspace=separator != "\t")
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


def _with_continuations(lines: pl.DataFrame, irregular: pl.Series, separator: str, width: int) -> list[int]:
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
        cells, taken = _record(_following(sources, texts, at) if '"' in text else [text], separator, width)
        if taken > 1 and numbers[at + taken - 1] != line + taken - 1:
            cells, taken = None, 1
        text, at = "\n".join(texts[at : at + taken]), at + taken
        if cells is not None and (not "".join(cells).strip() or text.startswith("#")):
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
