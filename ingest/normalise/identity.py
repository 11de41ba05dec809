"""A row's key: equal for the same row, however it arrived.

Keys are stored and `run_id` shows them, so this arithmetic is part of the stored format. Polars' own hash may
change between versions; XXH3 does not. A NULL adds nothing, so a new column changes no key.
"""

import hashlib

import polars as pl
import polars_hash

from ingest.headers import is_stamp
from ingest.schema import Table

# A column of hashes of the measurements and ids in `extra`.
EXTRA_KEY = "\0extra key"
_ODD = pl.lit(0xBF58476D1CE4E5B9, pl.UInt64)


def _salt(name: str) -> pl.Expr:
    return pl.lit(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little"), pl.UInt64)


def _text(value: pl.Expr) -> pl.Expr:
    return polars_hash.NonCryptographicHashingNameSpace(value).xxh3_64()


def _whole(value: pl.Expr) -> pl.Expr:
    return value.cast(pl.Int64, strict=False).reinterpret(signed=False)


def _measurement(value: pl.Expr) -> pl.Expr:
    # Rounded first to the six decimals that a dataset viewer shows. From 1 up, two more digits are dropped,
    # so that it hardly matters which way the viewer broke a tie. Beyond 1e12 there are no decimals to lose.
    micros = (value * 1e6 + 0.5).cast(pl.Int64, strict=False)
    return _whole(
        pl.when(micros < 10**6).then(micros).otherwise((micros + 50) // 100 + 10**6).fill_null(value)
    )


def _mixed(name: str, value: pl.Expr) -> pl.Expr:
    spread = (value ^ _salt(name)) * _ODD
    return ((spread ^ (spread // 2**29)) * _ODD).fill_null(0)


def _sum(parts: list[pl.Expr]) -> pl.Expr:
    # Unsigned arithmetic wraps.
    return pl.sum_horizontal(parts)


def extra_key(cells: pl.DataFrame) -> pl.Series | None:
    """The hash of the extras, named by their keys, that tell one run from its repeat."""
    parts = []
    for key in cells.columns:
        if not is_stamp(key):
            text = pl.col(key).cast(pl.String).str.strip_chars()
            number = text.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False).fill_nan(None)
            word = pl.when(~text.str.to_lowercase().is_in(["", "null", "nan", "n/a", "na"])).then(text)
            parts.append(_mixed(f"extra.{key}", pl.coalesce(_measurement(number), _text(word))))
    return cells.select(_sum(parts)).to_series() if parts else None


def row_keys(rows: pl.DataFrame, table: Table) -> pl.Series:
    parts = [pl.col(EXTRA_KEY)] if EXTRA_KEY in rows.schema else []
    for name, column in table.columns.items():
        if column.role == "note" or name not in rows.schema or rows[name].null_count() == rows.height:
            continue
        cell = pl.col(name)
        if column.type in ("text", "map"):
            value = _text(cell)
        elif column.type == "float":
            value = _measurement(cell) if column.role == "measure" else cell.reinterpret(dtype=pl.UInt64)
        else:
            value = _whole(cell)
        parts.append(_mixed(name, value))
    total = _sum(parts) if parts else pl.repeat(0, pl.len(), dtype=pl.UInt64)
    return rows.lazy().select(total.reinterpret(signed=True).alias("row_key")).collect().to_series()


def scoped(keys: pl.Expr, scope: pl.Expr) -> pl.Expr:
    """Keys that differ from those of the same rows in another scope."""
    return _mixed("scope", keys.reinterpret(signed=False) + _text(scope)).reinterpret(signed=True)


def hexadecimal(keys: pl.Expr) -> pl.Expr:
    """Sixteen digits for each key."""
    return keys.map_batches(_hexadecimal, pl.String, is_elementwise=True)


def _hexadecimal(keys: pl.Series) -> pl.Series:
    import pyarrow as pa

    # Polars cannot format an integer in base 16, but it can encode the same eight bytes.
    array = keys.rechunk().to_arrow()
    octets = pa.Array.from_buffers(pa.binary(8), len(array), array.buffers(), offset=array.offset)
    return pl.Series(octets).bin.encode("hex")
