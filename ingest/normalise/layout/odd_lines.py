"""Read, one by one, the few lines that are not plain rows: blank, short, long or oddly quoted."""

import csv
import re
from functools import lru_cache
from itertools import takewhile

import polars as pl

from ingest.normalise.layout.columns import is_results_header
from ingest.records import LINE, RAW, SOURCE, reject, rejects
from ingest.vocabulary.headers import meaning

_END = "\x01"
_MOST_LINES_IN_A_CELL = 200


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


def oddly_quoted(lines: pl.DataFrame, separator: str, width: int) -> list[int]:
    """The positions of lines whose quotes are not those of plain CSV, and of the lines that continue them."""
    cell = rf'(?:"(?:[^"]|"")*"|[^"{re.escape(separator)}]*)'
    irregular = (~lines[RAW].str.contains(f"^{cell}(?:{re.escape(separator)}{cell})*$")).arg_true()
    sources, texts = lines[SOURCE].to_list(), lines[RAW].to_list()
    taken: list[int] = []
    for at in irregular:
        if not taken or at > taken[-1]:
            taken += range(at, at + _record(_following(sources, texts, at), separator, width)[1])
    return taken


@lru_cache(maxsize=64)
def _needed(header: tuple[str, ...]) -> int:
    """The cells that a line must have. A recipe may leave out its last switches, which are off where empty."""
    if is_results_header(header):
        return len(header)
    switches = takewhile(
        lambda name: meaning("recipes", name) and not meaning("runs", name), reversed(header)
    )
    return len(header) - len(list(switches))


def mend(odd: pl.DataFrame, header: tuple[str, ...], separator: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows among the lines, each as its source, line, text and cells; and the rejects."""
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
        if cells is not None and len(cells) >= _needed(header) and not "".join(cells[width:]).strip():
            mended.append([source, line, text, *(cell or None for cell in [*cells, *[""] * width][:width])])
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
    rows = pl.DataFrame(mended, {**odd.schema, **dict.fromkeys(header, pl.String)}, orient="row")
    return rows, rejects(bad).rows.with_columns(source_id=pl.Series(bad_sources)) if bad else pl.DataFrame()
