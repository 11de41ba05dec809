"""Saved queries: one file gives a question's SQL, parameters, help, notes and shell macro."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ingest.errors import UsageError, did_you_mean
from warehouse.sqlfiles.definitions import FOLDER, Definition, Expansion, expand
from warehouse.sqlfiles.includes import placeholders, substitute
from warehouse.sqlfiles.parameters import Parameter

# `-- notes` opens a query for the notes that go with the answer, which it can read as `answer`.
# `-- when empty` opens one that says why there are no rows, and whether a parameter was a mistake.
_SECTION = re.compile(r"^-- (notes|when empty)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class SavedQuery(Definition):
    path: Path
    # Why the file could not be read. That fails this question when it is used, and no other.
    problem: str | None = None

    @property
    def question(self) -> str:
        return self.prose[0] if self.prose else self.name

    @property
    def lead(self) -> list[str]:
        """The columns that answer it, the foremost first."""
        return " ".join(self.field("lead")).replace(",", " ").split()

    @property
    def is_shipped(self) -> bool:
        return self.path.is_relative_to(FOLDER)

    @cached_property
    def expansion(self) -> Expansion:
        if self.problem:
            raise UsageError(f"{self.path} cannot be read: {self.problem}.")
        try:
            return expand(self.body)
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None

    @cached_property
    def sql(self) -> str:
        return self.expansion.sql

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Its own, then those of its parts."""
        used = placeholders(self.sql)
        try:
            parameters = {each.name: each for each in _declared(self)}
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None
        inherited = [
            each for part, _ in self.expansion.parts for each in _declared(part) if each.name in used
        ]
        # A macro's arguments may be given by position, so the filters keep theirs.
        for each in sorted(inherited, key=lambda each: each.name in ("metric", "ignore")):
            parameters.setdefault(each.name, each)
        if undeclared := used - set(parameters):
            name = min(undeclared)
            missing = self.expansion.missing(name)
            raise UsageError(
                f"{self.path}: {f'{missing} Give it, or ' if missing else ''}"
                f"declare ${name} at the top: -- param {name} TEXT = NULL: what it is"
            )
        return parameters

    @cached_property
    def _sections(self) -> dict[str, str]:
        pieces = ["answer", *_SECTION.split(self.sql)]
        return {
            name: sql.strip().removesuffix(";") for name, sql in zip(pieces[::2], pieces[1::2], strict=True)
        }

    @property
    def answer_sql(self) -> str:
        return self._sections["answer"]

    @property
    def notes_sql(self) -> str | None:
        return self._sections.get("notes")

    @property
    def empty_sql(self) -> str | None:
        return self._sections.get("when empty")

    def bind(self, given: Mapping[str, object]) -> dict[str, object]:
        """A checked value for each parameter."""
        for name in given.keys() - self.parameters.keys():
            hint = did_you_mean(name, self.parameters) or f" It has: {', '.join(self.parameters) or 'none'}."
            raise UsageError(f'{self.name} has no parameter "{name}".{hint}')
        return {name: parameter.value(given) for name, parameter in self.parameters.items()}

    def typed(self, sql: str) -> str:
        """Some of this query's SQL with each placeholder cast, so that a NULL has its type."""
        return substitute(sql, lambda name: f"CAST(${name} AS {self.parameters[name].sql_type})")


def _declared(definition: Definition) -> list[Parameter]:
    return [Parameter.parse(key, text) for key, text in definition.fields if key.startswith("param ")]


def user_folders(root: Path, given: Path | None = None) -> list[Path]:
    """Where a user's own questions are: `queries` in the warehouse, and `--queries` or TUNEHOUSE_QUERIES."""
    named = given or os.environ.get("TUNEHOUSE_QUERIES")
    if named and not Path(named).is_dir():
        raise UsageError(f"The folder of saved queries, {named}, does not exist.")
    return [root / "queries", *([Path(named)] if named else [])]


def _read(path: Path) -> SavedQuery:
    try:
        return SavedQuery(path.stem, path.read_text(encoding="utf-8-sig", errors="replace"), path)
    except OSError as error:
        return SavedQuery(path.stem, "", path, error.strerror or str(error))


def saved_queries(folders: list[Path] | None = None) -> dict[str, SavedQuery]:
    """The shipped questions and a user's, by name. A user's takes the place of a shipped one of its name."""
    found = {}
    for folder in [FOLDER / "saved", *(folders or [])]:
        for path in sorted(folder.glob("[!.]*.sql")):
            if not path.is_dir():
                found[path.stem] = _read(path)
    return dict(sorted(found.items()))
