"""Recognise: which readers a file goes to. A new format is one file and one line here."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from ingest.errors import UnrecognisedError
from ingest.files.document import Document
from ingest.readers.not_results import refuse_data_set, refuse_unknown_log
from ingest.readers.tables import delimited
from ingest.records import Reader

# A module has a `READER` or `READERS`. A package with neither stands for its modules, by name. The first reader that
# recognises a file reads it, so the particular come first.
_ORDER = (
    "tables.parquet",
    "tables.xlsx",
    "notebook",
    "run_folder",
    "tables.xlml",
    "cluster.slurm",
    "cluster.launch_log",
    "training.goodput",
    "training.mlperf",
    "training.nvidia_smi",
    "training.console.reader",
    "training.any_loop.reader",
    "training.any_loop.tables",
    "training.error_stream",
    "tables.ado_export",
)
# These take any text that is laid out like a table.
_OF_ANY_TABLE = (
    "tables.viewer_paste",
    "tables.wrapped_paste",
    "tables.json_table",
    "tables.markdown",
    "tables.delimited",
)


def _readers_in(name: str) -> list[Reader]:
    module = import_module(name)
    if hasattr(module, "READER"):
        return [module.READER]
    inner = (f"{name}.{found.name}" for found in iter_modules(getattr(module, "__path__", [])))
    return list(getattr(module, "READERS", [])) or [
        reader for module_name in inner for reader in _readers_in(module_name)
    ]


@cache
def _readers(names: tuple[str, ...] = _ORDER) -> list[Reader]:
    return [reader for name in names for reader in _readers_in(f"{__name__}.{name}")]


def takes_any_table(reader: Reader) -> bool:
    return reader in _readers(_OF_ANY_TABLE)


def readers_for(document: Document) -> list[Reader]:
    """The readers of a file: one, or all that share it."""
    document.require_content()
    refuse_data_set(document)
    # Thousands of small tables must not each be searched for every kind of log.
    if (names := delimited.opening_header(document)) and not any(
        reader.claims_header(names) for reader in _readers()
    ):
        return [delimited.READER]
    found: list[Reader] = []
    for reader in _readers():
        if (not found or reader.shares) and reader.recognise(document):
            if not reader.shares:
                return [reader]
            found.append(reader)
    if found:
        return [reader for reader in found if not any(other.includes is reader for other in found)]
    refuse_unknown_log(document)
    for reader in _readers(_OF_ANY_TABLE):
        if reader.recognise(document):
            return [reader]
    if not document.is_text:
        raise UnrecognisedError("it is a binary file of no known format; docs/ingest.md lists the formats.")
    raise UnrecognisedError("no table or log was recognised in it; docs/ingest.md lists the formats.")
