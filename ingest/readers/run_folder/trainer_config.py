"""The YAML or JSON config of a trainer. It makes no run, and gives its facts to the run that it started."""

import re
from collections.abc import Iterator
from typing import Any

from ingest.errors import SourceError
from ingest.files.document import Document
from ingest.readers.training.known import by_config
from ingest.readers.training.statements.statement import Statement, in_folder, stated
from ingest.records import Piece, Reader

_YAML_KEYS = re.compile(r"^[\"']?(\w+)[\"']?:", re.MULTILINE)
_JSON_KEYS = re.compile(r'"(\w+)":')


def yaml_of(document: Document) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.load(document.text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise SourceError(f"it is not valid YAML{place}. Check that the file is complete.") from None
    return {str(key): value for key, value in content.items()} if isinstance(content, dict) else {}


def _is_json(document: Document) -> bool:
    return document.name.endswith(".json")


def _recognise(document: Document) -> bool:
    if document.name.endswith((".yaml", ".yml")):
        return "/wandb/" not in f"/{document.path}" and bool(by_config(_YAML_KEYS.findall(document.head)))
    if not (_is_json(document) and document.head.lstrip().startswith("{")):
        return False
    try:
        return bool(by_config(_JSON_KEYS.findall(document.head)) and by_config(document.json))
    except SourceError:  # JSON Lines, under this name.
        return False


def _read(document: Document) -> Iterator[Piece]:
    config = document.json if _is_json(document) else yaml_of(document)
    if trainer := by_config(config):
        facts = trainer.identity | trainer.read_config(config)
        if document.name in trainer.saved_configs:
            statement = Statement("saved config", facts, levels_up=in_folder(document))
        else:
            statement = Statement("config", facts, rank="config")
        yield from stated(document, [statement])


READER = Reader("trainer config", _recognise, _read)
