"""What a column's header means: one of our columns, a setting, or an extra."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from ingest.schema import TABLES
from ingest.vocabulary.units import MULTIPLIERS, RARE_UNITS, UNITS, unit_key

_SAME_WORDS = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], "second"),
    **dict.fromkeys(["tok", "toks", "token"], "tokens"),
    **dict.fromkeys(["h", "hr", "hours"], "hour"),
    **dict.fromkeys(["chip", "device"], "gpu"),
    "percent": "pct",
    "utilisation": "utilization",
    "nr": "num",
}
_UNIT_IN_BRACKETS = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
_UNIT_AS_SUFFIX = re.compile(r"(.+?)(?:[ _,]+in)?[ _,]+([^ _,]+)")

# A word that marks a measurement, a time, an id or a note. Anything else may define the configuration.
_EXTRA_WORDS = re.compile(
    r"(^|_)(loss|accuracy|acc|perplexity|ppl|score|throughput|latency|time|timestamp|date|duration|elapsed|"
    r"runtime|seconds?|ms|minutes|hours?|days|at|id|uuid|url|link|notes?|comments?|description|remarks?|"
    r"user|owner|author|host|hostname|memory|mem|vram|power|watts|energy|joules|kwh|temp|util|utilization|"
    r"mfu|hfu|t?flops?|tps|wps|speed|speedup|efficiency|cost|price|usd|repeat|repetition|rep|trial|attempt|"
    r"seed|index|unnamed|row|log|message|per_s|secs?|peak_(\w+_)?[gm]i?b|grad_norm|std|stddev|wandb)(_|$)"
    r"|^(run|name|no|column_\d+)$"
)
# These outweigh the words above: `power_limit` and `dataset_id` are settings.
_SETTING_WORDS = re.compile(
    r"(^|_)(limit|cap|budget|enabled?|use|mode|strategy|policy|type|fn|function|scale|scaling|offload|efficient|"
    r"fraction|format|dataset|config|commit|image|after|parallel|fused|chunked|optimization|pinned|pin)(_|$)"
)
_MEASURED = re.compile(r"(^|_)(per_s|per_sec|per_second|throughput)(_|$)")
# An export's stamps, row numbers and remarks change from one export of a run to the next.
_STAMP = re.compile(
    r"(^|_)(created|exported?|updated|modified|ingested|downloaded|generated|index|unnamed|row|notes?|"
    r"comments?|remarks?|description)(_|$)|^(column_\d+|no)$"
)


@dataclass(frozen=True)
class Meaning:
    column: str
    # Turns a number in the header's unit into one in the column's.
    factor: float = 1.0


def _words(header: str) -> list[str]:
    text = header.lower().replace("/", " per ").replace("%", " pct ").replace("$", " usd ")
    return re.findall(r"[^\W_]+", text)


@lru_cache(maxsize=8192)
def header_key(header: str) -> str:
    """A header without case, spacing and abbreviations: `Tokens / sec` is `tokens_per_second`.

    >>> header_key("Tokens / sec") == header_key("tokens_per_second")
    True
    """
    return "".join(_SAME_WORDS.get(word, word) for word in _words(header))


def by_header_key(mapped: Mapping[str, str]) -> dict[str, str]:
    """The user's `--map`, to be looked up by `header_key`."""
    return {header_key(theirs): ours for theirs, ours in mapped.items()}


@lru_cache(maxsize=8192)
def map_key(header: str) -> str:
    """The key of `settings` or `extra` for a header: `Activation Checkpointing` is snake case."""
    return "_".join(_words(header))


@cache
def _known(table: str) -> dict[str, str]:
    known = {}
    for column in TABLES[table].own_columns:
        if column.role != "note" and column.type != "map":
            for name in filter(None, [column.name, *column.aliases.split(";")]):
                known[header_key(name)] = known["".join(_words(name))] = column.name
    return known


def _lookup(table: str, header: str) -> str | None:
    known = _known(table)
    return known.get(header_key(header)) or known.get("".join(_words(header)))


def unit_factor(table: str, column: str, unit: str) -> float | None:
    """What to multiply by to turn `unit` into the column's; None if it is no unit of that quantity."""
    quantity = TABLES[table].columns[column].unit
    return UNITS[quantity].get(unit_key(unit)) if quantity else None


def header_factor(table: str, column: str, header: str) -> float:
    """The factor of the unit that a header ends with, for a column that the user mapped it to."""
    matches = (pattern.fullmatch(header.strip()) for pattern in (_UNIT_IN_BRACKETS, _UNIT_AS_SUFFIX))
    factors = (_mapped_factor(table, column, match[2].strip()) for match in matches if match)
    return next(filter(None, factors), 1.0)


def unknown_unit(table: str, column: str, header: str) -> str | None:
    """What a mapped header has in brackets, if its column has a unit and that is none of them."""
    match = _UNIT_IN_BRACKETS.fullmatch(header.strip())
    if not match or not TABLES[table].columns[column].unit or meaning(table, header):
        return None
    return None if _mapped_factor(table, column, match[2].strip()) else match[2]


def _mapped_factor(table: str, column: str, unit: str) -> float | None:
    quantity = TABLES[table].columns[column].unit or ""

    def known(unit: str) -> float | None:
        return unit_factor(table, column, unit) or RARE_UNITS.get((quantity, unit_key(unit)))

    if factor := known(unit):
        return factor
    if unit in ("k", "K", "M") and quantity.startswith("tokens"):
        return MULTIPLIERS[unit]
    return MULTIPLIERS[unit[0]] * factor if unit[:1] in MULTIPLIERS and (factor := known(unit[1:])) else None


@lru_cache(maxsize=8192)
def meaning(table: str, header: str) -> Meaning | None:
    """The column of a table that a header surely means.

    >>> meaning("runs", "Step time (ms)")
    Meaning(column='step_seconds', factor=0.001)
    """
    if column := _lookup(table, header):
        # `peak_memory` alone could be bytes or percent.
        unitless = TABLES[table].columns[column].unit == "gib" and not header_key(header).endswith("gib")
        return None if unitless else Meaning(column)
    for pattern in (_UNIT_IN_BRACKETS, _UNIT_AS_SUFFIX):
        if not (match := pattern.fullmatch(header.strip())):
            continue
        name, unit = match.groups()
        if _lookup(table, name) == "step_seconds" and re.search(r"(?i)(?<![ _]in)[ _]min$", header):
            # `step_time_min` is more likely the shortest step than minutes.
            return None
        # `GPU power avg (W)` is `gpu_power_avg_watts`.
        for column in (_lookup(table, name), _lookup(table, f"{name} watts"), _lookup(table, f"{name} pct")):
            if column and (factor := unit_factor(table, column, unit)):
                return Meaning(column, factor)
        column = _lookup(table, name)
        if column == "peak_memory_gib" and unit_key(unit) in UNITS["percent"]:
            return Meaning("gpu_memory_peak_pct")
        if column and pattern is _UNIT_IN_BRACKETS and not TABLES[table].columns[column].unit:
            same = _lookup(table, unit) == column
            if same or (column == "seq_len" and unit_key(unit) in ("t", "tokens")):
                return Meaning(column)
    return None


def is_extra(key: str) -> bool:
    """Whether an unknown column is a measurement, time, id or note. In doubt it is a setting."""
    return bool(_MEASURED.search(key) or (_EXTRA_WORDS.search(key) and not _SETTING_WORDS.search(key)))


def is_stamp(key: str) -> bool:
    """Whether an extra may differ between two exports of one run."""
    return bool(_STAMP.search(key))
