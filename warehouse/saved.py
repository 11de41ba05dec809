"""Saved queries: one file gives a question's SQL, parameters, help, notes and shell macro."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ingest.errors import UsageError, did_you_mean
from warehouse.definitions import FOLDER, QUOTED, Definition
from warehouse.parameters import Parameter

# What follows this line selects the notes that go with the answer. It can read the answer as `answer`.
_NOTES = re.compile(r"^-- notes\s*$", re.MULTILINE)
_PLACEHOLDER = re.compile(rf"{QUOTED}|\$([a-z]\w*)")


@dataclass(frozen=True)
class SavedQuery(Definition):
    path: Path

    @property
    def question(self) -> str:
        return self.prose[0] if self.prose else self.name

    def field(self, name: str) -> list[str]:
        return [text for key, text in self.fields if key == name]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        try:
            declared = [Parameter.parse(key, text) for key, text in self.fields if key.startswith("param ")]
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None
        parameters = {parameter.name: parameter for parameter in declared}
        if undeclared := placeholders(self.sql) - set(parameters):
            name = min(undeclared)
            raise UsageError(
                f"{self.path}: declare ${name} at the top: -- param {name} TEXT = NULL: what it is"
            )
        return parameters

    @property
    def answer_sql(self) -> str:
        return _NOTES.split(self.sql)[0].strip().removesuffix(";")

    @property
    def notes_sql(self) -> str | None:
        _, *notes = _NOTES.split(self.sql)
        return notes[0].strip() if notes else None

    def bind(self, given: Mapping[str, object]) -> dict[str, object]:
        """A checked value for each parameter."""
        for name in given.keys() - self.parameters.keys():
            hint = did_you_mean(name, self.parameters) or f" It has: {', '.join(self.parameters) or 'none'}."
            raise UsageError(f'{self.name} has no parameter "{name}".{hint}')
        return {name: parameter.value(given) for name, parameter in self.parameters.items()}

    def typed(self, sql: str) -> str:
        """Some of this query's SQL with each placeholder cast, so that a NULL has its type."""
        return substitute(sql, lambda name: f"CAST(${name} AS {self.parameters[name].sql_type})")


def placeholders(sql: str) -> set[str]:
    return {name for name in _PLACEHOLDER.findall(sql) if name}


def substitute(sql: str, replacement: Callable[[str], str]) -> str:
    return _PLACEHOLDER.sub(lambda match: replacement(match[1]) if match[1] else match[0], sql)


def user_folders(root: Path, given: Path | None = None) -> list[Path]:
    """Where a user's own questions are: `queries` in the warehouse, and `--queries` or TUNEHOUSE_QUERIES."""
    named = given or os.environ.get("TUNEHOUSE_QUERIES")
    if named and not Path(named).is_dir():
        raise UsageError(f"The folder of saved queries, {named}, does not exist.")
    return [root / "queries", *([Path(named)] if named else [])]


def saved_queries(folders: list[Path] | None = None) -> dict[str, SavedQuery]:
    """The shipped questions and a user's, by name. A user's takes the place of a shipped one of its name."""
    found = {}
    for folder in [FOLDER / "saved", *(folders or [])]:
        for path in sorted(folder.glob("[!.]*.sql")):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            found[path.stem] = SavedQuery(path.stem, text, path)
    return dict(sorted(found.items()))
