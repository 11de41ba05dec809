"""PEFT's `adapter_config.json`: the base model, the method and its rank."""

from collections.abc import Iterator

from ingest.errors import SourceError
from ingest.files.document import Document
from ingest.readers.training.statements.statement import Statement, in_folder, stated
from ingest.records import Piece, Reader
from ingest.vocabulary.config_keys import facts_of


def _recognise(document: Document) -> bool:
    return "adapter_config" in document.name and '"peft_type"' in document.head


def _read(document: Document) -> Iterator[Piece]:
    if not isinstance(document.json, dict):
        raise SourceError("it is not one JSON object, as PEFT writes it.")
    # PEFT saves every adapter as one for inference.
    facts = facts_of(document.json, {"inference_mode": None})
    yield from stated(document, [Statement("adapter", facts, levels_up=in_folder(document))])


READER = Reader("adapter config", _recognise, _read)
