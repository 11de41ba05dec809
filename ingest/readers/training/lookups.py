"""Look up values in a trainer's config, or in its record of a step, whichever file kept it."""

import math
from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]


def as_number(value: object) -> float | None:
    """A number, from text or a number. A loss may be NaN.

    >>> as_number("2.5"), as_number("n/a")
    (2.5, None)
    """
    try:
        return None if isinstance(value, bool) else float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None


def renamed(record: Record, names: Mapping[str, str]) -> dict[str, Any]:
    """The numbers of a record that `names` lists, under our names. Of two with one name, the last counts."""
    numbers = ((ours, as_number(record.get(theirs))) for theirs, ours in names.items())
    return {
        name: value
        for name, value in numbers
        if value is not None and ("loss" in name or math.isfinite(value))
    }


def found(config: Record, path: str) -> Any:
    """The value at `a.b.c`, whether the config is nested or, as MLflow stores it, flat.

    >>> found({"model": {"dim": 8}}, "model.dim"), found({"model.dim": 8}, "model.dim")
    (8, 8)
    """
    if path in config:
        return config[path]
    first, _, rest = path.partition(".")
    inner = config.get(first)
    return found(inner, rest) if rest and isinstance(inner, Mapping) else None


def is_on(value: object) -> bool:
    return str(value).lower() not in ("", "0", "false", "none", "no", "off", "{}", "[]")
