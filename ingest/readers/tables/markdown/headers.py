"""What a published table's header means, where that differs from a user's own table."""

import re
from collections.abc import Iterable, Mapping

from ingest.normalise.cells.compound import CellReader, reader_of
from ingest.schema import TABLES
from ingest.vocabulary.headers import by_header_key, header_key, is_extra, map_key, meaning
from ingest.vocabulary.labels import SIZE, is_bare_batch
from ingest.vocabulary.units import UNITS, unit_key
from ingest.vocabulary.wordings import likely_meaning

_RATE = re.compile(r"throughput\s*[(\[](.+)[)\]]", re.IGNORECASE)
_ABBREVIATED = re.compile(r"([^()]+) \(([A-Z]{2,})\)")
_SIZE = re.compile(r"(model)?size|(num|no|number)?(of)?param(eter)?s")
# These follow from other columns. As settings they would keep the points of a curve apart.
_FOLLOWS = re.compile(r"(globalbatch(size)?|gbs|batch(size)?)(in)?(t|tokens)")
_COLUMNS = TABLES["runs"].columns


class Headers:
    """The meanings of headers, under the user's `--map`."""

    def __init__(self, mapped: Mapping[str, str]) -> None:
        self._mapped = by_header_key(mapped)
        # What the quantities in the headers of a wide table were found to mean.
        self._quantities: dict[str, str] = {}

    def learn(self, quantity: str, column: str) -> None:
        if self.target(quantity) != column:
            self._quantities[quantity] = column

    def is_mapped(self, header: str) -> bool:
        return header_key(header) in self._mapped

    def target(self, header: str) -> str:
        """A column of `runs`, `SIZE`, `settings` or `extra`."""
        if mapped := self._mapped.get(header_key(header)):
            return SIZE if mapped == "size" else mapped
        if own := self._quantities.get(header) or _own_target(header):
            return own
        if found := meaning("runs", header) or likely_meaning(header):
            return found.column
        return "extra" if is_extra(map_key(header)) else "settings"

    def is_measure(self, header: str) -> bool:
        column = _COLUMNS.get(self.target(header))
        return column is not None and column.role == "measure"

    def cell_reader(self, header: str, headers: Iterable[str]) -> CellReader | None:
        """How to read the compound cells under one of a table's headers."""
        target = self.target(header)
        is_open = target in ("settings", "extra")
        if is_open and self.is_mapped(header):
            return None
        return reader_of(header, None if is_open else target, set(map(self.target, headers)))

    def is_unclear_batch(self, header: str) -> bool:
        return is_bare_batch(header) and not self.is_mapped(header)

    def as_map(self, headers: list[str]) -> dict[str, str]:
        """The `--map` that makes the normaliser read these headers as this class does."""
        targets = {
            header: self._quantities.get(header) or _own_target(header)
            for header in headers
            if not self.is_mapped(header)
        }
        return {header: "extra" if to == SIZE else to for header, to in targets.items() if to}


def _own_target(header: str) -> str | None:
    key = header_key(header)
    if rate := _RATE.fullmatch(header):
        columns = ("tokens_per_second", "tokens_per_second_per_gpu")
        return next((column for column in columns if unit_key(rate[1]) in UNITS[column]), None)
    if (spelled := _ABBREVIATED.fullmatch(header)) and (found := meaning("runs", spelled[1])):
        return found.column if found == meaning("runs", spelled[2]) else None
    if is_bare_batch(header):
        return "settings"
    return SIZE if _SIZE.fullmatch(key) else "extra" if _FOLLOWS.fullmatch(key) else None
