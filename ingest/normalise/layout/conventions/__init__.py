"""The conventions that a table may follow. A new one is a `Convention` in a module here, and its name below."""

from collections.abc import Iterable

from ingest.normalise.layout.conventions import harness, hf_trainer, nanotron, recipes
from ingest.normalise.layout.conventions.convention import NO_CONVENTION, Convention
from ingest.vocabulary.headers import header_key

# A table follows the first that applies.
_CONVENTIONS = (
    harness.CONVENTION,
    hf_trainer.FMS_ACCELERATION,
    hf_trainer.CONVENTION,
    nanotron.CONVENTION,
    recipes.CONVENTION,
    NO_CONVENTION,
)


def convention_of(table: str, headers: Iterable[str]) -> Convention:
    keys = set(map(header_key, headers))
    return next(convention for convention in _CONVENTIONS if convention.applies(table, keys))
