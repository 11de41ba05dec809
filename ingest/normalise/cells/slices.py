"""A TPU slice's name in the accelerator column gives both the accelerator and the number of chips."""

import polars as pl

from ingest.vocabulary.tpu import parse_slice


def slices_in(names: pl.Series) -> dict[str, tuple[str, int]]:
    return {name: found for name in set(names) - {None} if (found := parse_slice(name))}


def with_chips(rows: pl.DataFrame, slices: dict[str, tuple[str, int]]) -> pl.DataFrame:
    """The rows with each slice as a TPU and a count. A count that the source states stays: slices may be many."""
    written = pl.col("gpu_model")
    chips = written.replace_strict(
        {name: count for name, (_, count) in slices.items()}, default=None, return_dtype=pl.Int64
    )
    return rows.with_columns(
        gpu_model=written.replace({name: tpu for name, (tpu, _) in slices.items()}),
        num_gpus=pl.col("num_gpus").fill_null(chips) if "num_gpus" in rows.schema else chips,
    )
