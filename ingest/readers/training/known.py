"""Every trainer whose console output is known. A new one is a module in this folder with a `TRAINER`."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from ingest.readers.training.trainer import Trainer


@cache
def trainers() -> dict[str, Trainer]:
    """By name. The one without a name, whose lines any log may have, is last."""
    package = import_module(f"{__package__}.trainers")
    modules = (import_module(f"{package.__name__}.{each.name}") for each in iter_modules(package.__path__))
    found: list[Trainer] = [module.TRAINER for module in modules if hasattr(module, "TRAINER")]
    return {each.name: each for each in sorted(found, key=lambda each: (not each.name, each.name))}
