"""Options from a `tunehouse.toml` beside the data."""

import os
import tomllib
from fnmatch import fnmatch
from glob import escape

from ingest.errors import UsageError
from ingest.options import FILE_NAME, NO_OPTIONS, Options


class OptionFiles:
    """The `tunehouse.toml` files that apply to a path: its folder's, and those of the folders above it."""

    def __init__(self) -> None:
        self._rules: dict[str, list[tuple[str, Options]]] = {}

    def for_path(self, path: str) -> Options:
        options = NO_OPTIONS
        for pattern, more in self._of_folder(os.path.dirname(path)):
            if not pattern or fnmatch(path, pattern):
                options = options.then(more)
        return options

    def _of_folder(self, folder: str) -> list[tuple[str, Options]]:
        if folder not in self._rules:
            parent = os.path.dirname(folder)
            self._rules[folder] = (self._of_folder(parent) if parent != folder else []) + _read(folder)
        return self._rules[folder]


def _read(folder: str) -> list[tuple[str, Options]]:
    path = os.path.join(folder, FILE_NAME)
    if not folder or not os.path.isfile(path):
        return []
    try:
        with open(path, encoding="utf-8-sig") as file:
            # A version such as 2.10 stays as written.
            document = tomllib.loads(file.read(), parse_float=str)
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from None
    sections = document.pop("files", {})
    if not isinstance(sections, dict) or not all(isinstance(section, dict) for section in sections.values()):
        raise UsageError(f'{path}: write options for some files under a heading like [files."*.csv"].')
    return [("", Options.parse(document, f"{path}: "))] + [
        (os.path.join(escape(folder), pattern), Options.parse(section, f"{path}: "))
        for pattern, section in sections.items()
    ]
