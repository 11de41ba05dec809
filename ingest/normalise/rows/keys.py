"""A row's key: equal for the same row, however it arrived.

Keys are stored and `run_id` shows them, so this arithmetic is part of the stored format. Polars' own hash may
change between versions; XXH3 does not. A NULL adds nothing, so a new column changes no key.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, reduce
from operator import add

import polars as pl
import polars_hash

from ingest.normalise.cells import maps
from ingest.normalise.cells.canonical_names import with_canonical_names
from ingest.records import conform, typed
from ingest.schema import TABLES, Table
from ingest.vocabulary.headers import is_stamp

# A column of hashes of the measurements and ids in `extra`.
EXTRA_KEY = "\0extra key"


def keyed(rows: pl.DataFrame, name: str, paths: Mapping[str, str], scopes: dict[str, str]) -> pl.DataFrame:
    """Rows ready to store. `scopes` remembers, by path, what keeps a file's rows apart from others'."""
    table = TABLES[name]
    if table.kind != "keyed":
        return conform(rows, name)
    rows = typed(rows, name)
    present = set(rows.columns)
    rows = with_canonical_names(rows, name)
    rows = rows.with_columns(
        (pl.col(key).fill_null(maps.EMPTY) if key in present else pl.lit(maps.EMPTY).alias(key))
        for key, column in table.columns.items()
        if column.type == "map"
    )
    rows = rows.with_columns(row_keys(rows, table)).drop(EXTRA_KEY, strict=False)
    key = pl.col("row_key")
    if table.apart_by_source:
        # A file's scope is its first content, so a copy shares it and an edit keeps it.
        contents = rows.group_by("source_id").agg(key.unique().bitwise_xor())
        for source_id, content in contents.iter_rows():
            scopes.setdefault(paths[source_id], str(content))
        scope = pl.col("source_id").replace_strict(
            {each: scopes[paths[each]] for each in contents["source_id"]}
        )
        rows = rows.with_columns(row_key=scoped(key, scope))
    if table.id_column:
        rows = rows.with_columns(hexadecimal(rows["row_key"]).alias(table.id_column))
    return conform(rows, name)


def _text(value: pl.Expr) -> pl.Expr:
    return polars_hash.NonCryptographicHashingNameSpace(value).xxh3_64()


def text_keys(texts: pl.Series) -> pl.Series:
    """Equal for rows of equal text, however they are parsed."""
    return texts.to_frame("text").select(text_key=_text(pl.col("text")).reinterpret(signed=True)).to_series()


def _whole(value: pl.Expr) -> pl.Expr:
    return value.cast(pl.Int64, strict=False).reinterpret(signed=False)


def _measurement(value: pl.Expr, is_ordinary: bool = False) -> pl.Expr:
    """Rounded to the six decimals that a dataset viewer shows, and from 1 up to four.

    Rounding twice makes it hardly matter which way the viewer broke a tie. `is_ordinary` promises values
    from 1 to 1e12, and only saves work.
    """
    micros = (value * 1e6 + 0.5).cast(pl.Int64, strict=False, wrap_numerical=is_ordinary)
    coarse = (micros + (50 + 10**8)) // 100
    return _whole(
        coarse if is_ordinary else pl.when(micros < 10**6).then(micros).otherwise(coarse).fill_null(value)
    )


def _term(name: str, value: pl.Expr) -> pl.Expr:
    """One column's share of a multiply-add hash; NULL for a NULL. Unsigned arithmetic wraps."""
    digest = hashlib.sha256(name.encode()).digest()
    factor, offset = (pl.lit(int.from_bytes(half) | 1, pl.UInt64) for half in (digest[:8], digest[8:16]))
    return value * factor + offset


@cache
def _column_term(name: str, kind: str, is_ordinary: bool) -> pl.Expr:
    cell = pl.col(name)
    if kind == "measure":
        return _term(name, _measurement(cell, is_ordinary))
    if kind == "float":
        # A double's low bits are mostly zero, and a multiply-add hash needs them to differ.
        bits = cell.reinterpret(dtype=pl.UInt64)
        return _term(name, bits ^ (bits // 2**32))
    return _term(name, _text(cell) if kind in ("text", "map") else _whole(cell))


def extra_key(cells: pl.DataFrame) -> pl.Series | None:
    """The hash of the extras, named by their keys, that tell one run from its repeat."""
    terms = []
    for key in cells.columns:
        if not is_stamp(key):
            text = pl.col(key).cast(pl.String).str.strip_chars()
            number = text.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False).fill_nan(None)
            word = pl.when(~text.str.to_lowercase().is_in(maps.MISSING_VALUES)).then(text)
            # A float would round a long id, such as a time in nanoseconds.
            is_id = text.str.contains(r"^\d{16,}$")
            terms.append(
                _term(f"extra.{key}", pl.coalesce(pl.when(~is_id).then(_measurement(number)), _text(word)))
            )
    return cells.select(pl.sum_horizontal(terms).fill_null(0)).to_series() if terms else None


def row_keys(rows: pl.DataFrame, table: Table) -> pl.Series:
    by_gaps: dict[int, list[pl.Expr]] = defaultdict(list)
    for cells in rows.get_columns():
        column, gaps = table.columns.get(cells.name), cells.null_count()
        if cells.name == EXTRA_KEY:
            by_gaps[gaps].append(pl.col(EXTRA_KEY))
        elif column and column.role != "note" and gaps < len(cells):
            is_measure = column.type == "float" and column.role == "measure"
            is_ordinary = bool(is_measure and cells.min() >= 1 and cells.max() < 1e12)  # type: ignore[operator]
            by_gaps[gaps].append(
                _column_term(column.name, "measure" if is_measure else column.type, is_ordinary)
            )
    total = pl.repeat(0, rows.height, dtype=pl.UInt64, eager=True)
    for gaps, terms in by_gaps.items():
        # Passing over NULLs is slow. Columns with equally many mostly have them in the same rows, those that failed.
        summed = rows.select(reduce(add, terms)).to_series()
        if summed.null_count() != gaps:
            summed = rows.select(pl.sum_horizontal(terms)).to_series()
        total += summed.fill_null(0)
    # The high bits are folded into the low ones, so that similar rows get unlike ids.
    return (total ^ (total // 2**32)).reinterpret(signed=True).alias("row_key")


def scoped(keys: pl.Expr, scope: pl.Expr) -> pl.Expr:
    """Keys that differ from those of the same rows in another scope."""
    return (keys.reinterpret(signed=False) + _text(scope)).reinterpret(signed=True)


def unscoped(keys: pl.Expr, scope: pl.Expr) -> pl.Expr:
    return (keys.reinterpret(signed=False) - _text(scope)).reinterpret(signed=True)


def hexadecimal(keys: pl.Series) -> pl.Series:
    """Sixteen digits for each key. Polars cannot format an integer in base 16."""
    unsigned = keys.reinterpret(signed=False)
    quarters = [_four_digits().gather(unsigned // 2**shift % 2**16) for shift in (48, 32, 16, 0)]
    return pl.select(pl.concat_str(quarters)).to_series()


@cache
def _four_digits() -> pl.Series:
    two = pl.Series([f"{number:02x}" for number in range(256)])
    numbers = pl.int_range(2**16, eager=True)
    return two.gather(numbers // 256) + two.gather(numbers % 256)
