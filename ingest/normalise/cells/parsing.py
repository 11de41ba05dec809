"""What the parsers of cells share."""

from collections.abc import Callable
from functools import cached_property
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
    return Distinct(pl.DataFrame([cells])).convert(cells.name, convert, dtype)


class Distinct:
    """The distinct rows of some columns, so that work on them is done once for all their repeats."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame, self._key = frame, frame.hash_rows()
        first = self._key.arg_unique()
        self._first = first[self._key[first].arg_sort()]
        self.rows = frame[self._first]

    @cached_property
    def _positions(self) -> pl.Series:
        return self._key[self._first].search_sorted(self._key)

    def spread(self, values: pl.Series) -> pl.Series:
        """From a value for each distinct row, one for each row."""
        return values.gather(self._positions)

    def convert(
        self, name: str, convert: Callable[[str], Any], dtype: type[pl.DataType] = pl.String
    ) -> pl.Series:
        """A column, with each of its texts converted."""
        old = self.rows[name].cast(pl.String).to_list()
        converted = {text: convert(text) for text in set(old) - {None}}
        new = list(map(converted.get, old))
        if dtype == pl.String and new == old:
            return self._frame[name].cast(pl.String)
        return self.spread(pl.Series(name, new, dtype))


def per_distinct(frame: pl.DataFrame, compute: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """`compute(frame)`, worked out once for each distinct row."""
    distinct = Distinct(frame)
    return pl.DataFrame([distinct.spread(values) for values in compute(distinct.rows)])


def clean_text(text: str) -> str | None:
    text = text.strip()
    return None if text.lower() in MISSING else text
