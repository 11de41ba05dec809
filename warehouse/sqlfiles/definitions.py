"""The SQL files of `queries/`: their headers, their columns' descriptions and what they read.

A file opens with comment lines that say what it is. A column is described where it is made, by a comment
after its name, or in the header by `-- column NAME: text`. A column that is passed on keeps its description.

Any file may include a part, which is SQL that several files share. A view cannot take a parameter, so a shared
step that needs one is a part. A question inherits the parameters of its parts, except those that it fills in.
"""

import glob
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import queries
from ingest.errors import UsageError, did_you_mean
from ingest.schema import TABLES
from warehouse.sqlfiles.configuration import each_column, generated_parts
from warehouse.sqlfiles.includes import Include, bracketed, closed, fill, placeholders, replace_includes
from warehouse.sqlfiles.quoting import QUOTED

FOLDER = Path(queries.__file__).parent
_READS = re.compile(rf"{QUOTED}|\b(?:FROM|JOIN)\s+((?:stored\.|shipped\.)?\w+)", re.IGNORECASE)
_DESCRIBED = re.compile(r"\b(\w+)\"?,?[ \t]+-- (.+)$", re.MULTILINE)
_FIELD = re.compile(r"(column \w+|default \w+|param .*?|example|kept|lead|fixed|left out|empty): (.*)")


@dataclass(frozen=True)
class Expansion:
    """SQL with its parts written out."""

    sql: str
    # Each part that went into it, with the placeholders that its include left open.
    parts: list[tuple["Part", set[str]]]

    def missing(self, name: str) -> str | None:
        """The complaint, if it is a part that needs a value for the placeholder."""
        needing = (part.name for part, left_open in self.parts if name in left_open)
        return next((f'The part "{part}" needs the argument "{name}".' for part in needing), None)


@dataclass(frozen=True)
class Definition:
    name: str
    text: str

    @cached_property
    def _header_lines(self) -> list[str]:
        """The opening comments. An indented one continues the one before."""
        header = re.match(r"(?:--.*\n)*", self.text)
        joined = re.sub(r"\n--  +", " ", header[0] if header else "")
        return [line[2:].strip() for line in joined.splitlines()]

    @cached_property
    def fields(self) -> list[tuple[str, str]]:
        return [(match[1], match[2]) for line in self._header_lines if (match := _FIELD.fullmatch(line))]

    def field(self, key: str) -> list[str]:
        return [text for name, text in self.fields if name == key]

    @cached_property
    def prose(self) -> list[str]:
        return [line for line in self._header_lines if line and not _FIELD.fullmatch(line)]

    @property
    def description(self) -> str:
        return " ".join(self.prose)

    @property
    def body(self) -> str:
        """The SQL as it is written."""
        return re.sub(r"\A(?:--.*\n)*", "", self.text).strip().removesuffix(";")

    @cached_property
    def expansion(self) -> Expansion:
        return expand(self.body)

    @cached_property
    def sql(self) -> str:
        """The SQL with its parts written out. Only a part or a question may have placeholders."""
        for name in sorted(placeholders(self.expansion.sql)) if self.expansion.parts else ():
            raise UsageError(f"{self.name}: {self.expansion.missing(name) or f'${name} has no value.'}")
        return self.expansion.sql

    @cached_property
    def reads(self) -> list[str]:
        """The views and `stored.` tables after FROM and JOIN, in order."""
        return [name for name in sources_of(self.sql) if "." in name or views().get(name, self) is not self]

    @cached_property
    def column_descriptions(self) -> dict[str, str]:
        described: dict[str, str] = {}
        for name in reversed(self.reads):
            described |= descriptions_of(name)
        described |= dict(_DESCRIBED.findall(self.sql))
        return described | {key.split()[1]: text for key, text in self.fields if key.startswith("column ")}


@dataclass(frozen=True)
class Part(Definition):
    # A folder of `queries/parts`. Only those in `steps` are no expressions.
    folder: str

    @cached_property
    def sql(self) -> str:
        return self.expansion.sql

    @cached_property
    def defaults(self) -> dict[str, Expansion]:
        """The arguments that need not be given: `-- default NAME: SQL`."""
        return {key.split()[1]: expand(text) for key, text in self.fields if key.startswith("default ")}

    @cached_property
    def arguments(self) -> set[str]:
        return placeholders(self.sql).union(
            *(placeholders(default.sql) for default in self.defaults.values())
        )

    def included(self, arguments: Mapping[str, str]) -> Expansion:
        for name in sorted(arguments.keys() - self.arguments):
            known = sorted(self.arguments)
            hint = did_you_mean(name, known) or f" It has: {', '.join(known) or 'none'}."
            raise UsageError(f'The part "{self.name}" has no argument "{name}".{hint}')
        given = {name: bracketed(text) for name, text in arguments.items()}
        defaults = {name: each for name, each in self.defaults.items() if name not in given}
        sql = fill(
            self.sql, given | {name: bracketed(fill(each.sql, given)) for name, each in defaults.items()}
        )
        inner = [used for each in (*defaults.values(), self.expansion) for used in each.parts]
        return Expansion(
            closed(sql) if self.folder == "steps" else bracketed(sql),
            [(part, names - {*given, *defaults}) for part, names in [(self, self.arguments), *inner]],
        )


def sources_of(sql: str) -> list[str]:
    """The names after FROM and JOIN. Shipped SQL reads a view in no other way, and calls no question."""
    return list(dict.fromkeys(name.lower() for name in _READS.findall(sql) if name))


def expand(sql: str) -> Expansion:
    used: list[tuple[Part, set[str]]] = []

    def written_out(include: Include) -> str:
        arguments = {name: replace_includes(text, written_out) for name, text in include.arguments.items()}
        if include.name == "each_column":
            return each_column(arguments)
        included = _part(include.name).included(arguments)
        used.extend(included.parts)
        return included.sql

    return Expansion(replace_includes(sql, written_out), used)


@cache
def _part(name: str) -> Part:
    if name not in _part_paths():
        raise UsageError(f'There is no part "{name}".{did_you_mean(name, _part_paths())}')
    path = _part_paths()[name]
    text = _generated().get(path) or (FOLDER / "parts" / f"{path}.sql").read_text(encoding="utf-8")
    return Part(name, text, path.partition("/")[0])


_generated = cache(generated_parts)


@cache
def _part_paths() -> dict[str, str]:
    """A question includes few of the parts, so they are only listed here."""
    files = glob.glob("*/*.sql", root_dir=FOLDER / "parts")
    return {
        path.partition("/")[2]: path
        for path in [*(name.removesuffix(".sql") for name in files), *_generated()]
    }


def parts() -> dict[str, Part]:
    return {name: _part(name) for name in sorted(_part_paths())}


def descriptions_of(relation: str) -> dict[str, str]:
    if "." not in relation:
        return views()[relation].column_descriptions
    return {name: column.description for name, column in TABLES[relation.partition(".")[2]].columns.items()}


@cache
def definitions(folder: str) -> dict[str, Definition]:
    paths = sorted((FOLDER / folder).rglob("*.sql"), key=lambda path: path.stem)
    return {path.stem: Definition(path.stem, path.read_text(encoding="utf-8")) for path in paths}


def views() -> dict[str, Definition]:
    """Every view. One whose name starts with `_` is a step that others share, and is not public."""
    return definitions("views")


def with_inputs(relations: Iterable[str]) -> list[str]:
    """The relations and all that they read, each after what it reads."""
    ordered: dict[str, None] = {}

    def visit(name: str) -> None:
        if name not in ordered:
            for needed in views()[name].reads if name in views() else ():
                visit(needed)
            ordered[name] = None

    for name in relations:
        visit(name)
    return list(ordered)


def stored_inputs(definition: Definition) -> list[str]:
    """The stored tables that a definition reads, directly or through views."""
    return [
        name.removeprefix("stored.") for name in with_inputs(definition.reads) if name.startswith("stored.")
    ]
