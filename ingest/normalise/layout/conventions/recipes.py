"""What a recipe table leaves to convention, or says only in its path."""

import os
import re

import polars as pl

from ingest.normalise.layout.conventions.convention import Context, Convention
from ingest.schema import TABLES
from ingest.vocabulary.names import name_key, spellings

_DATE = re.compile(r"(?<![\d.])(20\d\d-[01]\d(?:-[0-3]\d)?|2\d\.[01]\d)(?!\d)")


def release_of(path: str) -> str | None:
    """The date in a file's name or in its folder's."""
    folder, name = os.path.split(path)
    found = _DATE.search(name) or _DATE.search(os.path.basename(folder))
    return found[1] if found else None


def gpu_model_of(path: str) -> str | None:
    """The one accelerator that a file's name mentions."""
    words = re.split(r"[^A-Za-z0-9]+", os.path.basename(path))
    named = {spellings("gpu_model").get(name_key(word)) for word in words} - {None}
    return named.pop() if len(named) == 1 else None


def _completed(rows: pl.DataFrame, context: Context) -> pl.DataFrame:
    """An empty switch is off, and a table without a date of its own takes its path's."""
    switches = [name for name, column in TABLES["recipes"].columns.items() if column.type == "bool"]
    source = pl.col("source_id")
    releases = {source_id: release_of(path) for source_id, path in context.paths.items()}
    gpu_models = {source_id: gpu_model_of(path) for source_id, path in context.paths.items()}
    release = source.replace_strict(releases, return_dtype=pl.String)
    return rows.with_columns(
        *(pl.col(name).fill_null(False) for name in switches if name in rows.schema),
        release=pl.col("release").fill_null(release) if "release" in rows.schema else release,
        file_gpu_model=source.replace_strict(gpu_models, return_dtype=pl.String),
    )


CONVENTION = Convention(lambda table, keys: table == "recipes", complete=_completed)
