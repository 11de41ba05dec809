"""The description of a system in an MLPerf Training submission."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from ingest.errors import UnrecognisedError
from ingest.files.document import Document
from ingest.readers.training.statements.statement import Statement, stated
from ingest.readers.training.trainers.mlperf import system_facts
from ingest.records import Piece, Reader


def _is_beside_results(document: Document) -> bool:
    head = document.head
    is_system = '"submitter"' in head and '"accelerators_per_node"' in head and head.count('"submitter"') == 1
    return head.lstrip().startswith("{") and (is_system or bool(re.match(r'\s*\{\s*"scaling_factor"', head)))


def _read_beside_results(document: Document) -> Iterator[Piece]:
    path = PurePath(document.path)
    system = document.json
    if not isinstance(system, dict) or "submitter" not in system:
        raise UnrecognisedError("it describes an MLPerf submission. The runs are in its result_N.txt files.")
    if path.parent.name != "systems":
        raise UnrecognisedError(
            "it describes an MLPerf system. To apply it, keep it as systems/NAME.json beside the folder results/NAME."
        )
    name = re.sub(r"\.json(\.\w+)?$", "", path.name)
    facts = system_facts(system)
    yield from stated(
        document, [Statement("system", facts, rank="system", levels_up=1, covers=f"results/{name}")]
    )


READER = Reader("MLPerf submission", _is_beside_results, _read_beside_results)
