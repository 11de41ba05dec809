"""One name for each model, accelerator, method and dtype, however the source spells it."""

from functools import partial

import polars as pl

from ingest.normalise.cells.parsing import Distinct
from ingest.schema import TABLES
from ingest.vocabulary.names import NAMED_COLUMNS, canonical
from ingest.vocabulary.tpu import parse_slice

# The column `name` of a reference table holds the values of this column.
_NAME_OF = {"accelerators": "gpu_model", "models": "model"}


def with_canonical_names(rows: pl.DataFrame, table: str) -> pl.DataFrame:
    """Where the table has a `source_` column for a name, that keeps the source's own spelling."""
    columns, present = TABLES[table].columns, set(rows.columns)
    kinds = {name: name for name in NAMED_COLUMNS} | ({"name": _NAME_OF[table]} if table in _NAME_OF else {})
    named = [name for name in kinds if name in present]
    if not named:
        return rows
    rows = rows.hstack(
        [rows[n].alias(f"source_{n}") for n in named if f"source_{n}" in columns.keys() - present]
    )
    names = Distinct(rows[named])
    if "gpu_model" in named and "num_gpus" in columns and (slices := _slices_in(names.rows["gpu_model"])):
        rows = _with_chips(rows, slices)
        names = Distinct(rows[named])
    return rows.with_columns(names.convert(name, partial(canonical, kinds[name])) for name in named)


def _slices_in(names: pl.Series) -> dict[str, tuple[str, int]]:
    return {name: found for name in set(names) - {None} if (found := parse_slice(name))}


def _with_chips(rows: pl.DataFrame, slices: dict[str, tuple[str, int]]) -> pl.DataFrame:
    """The rows with each slice as a TPU and a count. A count that the source states stays: slices may be many."""
    written = pl.col("gpu_model")
    chips = written.replace_strict(
        {name: count for name, (_, count) in slices.items()}, default=None, return_dtype=pl.Int64
    )
    return rows.with_columns(
        gpu_model=written.replace({name: tpu for name, (tpu, _) in slices.items()}),
        num_gpus=pl.col("num_gpus").fill_null(chips) if "num_gpus" in rows.schema else chips,
    )
