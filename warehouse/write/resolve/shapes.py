"""The rows of `log_models`, from shapes that are stored as JSON."""

import json

import polars as pl

from ingest.records import polars_schema


def as_columns(rows: pl.DataFrame) -> pl.DataFrame:
    models = [json.loads(row.pop("model_shape")) | row for row in rows.iter_rows(named=True)]
    return pl.DataFrame(models, polars_schema("log_models"))
