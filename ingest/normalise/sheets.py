"""Turn a sheet of cells into typed rows and rejects."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from operator import or_

import polars as pl

from ingest.normalise.cells.parsing import by_value, clean_text, faults
from ingest.normalise.layout import wide
from ingest.normalise.layout.columns import ColumnPlan, draft_plan, headers_of, plan_columns
from ingest.normalise.layout.conventions.convention import Context
from ingest.normalise.layout.data_rows import data_rows, refuse_other_header
from ingest.normalise.layout.not_measured import measured_part, refuse_scores
from ingest.normalise.layout.reshape import with_extracts, with_facts, with_plain_cells
from ingest.normalise.rows.cross_checks import with_layout, with_problems
from ingest.normalise.rows.keys import text_keys
from ingest.normalise.rows.notes import column_notes
from ingest.normalise.rows.set_values import fill, given_columns, overridden, split_given
from ingest.normalise.rows.shapes import shapes_in
from ingest.normalise.rows.values import typed_values, with_job_samples, with_outcome
from ingest.options import COLUMN_NAMES, Options
from ingest.records import LINE, RAW, SOURCE, Batch, Block, Note, Sheet
from ingest.schema import TABLES
from ingest.vocabulary.labels import FAMILY, SIZE

_EMPTY = "the cell is empty, and a row needs it."


def normalise(sheet: Sheet, options: Options, paths: Mapping[str, str]) -> Iterator[Batch | Note]:
    """The rows, rejects and notes of a sheet whose cells carry their `SOURCE`."""
    if sheet.table is None:
        sheet = measured_part(sheet, _with_map(sheet, options))
    if not (groups := wide.groups_in(sheet.cells, _with_map(sheet, options))):
        yield from _normalise(sheet, options, paths)
        return
    if groups[1:]:
        labels = ", ".join(f'"{next(iter(group.columns))}"' for group in groups)
        yield Note(f"Each row gives a run for each of {labels}.")
    plan = _draft(sheet, options)
    cells, passed_over = data_rows(sheet.cells, headers_of(sheet.cells), plan)
    yield from passed_over
    # An empty place in a grid is no run.
    places = [
        cells.select(
            pl.any_horizontal(by_value(cells[name], clean_text).is_not_null() for name in group.columns)
        ).to_series()
        for group in groups
    ]
    if (is_empty := ~reduce(or_, places)).any():
        bad = faults(is_empty, next(iter(groups[0].columns)), "the row gives no result.", cells[LINE])
        yield Batch("rejects", _rejects(replace(sheet, cells=cells), bad, plan))
    for group, is_filled in zip(groups, places, strict=True):
        others = [name for other in groups if other is not group for name in other.columns]
        narrow = _narrowed(replace(sheet, cells=cells.filter(is_filled).drop(others)), group, options)
        yield from _normalise(narrow, options, paths)


def _with_map(sheet: Sheet, options: Options) -> Options:
    return Options(map=sheet.map).then(options) if sheet.map else options


def _given(sheet: Sheet, options: Options) -> list[str]:
    """The columns that need no header."""
    return list(COLUMN_NAMES) if sheet.lenient else [*given_columns(options), *sheet.defaults]


def _draft(sheet: Sheet, options: Options) -> ColumnPlan:
    return draft_plan(headers_of(sheet.cells), _with_map(sheet, options), sheet.table, _given(sheet, options))


def _narrowed(sheet: Sheet, group: wide.ColumnGroup, options: Options) -> Sheet:
    """The sheet of one of a row's runs, with what its headers say among its cells."""
    cells = sheet.cells.rename({name: quantity for name, (quantity, _) in group.columns.items()})
    targets = {quantity: column for quantity, column in group.columns.values() if column}
    sheet = replace(sheet, cells=cells, map=sheet.map | targets)
    plan, facts = _draft(sheet, options), dict(group.facts)
    if name := "-".join(facts.pop(part) for part in (FAMILY, SIZE) if part in facts):
        facts[wide.VARIANT if "model" in plan.headers else "model"] = name
    return with_facts(
        sheet, plan, [pl.repeat(text, cells.height, eager=True).alias(n) for n, text in facts.items()]
    )


def _normalise(sheet: Sheet, options: Options, paths: Mapping[str, str]) -> Iterator[Batch | Note]:
    plan = _draft(sheet, options)
    cells, passed_over = data_rows(sheet.cells, headers_of(sheet.cells), plan)
    written = sheet = replace(sheet, cells=cells)
    for reshape in (with_extracts, with_plain_cells):
        if (reshaped := reshape(sheet, plan, _with_map(sheet, options))) is not sheet:
            sheet, plan = reshaped, _draft(reshaped, options)
    # Who maps the job's rate has said whose it is.
    is_page = "is_published" in sheet.defaults and "tokens_per_second" not in options.map.values()
    options = _with_map(sheet, options)
    plan = plan_columns(headers_of(sheet.cells), options, plan.table, _given(sheet, options))
    if sheet.is_found and sheet.table is None:
        refuse_scores(plan)
    yield from passed_over
    yield from column_notes(plan, options, sheet)
    if not cells.height:
        return
    rows, bad = _rows(sheet, plan, options, paths)
    if RAW in cells.columns:
        rows = rows.with_columns(text_keys(cells[RAW]))
    if bad.height:
        if sheet.may_hold_header:
            refuse_other_header(cells[bad["row"]], headers_of(cells), _draft(written, options))
        yield Batch("rejects", _rejects(written, bad, plan))
        is_good = pl.repeat(True, rows.height, eager=True).scatter(bad["row"], False)
        rows = rows.filter(is_good)
        sheet = replace(
            sheet,
            cells=sheet.cells.select(*plan.settings.values(), *plan.extra.values(), LINE).filter(is_good),
        )
    if plan.table == "runs":
        rows, mended = with_layout(rows, sheet.cells, plan)
        models, shape_checks = shapes_in(rows, sheet.cells, plan)
        rows, doubts = with_problems(rows, plan, shape_checks, is_page)
        yield from mended + doubts
        yield Batch("models", models)
    yield Batch(plan.table, rows)


def _rows(
    sheet: Sheet, plan: ColumnPlan, options: Options, paths: Mapping[str, str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A typed row for each row of cells, and the first fault of each that has any."""
    rows, found = typed_values(sheet, plan, options)
    if replaced := list(split_given(plan.table, options.override)[0]):
        found = [bad.filter(~pl.col("column").is_in(replaced)) for bad in found]
    context = Context(plan.headers, pl.concat(found)["row"], paths)
    rows = fill(plan.convention.unpack(rows, context), plan.table, options)
    rows = fill(rows, plan.table, Options(set={**sheet.defaults, **plan.convention.defaults}))
    rows = plan.convention.complete(rows, context)
    if "size" in plan.headers and "model" in rows.columns:
        size = by_value(sheet.cells[plan.headers["size"]], clean_text)
        whole = pl.concat_str("model", size, separator="-", ignore_nulls=True)
        rows = rows.with_columns(model=pl.when(pl.col("model").is_not_null()).then(whole))
    rows = overridden(rows, plan.table, options)
    if plan.table == "runs":
        rows = with_job_samples(with_outcome(rows, sheet.cells, plan, found), plan, found)
    for name in () if sheet.lenient else TABLES[plan.table].required:
        if rows[name].has_nulls():
            reason = "the pattern of --extract finds nothing." if name in options.extract else _EMPTY
            found.append(faults(rows[name].is_null(), name, reason, rows[name]))
    return rows, pl.concat(found).unique("row", keep="first", maintain_order=True).sort("row")


def plan_of(block: Block, options: Options) -> ColumnPlan:
    """Where a block's columns seem to go. Of a row that holds several runs, no column is sure."""
    headers = list(block.header)
    if wide.groups_in(pl.DataFrame(schema=dict.fromkeys(headers, pl.String)), options):
        return ColumnPlan("runs")
    return draft_plan(headers, options, None, _given(Sheet(pl.DataFrame()), options))


def _rejects(sheet: Sheet, bad: pl.DataFrame, plan: ColumnPlan) -> pl.DataFrame:
    cells = sheet.cells[bad["row"]]
    raw = pl.col(RAW) if RAW in cells.columns else pl.struct(headers_of(cells)).struct.json_encode()
    return cells.select(
        source_id=pl.col(SOURCE),
        source_line=pl.col(LINE),
        column_name=bad["column"].replace(plan.headers),
        reason=bad["reason"],
        raw_text=raw,
    )
