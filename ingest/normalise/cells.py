"""What the parsers of cells share."""

from collections.abc import Callable
from typing import Any

import polars as pl

# In lower case. In a setting, `none` and `-` may be values; see `maps`.
MISSING = ["", "null", "none", "nan", "n/a", "na", "<na>", "nat", "#n/a", "\\n", "-", "--", "–", "—", "?"]
FAULTS = pl.Schema({"row": pl.UInt32(), "column": pl.String(), "reason": pl.String()})


def faults(where: pl.Series, column: str, reason: str, texts: pl.Series) -> pl.DataFrame:
    """One fault for each true row; `{}` in the reason stands for the cell."""
    rows = where.arg_true()
    shown = pl.col("text").cast(pl.String).str.strip_chars().str.head(60).fill_null("")
    before, marker, after = reason.partition("{}")
    text = pl.concat_str(pl.lit(before), shown, pl.lit(after)) if marker else pl.lit(reason)
    frame = pl.DataFrame({"row": rows, "text": texts.gather(rows)})
    return frame.select("row", column=pl.lit(column), reason=text)


def by_value(
    cells: pl.Series, convert: Callable[[str], Any], dtype: type[pl.DataType] = pl.String
) -> pl.Series:
    """Convert each distinct text once. For columns of names, which hold few."""
    cells = cells.cast(pl.String)
    old = cells.drop_nulls().unique()
    new = pl.Series([convert(text) for text in old], dtype=dtype)
    if dtype == pl.String and new.equals(old):
        return cells
    return cells.replace_strict(old, new, default=None, return_dtype=dtype)


def per_distinct(frame: pl.DataFrame, compute: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """`compute(frame)`, worked out once for each distinct row."""
    key = frame.hash_rows()
    first = key.arg_unique()
    return compute(frame[first])[key.replace_strict(key.gather(first), pl.int_range(len(first), eager=True))]


def clean_text(text: str) -> str | None:
    text = text.strip()
    return None if text.lower() in MISSING else text
