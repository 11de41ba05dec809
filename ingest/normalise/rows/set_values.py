"""Facts that the user states: with `--set` for what a file lacks, with `--override` for what it has wrong."""

from collections.abc import Mapping
from functools import lru_cache

import polars as pl

from ingest.errors import UsageError
from ingest.normalise.cells.dates import parse_dates
from ingest.normalise.cells.maps import kernel_list, with_entries
from ingest.normalise.cells.numbers import check_range, parse_numbers
from ingest.normalise.cells.parsing import clean_text
from ingest.normalise.cells.switches import switch
from ingest.options import COLUMN_NAMES, Options
from ingest.records import DTYPES, SOURCE, Sheet
from ingest.schema import TABLES, Column
from ingest.vocabulary.headers import map_key, meaning


def split_given(table: str, given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The values for this table's columns, and those for its settings. Other tables' columns are left out."""
    columns, settings = {}, {}
    for name, value in given.items():
        if found := meaning(table, name):
            columns[found.column] = value
        elif name not in COLUMN_NAMES and "settings" in TABLES[table].columns:
            settings[map_key(name.removeprefix("settings."))] = value
    return columns, settings


def given_columns(options: Options) -> list[str]:
    """The columns, of any table, that `--set` and `--override` supply, so that they need no header."""
    stated = {**options.set, **options.override}
    return [*stated, *(name for table in TABLES for name in split_given(table, stated)[0])]


def fill(rows: pl.DataFrame, table: str, options: Options) -> pl.DataFrame:
    """The rows, with the values of `--set` wherever they have none. Each is read as a cell would be."""
    return _with_values(rows, table, options.set, options, outweighs=False)


def overridden(rows: pl.DataFrame, table: str, options: Options) -> pl.DataFrame:
    """The rows, with the values of `--override` in place of their own."""
    return _with_values(rows, table, options.override, options, outweighs=True)


def _with_values(
    rows: pl.DataFrame, table: str, given: Mapping[str, str], options: Options, outweighs: bool
) -> pl.DataFrame:
    if not given:
        return rows
    columns, settings = split_given(table, given)
    factors = {found.column: found.factor for name in given if (found := meaning(table, name))}
    values = []
    for name, text in columns.items():
        column = TABLES[table].columns[name]
        parsed = _typed(column, text, factors[name], options.decimal, options.date_order, options.timezone)
        value = pl.lit(parsed, DTYPES[column.type])
        keeps_own = name in rows.columns and not outweighs
        values.append((pl.col(name).fill_null(value) if keeps_own else value).alias(name))
    rows = rows.with_columns(values)
    if settings:
        own = rows.get_column("settings", default=pl.repeat(None, rows.height, dtype=pl.String, eager=True))
        rows = rows.with_columns(settings=with_entries(own, settings, outweighs))
    return rows


@lru_cache(maxsize=256)
def _typed(
    column: Column,
    text: str,
    factor: float,
    decimal: str | None,
    date_order: str | None,
    timezone: str | None,
) -> object:
    cell = pl.Series([text])
    if column.type == "bool":
        if (state := switch(text)) is None:
            raise UsageError(f'--set {column.name}: "{text}" is neither true nor false.')
        return state
    if column.type == "timestamp":
        values, bad = parse_dates(cell, cell, column.name, Options(date_order=date_order, timezone=timezone))
    elif column.type in ("int", "float"):
        sheet = Sheet(pl.DataFrame({SOURCE: cell, "cell": cell}))
        # TOML writes numbers with a point, whatever the data's mark.
        mark = "," if decimal == "," and "," in text else "."
        parsed, bad = parse_numbers(sheet, {column.name: (column, "cell", factor)}, mark)
        values, out_of_range = check_range(parsed[column.name], column, cell)
        bad = pl.concat([bad, *out_of_range])
    else:
        return kernel_list(text) if column.name == "fast_kernels" else clean_text(text)
    if bad.height:
        raise UsageError(f"--set {column.name}: {bad['reason'][0]}")
    return values[0]
