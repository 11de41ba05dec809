"""The `settings` and `extra` maps, as canonical JSON text: equal maps are equal text."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache

import polars as pl

from ingest.normalise.cells.parsing import by_value, clean_text, per_distinct
from ingest.normalise.cells.switches import switch
from ingest.vocabulary.headers import map_key

EMPTY = "{}"
MISSING_VALUES = ["", "null", "nan", "n/a", "na", "<na>", "#n/a"]
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)?(\.\d+)?(e[-+]?\d{1,2})?")
_STAYS_TEXT = re.compile(
    r"version|release|commit|revision|cuda|nccl|driver|torch|python|container|(^|_)(id|sha)$"
)


@lru_cache(maxsize=4096)
def setting_value(key: str, text: str, decimal: str | None = None) -> str | None:
    """One spelling for each value: `2.0` is `2`, `TRUE` is `true`. A version stays as written.

    >>> setting_value("rank", "2.0"), setting_value("cuda_version", "12.10")
    ('2', '12.10')
    """
    text = text.strip()
    lower = text.lower()
    if lower in MISSING_VALUES:
        return None
    if lower in ("true", "false", "none"):
        return lower
    if decimal == "," and re.fullmatch(r"-?\d+,\d+(e[-+]?\d+)?", lower):
        lower = lower.replace(",", ".")
    elif decimal == "." and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", lower):
        lower = lower.replace(",", "")
    if (
        _STAYS_TEXT.search(key)
        or len(lower) > 20
        or not re.match(r"[-+.]*\d", lower)
        or not _NUMBER.fullmatch(lower)
    ):
        return text
    number = float(lower)
    return text if lower.isdigit() and number > 1e15 else repr(number).removesuffix(".0")


def kernel_list(text: str) -> str | None:
    """One spelling for `fast_kernels`, which arrives as a Python list, a JSON list or an array.

    >>> kernel_list("['True', 'True']") == kernel_list('["True","True"]')
    True
    """
    items = re.findall(r"[\w.-]+", clean_text(text) or "")
    if not items or all(switch(item) is False or item.lower() == "none" for item in items):
        return None
    return str([item.capitalize() if switch(item) is not None else item for item in items])


def encode(values: Mapping[str, str | None]) -> str:
    """The stored form of a map of settings."""
    canonical = {key: setting_value(key, value) for key, value in values.items() if value is not None}
    kept = {key: value for key, value in canonical.items() if value is not None}
    return json.dumps(kept, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def with_entries(settings: pl.Series, entries: Mapping[str, str], outweighs: bool) -> pl.Series:
    last = entries if outweighs else {}
    return by_value(settings.fill_null(EMPTY), lambda text: encode({**entries, **json.loads(text), **last}))


def merged(first: pl.Series, second: pl.Series) -> pl.Series:
    """Each row's two maps as one; the second wins."""

    def merge(pairs: pl.DataFrame) -> pl.DataFrame:
        maps = [
            encode(json.loads(one or EMPTY) | json.loads(other or EMPTY)) for one, other in pairs.iter_rows()
        ]
        return pl.DataFrame({"map": maps}, {"map": pl.String})

    return per_distinct(pl.DataFrame({"first": first, "second": second}), merge).to_series()


def settings_of(cells: pl.DataFrame, decimal: str | None) -> pl.Series:
    """The map of cells that are named by their keys. A column `settings` may hold a whole map."""
    values = {
        key: by_value(cells[key], lambda text, key=key: setting_value(key, text, decimal))  # type: ignore[misc]
        for key in cells.columns
        if key != "settings"
    }
    own = _as_json(pl.DataFrame(values)) if values else pl.repeat(EMPTY, cells.height, eager=True)
    return merged(by_value(cells["settings"], _written_map), own) if "settings" in cells.columns else own


def extra_of(cells: pl.DataFrame) -> pl.Series:
    """The map of cells that are named by their keys, with the values as written."""

    def as_json(distinct: pl.DataFrame) -> pl.DataFrame:
        text = pl.all().cast(pl.String).str.strip_chars()
        present = pl.when(~text.str.to_lowercase().is_in(MISSING_VALUES)).then(text)
        return _as_json(distinct.select(present)).to_frame()

    return per_distinct(cells, as_json).to_series()


def unpacked(maps: pl.Series) -> pl.DataFrame:
    """A column for each key of maps that are written as JSON objects of text."""
    decoded = maps.cast(pl.String).str.json_decode(pl.Map(pl.String, pl.String))
    keys = decoded.map.keys().explode().drop_nulls().unique(maintain_order=True)
    return pl.DataFrame({key: decoded.map.get(key) for key in keys})


def _as_json(values: pl.DataFrame) -> pl.Series:
    members = [
        pl.when(pl.col(key).is_not_null()).then(pl.struct(key).struct.json_encode().str.slice(1).str.head(-1))
        for key in sorted(values.columns)
    ]
    body = pl.concat_str(members, separator=",", ignore_nulls=True)
    return values.select(pl.concat_str(pl.lit("{"), body, pl.lit("}"))).to_series()


def _written_map(text: str) -> str:
    """A map from a cell that holds JSON, or `{a=1, b=2}` as DuckDB prints it."""
    try:
        value = json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        pairs = [pair.partition("=") for pair in re.split(r"[,;] *", text.strip("{} "))]
        value = {key: rest for key, _, rest in pairs} if all(sign for _, sign, _ in pairs) else None
    if not isinstance(value, dict):
        return encode({"settings": text})
    texts = {key: member if isinstance(member, str) else json.dumps(member) for key, member in value.items()}
    return encode({map_key(key): member for key, member in texts.items()})
