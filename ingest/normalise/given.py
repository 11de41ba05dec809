"""Facts that the user states with `--set`, for what a file lacks."""

from collections.abc import Mapping
from functools import lru_cache

import polars as pl

from ingest.errors import UsageError
from ingest.headers import map_key, meaning
from ingest.normalise.dates import parse_dates
from ingest.normalise.maps import with_defaults
from ingest.normalise.numbers import check_range, parse_numbers
from ingest.normalise.switches import switch
from ingest.options import COLUMN_NAMES, Options
from ingest.pieces import DTYPES, SOURCE, Sheet
from ingest.schema import TABLES, Column


def split_given(table: str, given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The values for this table's columns, and those for its settings. Other tables' columns are left out."""
    columns, settings = {}, {}
    for name, value in given.items():
        if found := meaning(table, name):
            columns[found.column] = value
        elif name not in COLUMN_NAMES and "settings" in TABLES[table].columns:
            settings[map_key(name.removeprefix("settings."))] = value
    return columns, settings


def fill(rows: pl.DataFrame, table: str, given: Mapping[str, str]) -> pl.DataFrame:
    """The rows, with the given values wherever they have none."""
    columns, settings = split_given(table, given)
    values = []
    for name, text in columns.items():
        column = TABLES[table].columns[name]
        value = pl.lit(_typed(column, text), DTYPES[column.type])
        values.append((pl.col(name).fill_null(value) if name in rows.columns else value).alias(name))
    rows = rows.with_columns(values)
    if settings:
        own = rows.get_column("settings", default=pl.repeat(None, rows.height, dtype=pl.String, eager=True))
        rows = rows.with_columns(settings=with_defaults(own, settings))
    return rows


@lru_cache(maxsize=256)
def _typed(column: Column, text: str) -> object:
    cell = pl.Series([text])
    if column.type == "bool":
        if (state := switch(text)) is None:
            raise UsageError(f'--set {column.name}: "{text}" is neither true nor false.')
        return state
    if column.type == "timestamp":
        values, bad = parse_dates(cell, cell, column.name, Options())
    elif column.type in ("int", "float"):
        sheet = Sheet(pl.DataFrame({SOURCE: cell, "cell": cell}))
        parsed, bad = parse_numbers(sheet, {column.name: (column, "cell", 1.0)}, ".")
        values, out_of_range = check_range(parsed[column.name], column, cell)
        bad = pl.concat([bad, *out_of_range])
    else:
        return text.strip()
    if bad.height:
        raise UsageError(f"--set {column.name}: {bad['reason'][0]}")
    return values[0]
