"""Split the lines of a `sacct` table into the cells that are read. A line that does not split has NULLs."""

import re

import polars as pl

from ingest.readers.cluster.slurm import fields
from ingest.readers.cluster.slurm.fields import CUT, FREE_TEXT
from ingest.readers.cluster.slurm.sacct_header import SacctHeader

_TEXT = pl.col("text")
_TIME = r"(?:[0-9][0-9:T/ -]{8,}|Unknown|None)?"
_RESOURCES = r"(?:[a-z][a-z0-9/:._-]*=[0-9A-Za-z.:-]+,?)*"
# What tells where a cell is, when a line holds more separators than the header.
_SHAPES = {
    "jobid": fields.JOB_OR_STEP_ID,
    "jobidraw": fields.JOB_OR_STEP_ID,
    "state": r"[A-Z_]+(?: by [0-9]+)?\+?",
    "exitcode": r"(?:[0-9]+:[0-9]+)?",
    "elapsed": r"[0-9-]+(?::[0-9]+)+",
    "nodelist": r"(?:None assigned|(?:[A-Za-z0-9._,-]|\[[0-9,-]+\])*)",
    "partition": r"[A-Za-z0-9._,-]*",
    **dict.fromkeys(("alloctres", "reqtres"), _RESOURCES),
    **dict.fromkeys(fields.TIMES, _TIME),
    **dict.fromkeys(("elapsedraw", "consumedenergyraw", "alloccpus", "ncpus", "ntasks"), "[0-9]*"),
}
_MOST_LINES_OF_A_ROW = 200


def _read_columns(header: SacctHeader) -> dict[str, int]:
    return {name: header.names.index(name) for name in fields.READ if name in header.names}


def split_cells(lines: pl.DataFrame, header: SacctHeader) -> pl.DataFrame:
    """The lines with a column for each field, and `is_split`."""
    if header.spans:
        return _fixed(lines, header)
    if header.separator == " ":
        lines = lines.with_columns(
            _TEXT.str.replace_all(r"\+(\s|$)", f"{CUT} ").str.replace_all(r"\s+", " ").str.strip_chars()
        )
    return _separated(lines, header)


def _fixed(lines: pl.DataFrame, header: SacctHeader) -> pl.DataFrame:
    def is_aligned(text: pl.Expr) -> pl.Expr:
        gaps = (text.str.slice(start - 1, 1).is_in([" ", ""]) for start, _ in header.spans[1:])
        return pl.all_horizontal(gaps)

    def cell(start: int, width: int | None) -> pl.Expr:
        text = pl.col("aligned").str.slice(start, width)
        is_cut = text.str.ends_with("+") & ~text.str.starts_with(" ")
        return pl.when(is_cut).then(text.str.replace(r"\+$", CUT)).otherwise(text).str.replace_all("\0", "")

    # sacct pads by bytes, so a letter of several bytes stands for as many places.
    by_bytes = _TEXT
    for letters, padding in (("\u0080-\u07ff", 1), ("\u0800-\uffff", 2), ("\U00010000-\U0010ffff", 3)):
        by_bytes = by_bytes.str.replace_all(f"[{letters}]", "${0}" + "\0" * padding)
    spaced = _TEXT.str.replace_all("\xa0", " ")
    return (
        lines.with_columns(spaced)
        .with_columns(aligned=pl.coalesce(pl.when(is_aligned(line)).then(line) for line in (by_bytes, _TEXT)))
        .select(
            "source_line",
            "text",
            *(cell(*header.spans[index]).alias(name) for name, index in _read_columns(header).items()),
            is_split=pl.col("aligned").is_not_null(),
        )
    )


def _cells(header: SacctHeader) -> pl.Expr:
    plain = _TEXT.str.split(header.separator)
    if header.separator not in (",", ";", "\t") and not (header.is_quoted and header.separator == "|"):
        return plain
    # Saved by a spreadsheet, which quotes cells.
    mark = header.separator
    cell = (
        pl.element().str.strip_suffix(mark).str.replace(r'(?s)^ *"(.*)"$', "${1}").str.replace_all('""', '"')
    )
    quoted = (_TEXT + mark).str.extract_all(f'(?: *"(?:[^"]|"")*"|[^{mark}]*)[{mark}]').list.eval(cell)
    return pl.when(_TEXT.str.contains('"', literal=True)).then(quoted).otherwise(plain)


def _separated(lines: pl.DataFrame, header: SacctHeader) -> pl.DataFrame:
    width, columns = pl.col("cells").list.len(), _read_columns(header)
    lines = lines.with_columns(cells=_cells(header))
    is_whole = width == len(header.names)
    picked = [
        pl.when(is_whole).then(pl.col("cells").list.get(index, null_on_oob=True)).alias(name)
        for name, index in columns.items()
    ]

    def taken(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.select("source_line", "text", *picked, is_split=is_whole)

    odd = lines.filter(~is_whole)
    if not odd.height:
        return taken(lines)
    if not FREE_TEXT.isdisjoint(header.names):
        odd = _rejoined(odd, header).with_columns(cells=_cells(header))
    parts = [lines.filter(is_whole), odd.filter(width <= len(header.names))]
    wide = _by_shape(odd.filter(width > len(header.names)), header)
    return pl.concat([*map(taken, parts), wide]).sort("source_line")


def _rejoined(odd: pl.DataFrame, header: SacctHeader) -> pl.DataFrame:
    """Lines of the wrong width, with those put together that a line break in a free text tore apart."""
    separator, names = header.separator, header.names
    first_free = min(index for index, name in enumerate(names) if name in FREE_TEXT)
    opens_row = re.compile(rf"{fields.JOB_OR_STEP_ID}{re.escape(separator)}")
    rows: list[tuple[int, str]] = []
    last = -1
    for number, text in odd.select("source_line", "text").iter_rows():
        is_torn = (
            number == last + 1
            and number - rows[-1][0] < _MOST_LINES_OF_A_ROW
            and first_free <= rows[-1][1].count(separator) < len(names) - 1
            and not (header.id_index == 0 and opens_row.match(text))
        )
        rows.append((rows[-1][0], f"{rows.pop()[1]}\n{text}") if is_torn else (number, text))
        last = number
    return pl.DataFrame(rows, schema={"source_line": pl.Int64, "text": pl.String}, orient="row")


def _by_shape(wide: pl.DataFrame, header: SacctHeader) -> pl.DataFrame:
    """Lines in which a text holds the separator. A cell that could be in two places is unknown."""
    columns = _read_columns(header)

    def pattern(free_text: str) -> str:
        other = f"[^\\x{{{ord(header.separator[0]):x}}}]*"
        shapes = (free_text if name in FREE_TEXT else _SHAPES.get(name, other) for name in header.names)
        read = {index: name for name, index in columns.items()}
        cells = (
            f"(?<{read[at]}>{shape})" if at in read else f"(?:{shape})" for at, shape in enumerate(shapes)
        )
        return "(?s)^" + pl.escape_regex(header.separator).join(cells) + "$"

    def agreed(name: str) -> pl.Expr:
        least, most = (pl.col(bound).struct.field(name) for bound in ("least", "most"))
        return pl.when(least == most).then(least).alias(name)

    return wide.with_columns(
        least=_TEXT.str.extract_groups(pattern(".*?")), most=_TEXT.str.extract_groups(pattern(".*"))
    ).select(
        "source_line",
        "text",
        *map(agreed, columns),
        is_split=agreed(header.names[header.id_index]).is_not_null(),
    )
