"""One name for each model, accelerator, method and dtype, however the source spells it."""

from functools import partial

import polars as pl

from ingest.normalise.cells.parsing import Distinct
from ingest.normalise.cells.slices import slices_in, with_chips
from ingest.schema import TABLES
from ingest.vocabulary.names import NAMED_COLUMNS, canonical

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
    if "gpu_model" in named and "num_gpus" in columns and (slices := slices_in(names.rows["gpu_model"])):
        rows = with_chips(rows, slices)
        names = Distinct(rows[named])
    return rows.with_columns(names.convert(name, partial(canonical, kinds[name])) for name in named)
