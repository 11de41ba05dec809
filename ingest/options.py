"""How to read a file: from flags, from a `tunehouse.toml` beside the data, or remembered."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from ingest.errors import UsageError, did_you_mean
from ingest.schema import TABLES
from ingest.vocabulary.redaction import redacted_map

FILE_NAME = "tunehouse.toml"
# Targets of `--map` that are no column.
OTHER_TARGETS = ("settings", "extra", "status", "size")
_TABLES = ("map", "set", "override", "extract")
_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy")}
COLUMN_NAMES = frozenset(
    column.name for table in TABLES.values() if table.kind == "keyed" for column in table.own_columns
)


@dataclass(frozen=True)
class Options:
    # Their header: our column, `settings` or `extra`.
    map: Mapping[str, str] = field(default_factory=dict)
    # A column or a setting: its value wherever the file gives none.
    set: Mapping[str, str] = field(default_factory=dict)
    decimal: str | None = None
    date_order: str | None = None
    timezone: str | None = None
    # Comma-separated names of the fields of a file without a header.
    columns: str | None = None
    # A column or a setting: its value, whatever the file gives.
    override: Mapping[str, str] = field(default_factory=dict)
    # A column or a setting: `HEADER:REGEX`, the part of another column that holds it.
    extract: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Options are stored, and these two hold values.
        for name in ("set", "override"):
            object.__setattr__(self, name, redacted_map(getattr(self, name)))

    @classmethod
    def parse(cls, given: Mapping[str, Any], origin: str = "") -> "Options":
        """Options from flags or TOML, checked. `origin` leads any error message."""
        names = [option.name for option in fields(cls)]
        values: dict[str, Any] = {}
        for key, value in given.items():
            if key not in names:
                raise UsageError(f'{origin}"{key}" is not an ingest option.{did_you_mean(key, names)}')
            if value is None:
                continue
            if isinstance(value, Mapping) != (key in _TABLES):
                raise UsageError(f'{origin}"{key}" has the wrong form; see docs/ingest.md for an example.')
            if isinstance(value, Mapping):
                values[key] = {str(name): as_text(given_value) for name, given_value in value.items()}
            else:
                values[key] = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        options = cls(**values)
        options._check(origin)
        return options

    def _check(self, origin: str) -> None:
        for key, choices in _CHOICES.items():
            if getattr(self, key) not in (None, *choices):
                raise UsageError(f"{origin}{key} must be {' or '.join(map(repr, choices))}.")
        targets = [*COLUMN_NAMES, *OTHER_TARGETS]
        for theirs, ours in self.map.items():
            if ours not in targets:
                hint = did_you_mean(ours, targets)
                raise UsageError(f'{origin}cannot map "{theirs}": there is no column "{ours}".{hint}')
        if self.timezone:
            import zoneinfo

            try:
                zoneinfo.ZoneInfo(self.timezone)
            except (ValueError, OSError, zoneinfo.ZoneInfoNotFoundError):
                raise UsageError(
                    f'{origin}"{self.timezone}" is not a time zone. Give one like UTC or Europe/Dublin.'
                ) from None

    def then(self, later: "Options") -> "Options":
        """These options, overridden by later ones."""
        if not later.given:
            return self
        if not self.given:
            return later
        merged: dict[str, Any] = {name: {**getattr(self, name), **getattr(later, name)} for name in _TABLES}
        return replace(self, **later.given | merged)

    @cached_property
    def given(self) -> dict[str, Any]:
        return {option.name: value for option in fields(self) if (value := getattr(self, option.name))}

    @cached_property
    def as_json(self) -> str:
        return json.dumps(self.given, sort_keys=True)


NO_OPTIONS = Options()


def as_text(value: object) -> str:
    """A value that was given in Python or TOML, as it would be typed."""
    return str(value).lower() if isinstance(value, bool) else str(value)
