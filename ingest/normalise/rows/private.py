"""Take secrets and the text of samples out of rows. Every row passes through here on its way to the store."""

import json
from collections.abc import Iterable
from contextlib import suppress

import polars as pl

from ingest.normalise.cells.parsing import by_value
from ingest.vocabulary.redaction import (
    NAMING,
    SIGN,
    TOKEN,
    WITHHELD,
    is_private,
    is_secret,
    may_be_private,
    redacted,
    redacted_map,
)

# Ours, or what a file is found by.
_LEFT_ALONE = {"source_id", "path", "record_kind", "block_keys"}
# Columns of values, each with the column that names them.
_NAMED_BY = (("metadata_value", "metadata_key"), ("value", "metadata_key"), ("value", "name"))


def without_private(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of any table. If nothing in them is private, it is the very same frame."""
    texts = [
        column
        for column in rows
        if column.dtype == pl.String and column.name not in _LEFT_ALONE and column.null_count() < rows.height
    ]
    cleaned = {column.name: _cleaned(column) for column in texts if _is_suspect(column.unique()).any()}
    for value, name in _NAMED_BY:
        if rows.schema.get(value) == rows.schema.get(name) == pl.String:
            pairs = rows.select(name, value).drop_nulls().unique().iter_rows()
            private = [text for key, text in pairs if is_private(key, text)]
            values = cleaned.get(value, rows[value])
            cleaned[value] = values.set(rows[value].is_in(private).fill_null(False), WITHHELD)
    changed = {name: column for name, column in cleaned.items() if not column.equals(rows[name])}
    return rows.with_columns(**changed) if changed else rows


def without_lines(rejects: pl.DataFrame, headers: Iterable[str]) -> pl.DataFrame:
    """Rejects without their text, if a column may be private: in a line's text, nothing says which part that is."""
    if "raw_text" not in rejects.columns:
        return rejects
    # A rejected line without a number may be the header of those below it.
    worded = rejects["raw_text"].filter(~rejects["raw_text"].str.contains(r"\b\d"))
    words = worded.str.extract_all(r"[A-Za-z][\w -]{0,40}").explode().drop_nulls().unique()
    if any(is_secret(word, "any words") for word in words):
        return rejects.with_columns(
            pl.col("reason").str.replace(r'(?s)".*"', WITHHELD), raw_text=pl.lit(WITHHELD)
        )
    has_private = any(may_be_private(name) or name == "metadata_value" for name in headers)
    return rejects.with_columns(raw_text=pl.lit(WITHHELD)) if has_private else rejects


def _is_suspect(texts: pl.Series) -> pl.Series:
    """A name takes five times as long to search for as a shape, and most texts give no value a name."""
    has_shape = texts.str.contains(TOKEN)
    return has_shape | texts.str.contains(NAMING) if texts.str.contains(SIGN).any() else has_shape


def _cleaned(column: pl.Series) -> pl.Series:
    places = _is_suspect(column).arg_true()
    return column.clone().scatter(places, by_value(column.gather(places), _cleaned_text))


def _cleaned_text(text: str) -> str:
    if text.startswith('{"'):
        with suppress(ValueError, RecursionError):
            kept = redacted_map(values := json.loads(text))
            return text if kept == values else json.dumps(kept, separators=(",", ":"), ensure_ascii=False)
    return redacted(text)
