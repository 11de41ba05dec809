"""Every trainer that is known. A new one is a module in `trainers/` with a `TRAINER`."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from ingest.readers.training.lookups import Record
from ingest.readers.training.trainer import Trainer


@cache
def trainers() -> dict[str, Trainer]:
    """By name. The one without a name, whose lines any log may have, is last."""
    package = import_module(f"{__package__}.trainers")
    modules = (
        import_module(f"{package.__name__}.{module.name}") for module in iter_modules(package.__path__)
    )
    found: list[Trainer] = [module.TRAINER for module in modules]
    return {trainer.name: trainer for trainer in sorted(found, key=lambda one: (not one.name, one.name))}


def by_config(keys: Iterable[str]) -> Trainer | None:
    top_level = {str(key).partition(".")[0] for key in keys}
    owners = (one for one in trainers().values() if any(map(top_level.issuperset, one.config_keys)))
    return next(owners, None)


def by_step(record: Record) -> Trainer | None:
    return next((trainer for trainer in trainers().values() if trainer.step_key in record), None)
