"""Bring a sheet to one value in each cell, before it is parsed: take compound cells and extracted parts apart."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from ingest.errors import UsageError
from ingest.normalise.cells.compound import QUALIFIER, REST, reader_of
from ingest.normalise.cells.parsing import MISSING
from ingest.normalise.layout.columns import ColumnPlan, headers_of
from ingest.options import COLUMN_NAMES, Options
from ingest.records import Sheet
from ingest.schema import TABLES
from ingest.vocabulary.headers import header_key, map_key
from ingest.vocabulary.units import UNITS
from ingest.vocabulary.wordings import RATES, quantity_of

GPUS_PER_NODE = 8
# Cheap tests that pass every compound cell, so that Python sees few others.
_MAY_HOLD_MORE = {"model": r"[ (]", "num_gpus": r"[^\d.,\s]"}


def with_extracts(sheet: Sheet, plan: ColumnPlan, options: Options) -> Sheet:
    """The sheet with a column for each `--extract`, which outweighs any other that means the same."""
    given = {*plan.headers, *options.set, *options.override}
    usual = {name: rule for name, rule in plan.convention.extract.items() if name not in given}
    cells, targets = sheet.cells, {}
    for name, rule in (usual | dict(options.extract)).items():
        if (part := _extracted(cells, name, rule)) is None or (
            name not in options.extract and not part.count()
        ):
            continue
        header = f"{name} (extracted)" if name in cells.columns else name
        targets[header] = name if name in COLUMN_NAMES else "settings"
        cells = cells.with_columns(part.alias(header))
    return replace(sheet, cells=cells, map=sheet.map | targets) if targets else sheet


def _extracted(cells: pl.DataFrame, name: str, rule: str) -> pl.Series | None:
    """None if the sheet has no such header."""
    if ":" not in rule:
        raise UsageError(f"--extract {name}={rule} lacks its pattern. Write it like 'model=name:^([^_]+)'")
    # A header may hold a colon too.
    for at in (found.start() for found in re.finditer(":", rule)):
        for header in headers_of(cells):
            if header_key(header) == header_key(rule[:at]):
                pattern = rule[at + 1 :]
                try:
                    return (
                        cells[header].cast(pl.String).str.extract(pattern, min(re.compile(pattern).groups, 1))
                    )
                except (re.error, pl.exceptions.ComputeError):
                    raise UsageError(
                        f'--extract {name}: "{pattern}" is not a regular expression, or uses lookaround.'
                    ) from None
    return None


def with_plain_cells(sheet: Sheet, plan: ColumnPlan, options: Options) -> Sheet:
    """The sheet with what its compound cells hold moved to the columns where it belongs."""
    if plan.table not in ("runs", "recipes"):
        return sheet
    cells, meant = sheet.cells, {header: name for name, header in plan.headers.items()}
    mapped = set(map(header_key, options.map))
    facts: list[pl.Series] = []
    for header in headers_of(cells):
        column = meant.get(header)
        is_open = column or header_key(header) not in mapped
        read = reader_of(header, column, plan.headers.keys()) if is_open else None
        if not read or not (cells[header].dtype == pl.String or column is None):
            continue
        written = cells[header].cast(pl.String)
        found = {text: said for text in _suspects(written, column, plan) if (said := read(text.strip()))}
        if not found:
            continue
        for name in dict.fromkeys(name for said in found.values() for name in said if name != REST):
            values = {text: said[name] for text, said in found.items() if name in said}
            facts.append(written.replace_strict(values, default=None, return_dtype=pl.String).alias(name))
        rest = written.replace({text: said[REST] or None for text, said in found.items() if REST in said})
        is_speed = column is None and (quantity_of(header) or ("",))[0] == "speed"
        if is_speed and (rate := next((fact.name for fact in facts if fact.name in RATES), None)):
            # Left where it is, a figure without a unit would make its run a failure.
            bare = pl.when(~rest.str.strip_chars().str.to_lowercase().is_in(MISSING)).then(rest)
            facts.append(pl.select(bare + " (no unit)").to_series().alias(rate))
            rest = rest.clear(len(rest))
        cells = cells.drop(header) if column is None and not rest.count() else cells.with_columns(rest)
    return with_facts(replace(sheet, cells=cells), plan, facts) if cells is not sheet.cells else sheet


def _suspects(texts: pl.Series, column: str | None, plan: ColumnPlan) -> pl.Series:
    stored = TABLES[plan.table].columns.get(column or "")
    if stored and stored.type == "float":
        units = "|".join(re.escape(unit) for unit in UNITS.get(stored.unit or "", ()))
        texts = texts.filter(~texts.str.contains(rf"(?i)^[-+\d.,e\s]*({units})$"))
    distinct = texts.unique(maintain_order=True).drop_nulls()
    return distinct.filter(distinct.str.contains(_MAY_HOLD_MORE.get(column or "", ".")))


def with_facts(sheet: Sheet, plan: ColumnPlan, facts: list[pl.Series]) -> Sheet:
    """The sheet with facts, each named by our column or a setting, wherever its own cells are empty."""
    cells, targets = sheet.cells, dict(sheet.map)
    homes: Mapping[str, str] = plan.settings | plan.headers
    for values in facts:
        header = homes.get(values.name, values.name)
        if values.name == "num_gpus" and (nodes := plan.headers.get("num_nodes")):
            # Beside several nodes, `8x H100` may describe one of them.
            several, count = (column.cast(pl.Float64, strict=False) for column in (cells[nodes], values))
            values = values.set(((several > 1) & (count <= GPUS_PER_NODE)).fill_null(False), None)
        if values.name == QUALIFIER and header in cells.columns:
            both = pl.concat_str(pl.col(header), values, separator=", ", ignore_nulls=True)
            values = cells.select(both.replace("", None)).to_series()
        elif header in cells.columns:
            own = cells[header].cast(pl.String)
            is_empty = own.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)
            values = values.zip_with(is_empty & values.is_not_null(), own)
        elif map_key(header) in COLUMN_NAMES:
            targets[header] = header
        cells = cells.with_columns(values.alias(header))
    return replace(sheet, cells=cells, map=targets)
