"""Find the table on each sheet of a workbook."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import chain, islice

from ingest.errors import UNCLEAR_TABLES, SourceError, UnrecognisedError
from ingest.files.document import Document
from ingest.normalise.layout.columns import ColumnPlan, count_known, distinct_headers, plan_columns
from ingest.normalise.layout.data_rows import TOTAL
from ingest.normalise.rows.private import without_lines
from ingest.normalise.rows.set_values import given_columns
from ingest.options import Options
from ingest.readers.tables.unit_row import with_units
from ingest.readers.tables.xlsx.cells import as_text, without_mark
from ingest.readers.tables.xlsx.workbook import Cell, Grid, grids
from ingest.records import LINE, RAW, Batch, Note, Piece, Reader, Sheet, cells_of, reject, rejects
from ingest.schema import TABLES
from ingest.vocabulary.headers import meaning
from ingest.vocabulary.labels import read_label

_PARTS = re.compile(rb"xl/(workbook|worksheets|_rels|theme|styles)")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_ROWS_SEARCHED = 50
_SHEET = "sheet"


@dataclass
class _Table:
    title: str
    plan: ColumnPlan
    # By row number, then by header.
    rows: dict[int, dict[str, Cell]]
    headers: list[str]
    defaults: dict[str, str]
    # The rows of any other table on the sheet.
    others: Grid


def _recognise(document: Document) -> bool:
    if document.start.startswith(_OLD_OFFICE):
        return ".xls" in document.name.lower()
    is_named = document.name.lower().endswith((".xlsx", ".xlsm"))
    return document.start.startswith(b"PK\3\4") and (is_named or _PARTS.search(document.start) is not None)


def _read(document: Document) -> Iterator[Piece]:
    if document.start.startswith(_OLD_OFFICE):
        raise SourceError(
            "it is an old or a password-protected workbook. Save it as .xlsx, without a password."
        )
    tables, errors = [], {}
    for title, grid in grids(document.content()).items():
        try:
            tables += [_table(title, grid, document.options)] if grid else []
        except SourceError as error:
            errors[title] = error
    if not tables:
        ranked = sorted(
            errors.items(), key=lambda pair: getattr(pair[1], "kind", UNCLEAR_TABLES) != UNCLEAR_TABLES
        )
        title, why = ranked[0] if ranked else ("", UnrecognisedError("the workbook is empty."))
        why.args = (f'sheet "{title}": {why}' if title else str(why),)
        raise why
    for title, why in errors.items():
        if isinstance(why, UnrecognisedError) and why.kind != UNCLEAR_TABLES:
            yield Note(f'Skipped the sheet "{title}": {why}')
        else:
            yield Note(f'The sheet "{title}" was not loaded: {why}', is_problem=True)
    yield from _keep_sheets_apart([table for table in tables if table.plan.table == "runs"], document.options)
    for table in tables:
        yield from _pieces(table)


def _table(title: str, grid: Grid, options: Options) -> _Table:
    candidates = islice(grid, _ROWS_SEARCHED)
    top = max(candidates, key=lambda number: (_count_known(grid[number], options), len(grid[number])))
    others = _other_tables(grid, top, options)
    below = {number: row for number, row in grid.items() if number > top and number not in others}
    if len(grid[top]) < 2 or not below:
        raise UnrecognisedError("it holds no table.")
    columns = sorted({column for row in (grid[top], *below.values()) for column in row})
    written, first = (
        [as_text(grid[number].get(column, Cell(""))) for column in columns] for number in (top, min(below))
    )
    if united := with_units(written, first, options):
        del below[min(below)]
    names = distinct_headers(tuple(united or written))
    header = dict(zip(columns, names, strict=True))
    # A sheet called `H100` or `Llama 3 8B` states that of its rows.
    label = read_label(title)
    facts = {found.column: value for name, value in label.facts.items() if (found := meaning("runs", name))}
    defaults = facts if label.is_understood else {}
    plan = plan_columns(list(names), options, None, [*given_columns(options), *options.extract, *defaults])
    rows = {number: {header[column]: cell for column, cell in row.items()} for number, row in below.items()}
    return _Table(title, plan, rows, list(names), defaults, others)


def _count_known(row: dict[int, Cell], options: Options) -> int:
    return count_known(map(as_text, row.values()), options.map)


def _is_header(row: dict[int, Cell], options: Options) -> bool:
    if len(row) < 2 or not all(isinstance(cell.value, str) for cell in row.values()):
        return False
    return not any(as_text(cell)[0].isdigit() for cell in row.values()) and (
        _count_known(row, options) > min(2, len(row) / 2)
    )


def _other_tables(grid: Grid, top: int, options: Options) -> Grid:
    """The rows from any other header on, above or below. A repeat of the header counts if it has a title."""
    others: Grid = {}
    is_other, above = False, 0
    for number, row in grid.items():
        if number == top:
            is_other = False
        elif _is_header(row, options):
            has_title = above > top and len(grid[above]) == 1
            is_repeat = _values(row) == _values(grid[top]) and not has_title
            is_other = is_other or not is_repeat
            others |= {above: grid[above]} if has_title else {}
        if is_other:
            others[number] = row
        above = number
    return others


def _values(row: dict[int, Cell]) -> dict[int, object]:
    return {column: cell.value for column, cell in row.items()}


def _keep_sheets_apart(tables: list[_Table], options: Options) -> Iterator[Note]:
    """Where two sheets give one configuration different results, only their titles can tell why."""
    if len(tables) < 2 or options.map.get(_SHEET) == "extra":
        return
    columns = TABLES["runs"].columns
    results: dict[object, dict[str, set[object]]] = defaultdict(lambda: defaultdict(set))
    for table in tables:
        own = {name: header for name, header in table.plan.headers.items() if name in columns}
        measures = {name: header for name, header in own.items() if columns[name].role == "measure"}
        described = {
            name: header for name, header in own.items() if name not in measures
        } | table.plan.settings
        for row in table.rows.values():
            configuration = frozenset((table.defaults | _texts(row, described)).items())
            results[configuration][table.title].add(frozenset(_texts(row, measures).items()))
    rivals = {
        title
        for by_sheet in results.values()
        if set.union(*by_sheet.values()) not in by_sheet.values()
        for title in by_sheet
    }
    for table in tables:
        if table.title in rivals:
            table.defaults[_SHEET] = table.title
    if rivals:
        yield Note(
            f"The sheets {', '.join(sorted(rivals))} give the same configurations different results, so the "
            f"title is a setting. If they are repeats: --map {_SHEET}=extra"
        )


def _texts(row: dict[str, Cell], headers: dict[str, str]) -> dict[str, str]:
    return {name: as_text(row[header]) for name, header in headers.items() if header in row}


def _pieces(table: _Table) -> Iterator[Piece]:
    columns = TABLES[table.plan.table].columns
    kinds = {header: columns[name].type for name, header in table.plan.headers.items() if name in columns}
    quantities = {header for header, kind in kinds.items() if kind in ("int", "float")}
    # Numbers that were typed as text follow somebody's locale, which only the normaliser can tell.
    has_typed_marks = any(
        header in quantities and isinstance(cell.value, str) and re.search(r"\d[.,]\d", cell.value)
        for row in table.rows.values()
        for header, cell in row.items()
        if not cell.is_uncomputed
    )
    reason = "the row belongs to another table on the sheet. Give each table a sheet of its own."
    others = {number: list(map(as_text, row.values())) for number, row in table.others.items()}
    strays = [reject(number, reason, f"{table.title}: " + " | ".join(row)) for number, row in others.items()]
    yield Batch("rejects", without_lines(rejects(strays).rows, chain(*others.values())))
    rows, bad = [], []
    for number, row in table.rows.items():
        texts = {header: as_text(cell, header in quantities) for header, cell in row.items()}
        raw = f"{table.title}: " + " | ".join(texts.get(header, "") for header in table.headers)
        if fault := _fault(row, kinds, table.plan):
            bad.append(reject(number, fault[1], raw, fault[0]))
            continue
        for header, cell in row.items():
            if cell.is_uncomputed:
                del texts[header]
            elif has_typed_marks and header in quantities and not isinstance(cell.value, str):
                texts[header] = without_mark(texts[header])
        rows.append(texts | {LINE: number, RAW: raw})
    yield rejects(bad)
    decimal = None if has_typed_marks else "."
    yield Sheet(cells_of(rows, table.headers), table.plan.table, decimal, defaults=table.defaults)
    yield from _notes(table)


def _fault(row: dict[str, Cell], kinds: Mapping[str, str], plan: ColumnPlan) -> tuple[str, str] | None:
    """The header and the cause of a cell that does not hold what its author saw or typed."""
    # The normaliser passes over a total, whatever its formulas. A row that names a model is none.
    first = row.get(plan.headers.get("model", "")) or next(iter(row.values()))
    is_total = re.match(TOTAL, str(first.value))
    for header, cell in row.items():
        if cell.is_uncomputed and not is_total and header not in plan.extra.values():
            return (
                header,
                f"the formula {cell.value} has no saved result. Open the workbook and save it again.",
            )
        if isinstance(cell.value, date) and kinds.get(header) in ("int", "float", "text"):
            return header, "the spreadsheet made a date of it. Format the column as text and type it again."
    return None


def _notes(table: _Table) -> Iterator[Note]:
    header = table.plan.headers.get("framework_version") or table.plan.headers.get("release")
    versions = [row[header] for row in table.rows.values() if header in row]
    if any(isinstance(cell.value, float) and cell.number_format == "General" for cell in versions):
        yield Note(
            f'"{header}" holds numbers, and a spreadsheet stores 2.10 as 2.1. '
            "If a version ends in 0, format the column as text and type it again."
        )
    extras = set(table.plan.extra.values())
    empty = {name for row in table.rows.values() for name in extras & set(row) if row[name].is_uncomputed}
    if empty:
        yield Note(f"Formulas without a saved result are left empty in: {', '.join(sorted(empty))}.")


READER = Reader("xlsx", _recognise, _read)
