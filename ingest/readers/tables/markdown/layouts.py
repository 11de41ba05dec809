"""Turn a table of any layout into one record per run: by rows, transposed, or with several runs in a row."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ingest.normalise.cells.compound import BRACKETED
from ingest.normalise.cells.parsing import clean_text
from ingest.normalise.layout.columns import distinct_headers
from ingest.normalise.layout.wide import VARIANT, ColumnGroup, groups, speed_groups
from ingest.readers.tables.markdown.headers import Headers
from ingest.readers.tables.markdown.page import PipeTable, Row
from ingest.schema.runs import RESULTS
from ingest.vocabulary.headers import header_factor, unit_factor
from ingest.vocabulary.labels import read_label
from ingest.vocabulary.wordings import quantity_of


@dataclass(frozen=True)
class Record:
    line: int
    raw: str
    # By the source's own headers.
    cells: dict[str, str]
    # What labels say of it, by our names. Cells outweigh these.
    facts: dict[str, str] = field(default_factory=dict)
    footnotes: str | None = None


def without_notes(table: PipeTable, rows: list[Row]) -> tuple[PipeTable, list[Row]]:
    """Under `Peak memory (weights)`, the second figure of `61 GiB (14 GiB)` is no peak, and no other run."""
    noted = {
        place
        for place, name in enumerate(table.header.cells)
        if (match := BRACKETED.fullmatch(name))
        and quantity_of(match[1]) == ("peak_memory_gib", None)
        and not unit_factor("runs", "peak_memory_gib", match[2])
        and any(BRACKETED.fullmatch(row.cells[place]) for row in rows)
    }

    def cut(row: Row) -> Row:
        cells = [cell.partition("(")[0].strip() if at in noted else cell for at, cell in enumerate(row.cells)]
        return replace(row, cells=cells)

    return (replace(table, header=cut(table.header)), list(map(cut, rows))) if noted else (table, rows)


def records(table: PipeTable, rows: list[Row], headers: Headers) -> list[Record]:
    """The records of a table's whole rows."""
    names = distinct_headers(tuple(table.header.cells))
    has_results = any(headers.target(name) in RESULTS for name in names)
    if not has_results and any(_holds_results(row, headers) for row in rows):
        return list(_transposed(table.header, rows, headers))
    by_rows = [
        Record(row.line, row.raw, dict(zip(names, row.cells, strict=False)), {}, row.footnotes)
        for row in rows
    ]
    found = groups(names, headers.target, [*table.headings[-1:], names[0]])
    # The groups share a sheet, so each quantity keeps its first spelling.
    spellings: dict[tuple[str, float], str] = {}
    for group in found:
        for name, (quantity, column) in group.columns.items():
            spelling = spellings.setdefault((column, header_factor("runs", column, quantity)), quantity)
            group.columns[name] = spelling, column
            headers.learn(spelling, column)
    unmapped = (name for name in names if not headers.is_mapped(name) or headers.is_measure(name))
    found = found or speed_groups(
        {name: [record.cells[name] for record in by_rows] for name in unmapped}, headers.target
    )
    return [run for record in by_rows for run in _narrowed(record, found)] if found else by_rows


def _holds_results(row: Row, headers: Headers) -> bool:
    """Whether a row starts with the name of a result, or of a speed whose cells have a unit."""
    name, *cells = row.cells
    read = headers.cell_reader(name, ())
    facts = (read(cell) or () for cell in cells) if read else ()
    return headers.target(name) in RESULTS or any(column in RESULTS for said in facts for column in said)


def _transposed(header: Row, rows: list[Row], headers: Headers) -> Iterator[Record]:
    corner = header.cells[0]
    is_row = headers.target(corner) not in ("settings", "extra")
    rows = [header, *rows] if is_row else rows
    names = distinct_headers(tuple(row.cells[0] for row in rows))
    for position, title in enumerate(header.cells[1:], 1):
        cells = {name: row.cells[position] for name, row in zip(names, rows, strict=True)}
        facts = {}
        if not is_row:
            label = read_label(title)
            is_plain = label.is_understood or len(header.cells) == 2
            facts = read_label(corner).facts | label.facts | ({} if is_plain else {VARIANT: title})
        raw = " | ".join([title, *(f"{name}: {cell}" for name, cell in cells.items())])
        yield Record(header.line, raw, cells, facts)


def _narrowed(record: Record, found: list[ColumnGroup]) -> list[Record]:
    grouped = {name for group in found for name in group.columns}
    common = {name: cell for name, cell in record.cells.items() if name not in grouped}
    runs = [
        replace(
            record,
            cells=common | {quantity: record.cells[name] for name, (quantity, _) in group.columns.items()},
            facts=group.facts,
        )
        for group in found
    ]
    # An empty place in a grid is no run. A row of nothing else is kept, to be rejected.
    filled = [
        run
        for run, group in zip(runs, found, strict=True)
        if any(clean_text(record.cells[name]) for name in group.columns)
    ]
    return filled or runs[:1]
