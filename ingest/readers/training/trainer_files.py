"""How a trainer's config and its records of steps are described, wherever they are found.

The same config lies in a YAML file and in a tracker; the same record is a line of a step file and a row of a
tracker's history. A module of this package that has `FILES` is found by itself.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from ingest.readers.training.trainer import Facts

Record = Mapping[str, Any]


@dataclass(frozen=True)
class TrainerFiles:
    # What any file of the trainer says: its `framework`, and its `wrapper` if it is one.
    identity: Facts
    # A config is the trainer's if it has all the top-level keys of one of these groups.
    config_keys: tuple[tuple[str, ...], ...] = ()
    read_config: Callable[[Record], Facts] = lambda config: {}
    # Names under which the trainer itself saves its config in the run's folder.
    saved_configs: tuple[str, ...] = ()
    # A record of a step is the trainer's if it has this key.
    step_key: str | None = None
    # A record in the keys of a Statement's steps, or for a wrapper in those of Trainer's history.
    read_step: Callable[[Record], dict[str, Any]] = dict
    # Whether a record is the one that the trainer writes when it has finished.
    is_last: Callable[[Record], bool] = lambda record: False

    def owns(self, keys: Iterable[str]) -> bool:
        present = set(keys)
        return any(present.issuperset(group) for group in self.config_keys)


@cache
def trainers() -> list[TrainerFiles]:
    package = import_module(f"{__package__}.trainers")
    modules = (import_module(f"{package.__name__}.{each.name}") for each in iter_modules(package.__path__))
    return [module.FILES for module in modules if hasattr(module, "FILES")]


def by_config(keys: Iterable[str]) -> TrainerFiles | None:
    top_level = {str(key).partition(".")[0] for key in keys}
    return next((each for each in trainers() if each.owns(top_level)), None)


def by_step(record: Record) -> TrainerFiles | None:
    return next((each for each in trainers() if each.step_key in record), None)


def as_number(value: object) -> float | None:
    """A number, from text or a number. A loss may be NaN."""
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
    """The value at `a.b.c`, whether the config is nested or, as MLflow stores it, flat."""
    if path in config:
        return config[path]
    first, _, rest = path.partition(".")
    inner = config.get(first)
    return found(inner, rest) if rest and isinstance(inner, Mapping) else None


def is_on(value: object) -> bool:
    return str(value).lower() not in ("", "0", "false", "none", "no", "off", "{}", "[]")
