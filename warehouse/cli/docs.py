"""The reference pages, made from the views, questions and commands themselves: `make docs`."""

import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import click

from warehouse.ask.answers import ask
from warehouse.cli import cli
from warehouse.engine.session import Session
from warehouse.sqlfiles.definitions import views
from warehouse.sqlfiles.questions import SavedQuery, saved_queries
from warehouse.store.snapshot import Snapshot

_GENERATED = "<!-- Written by `make docs`. Change the source, not this page. -->"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([cell.replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _index(names: Iterable[str]) -> str:
    return " · ".join(f"[`{name}`](#{name})" for name in names)


def example_of(query: SavedQuery) -> dict[str, str]:
    return dict(pair.split("=", 1) for example in query.field("example")[:1] for pair in shlex.split(example))


@cache
def column_types() -> dict[str, dict[str, str]]:
    """The columns of each public view, as `view NAME`, and of each question, as `answer NAME`."""
    with Session(Snapshot(Path()), keeps_views=True) as session:
        rows = {
            f"view {name}": session.select(f"FROM {name}") for name in views() if not name.startswith("_")
        }
        for name, query in session.questions.items():
            rows[f"answer {name}"] = ask(session, name, example_of(query), with_notes=False).rows
        return {
            name: dict(zip(found.columns, map(str, found.types), strict=True)) for name, found in rows.items()
        }


def _columns(
    types: dict[str, str], descriptions: dict[str, str], known: dict[tuple[str, str], str], name: str
) -> Iterator[str]:
    """A table of the columns that are new here, and the names of those that a view above describes."""
    new = []
    passed_on: dict[str, list[str]] = {}
    for column, kind in types.items():
        first = known.setdefault((column, descriptions[column]), name)
        if first == name:
            new.append([f"`{column}`", kind, descriptions[column]])
        else:
            passed_on.setdefault(first, []).append(f"`{column}`")
    if new:
        yield _table(["Column", "Type", "Meaning"], new)
    for view, columns in passed_on.items():
        yield f"As in [`{view}`](views.md#{view}): {', '.join(columns)}."


def _views(known: dict[tuple[str, str], str]) -> Iterator[str]:
    first = ["sources", "runs", "run_metrics", "configs", "scaling", "recipes", "recipe_metrics"]
    names = [name for name in dict.fromkeys([*first, *views()]) if not name.startswith("_")]
    yield from (
        "# Views",
        _GENERATED,
        "Units are in the names, `_pct` runs from 0 to 100, and unknown is NULL.",
    )
    yield _index(names)
    for name in names:
        yield from (f"## {name}", views()[name].description)
        yield from _columns(column_types()[f"view {name}"], views()[name].column_descriptions, known, name)


def _questions(known: dict[tuple[str, str], str]) -> Iterator[str]:
    yield from ("# Saved questions", _GENERATED)
    yield (
        "Each is `tunehouse query NAME key=value`, `Warehouse().query(NAME, key=value)` in Python, and "
        "`FROM NAME(key := value)` in the shell."
    )
    questions = saved_queries()
    yield _index(questions)
    for name, query in questions.items():
        yield from (f"## {name}", query.description)
        yield from (f"Held fixed: {text}" for text in query.field("fixed"))
        yield from (f"Left out: {text}" for text in query.field("left out"))
        examples = (
            f"tunehouse query {name} {example}".rstrip() for example in query.field("example") or [""]
        )
        yield "\n".join(["```sh", *examples, "```"])
        if query.parameters:
            rows = ([f"`{key}`", each.type, each.summary] for key, each in query.parameters.items())
            yield _table(["Parameter", "Type", "Meaning"], rows)
        yield from _columns(column_types()[f"answer {name}"], query.column_descriptions, dict(known), "")


def _commands() -> Iterator[str]:
    root = click.Context(
        cli, info_name="tunehouse", terminal_width=100, max_content_width=100, **cli.context_settings
    )
    yield from ("# Commands", _GENERATED, f"```text\n{cli.get_help(root)}\n```")
    for name in cli.list_commands(root):
        if command := cli.get_command(root, name):
            yield from (f"## {name}", f"```text\n{command.get_help(click.Context(command, root, name))}\n```")


def pages() -> dict[str, str]:
    """Each page's text, by its path below the docs folder."""
    known: dict[tuple[str, str], str] = {}
    parts = {"views": _views(known), "questions": _questions(known), "commands": _commands()}
    return {f"reference/{name}.md": "\n\n".join(blocks) + "\n" for name, blocks in parts.items()}


if __name__ == "__main__":
    for relative, text in pages().items():
        path = Path(sys.argv[1], relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
