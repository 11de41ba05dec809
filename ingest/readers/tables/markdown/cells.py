"""What published cells often hold: two runs in one, a size for a model, a qualifier."""

import re
from dataclasses import replace

from ingest.normalise.cells.compound import BRACKETED, QUALIFIER, REMARK, REST
from ingest.normalise.cells.parsing import clean_text
from ingest.normalise.layout.reshape import GPUS_PER_NODE
from ingest.normalise.layout.wide import VARIANT
from ingest.readers.tables.markdown.headers import Headers
from ingest.readers.tables.markdown.layouts import Record
from ingest.schema.configuration import DEGREES
from ingest.vocabulary.headers import header_key
from ingest.vocabulary.labels import FAMILY, SIZE, SIZE_PATTERN, read_label
from ingest.vocabulary.names import canonical, name_key, spellings

_NUMBER = re.compile(r"(\d[\d,]*(?:\.\d+)?) ?%?")
_SIZE = re.compile(rf"{SIZE_PATTERN}(?:-[a-z]+)?(?:\s*\([^()]+\))?", re.IGNORECASE)
# A figure in brackets that is further than this from the first is no second run: a deviation, say.
_MOST_APART = 3
_DEGREES = {column.name for column in DEGREES}


def split_runs(record: Record, headers: Headers) -> list[Record]:
    """One record, or two where a result such as `3986 (3546)` gives a second run in brackets."""
    pairs = {
        name: (match[1], match[2].strip())
        for name, cell in record.cells.items()
        if (match := BRACKETED.fullmatch(cell)) and _may_pair(headers.target(name), match[2])
    }
    measured = [pair for name, pair in pairs.items() if headers.is_measure(name)]
    if not measured or not all(_are_alike(*pair) for pair in measured):
        return [record]
    # A setting that is written once holds for both runs. A measurement is only the first's.
    shared = {
        name: "" if headers.is_measure(name) or headers.target(name) == "extra" else cell
        for name, cell in record.cells.items()
    }
    is_named = any(not _NUMBER.fullmatch(second) for _, second in pairs.values())
    variant = " ".join(filter(None, [record.facts.get(VARIANT), "in brackets"]))
    return [
        replace(record, cells=record.cells | {name: first for name, (first, _) in pairs.items()}),
        replace(
            record,
            cells=shared | {name: second for name, (_, second) in pairs.items()},
            facts=record.facts | ({} if is_named else {VARIANT: variant}),
        ),
    ]


def _may_pair(target: str, second: str) -> bool:
    if target in ("dtype", "gpu_model", "method"):
        return name_key(second) in spellings(target)
    return target not in ("model", SIZE)


def _are_alike(first: str, second: str) -> bool:
    matches = [_NUMBER.fullmatch(text) for text in (first, second)]
    numbers = [float(match[1].replace(",", "")) for match in matches if match]
    same_unit = ("%" in first) == ("%" in second)
    return len(numbers) == 2 and same_unit and max(numbers) <= _MOST_APART * min(numbers)


def tidied(record: Record, headers: Headers, given_model: str | None) -> Record:
    """The record with its facts among its cells, and each cell as the normaliser expects it."""
    cells, said = _plain(record.cells, headers)
    facts = record.facts | said
    if "dtype" in facts:
        # Under the heading `FP8`, the row `None (bfloat16)` is the baseline.
        labels = (read_label(cell) for name, cell in cells.items() if headers.target(name) == "settings")
        named = {label.facts["dtype"] for label in labels if "dtype" in label.facts}
        if len(named) == 1 and not any(
            name_key(facts["dtype"]).startswith(name_key(canonical("dtype", dtype))) for dtype in named
        ):
            facts["dtype"] = named.pop()
    for name, cell in list(cells.items()):
        target = headers.target(name)
        if headers.is_measure(name):
            cells[name] = REMARK.sub("", cell)
        elif target in _DEGREES and cell.lower() == "n/a":
            # A kind of parallelism that does not apply has the degree 1, as other tables write it.
            cells[name] = "1"
        elif header_key(name) == "fsdp" and cell == "0":
            # Off, as in a table without the column.
            cells[name] = ""
        elif target in ("model", SIZE) and is_size(cell):
            facts[SIZE] = cell
            cells[name] = "" if target == "model" else cell
    by_target = {headers.target(name): name for name in reversed(cells)}
    _name_the_model(cells, facts, by_target.get("model"), given_model)
    nodes, gpus = cells.get(by_target.get("num_nodes", ""), ""), facts.get("num_gpus", "")
    if nodes.isdecimal() and gpus.isdecimal() and float(nodes) > 1 and float(gpus) <= GPUS_PER_NODE:
        # Above a row of several nodes, `8x H100` may describe one of them.
        del facts["num_gpus"]
    for column, value in facts.items():
        if not clean_text(cells.get(name := by_target.get(column, column), "")):
            cells[name] = value
    for column in ("model", "dtype"):
        match = BRACKETED.fullmatch(cells.get(name := by_target.get(column, column), ""))
        if match and (column == "model" or name_key(match[0]) not in spellings(column)):
            cells[name] = match[1]
            cells[QUALIFIER] = ", ".join(filter(None, [cells.get(QUALIFIER), match[2].strip()]))
    return replace(record, cells=cells, facts={})


def _plain(cells: dict[str, str], headers: Headers) -> tuple[dict[str, str], dict[str, str]]:
    """The cells, less what compound ones say of other columns; and that."""
    rest = dict(cells)
    facts: dict[str, str] = {}
    for name, cell in cells.items():
        if not (read := headers.cell_reader(name, cells)):
            continue
        said = dict(read(cell) or {})
        rest[name] = said.pop(REST, cell)
        if QUALIFIER in said and QUALIFIER in facts:
            said[QUALIFIER] = f"{facts[QUALIFIER]}, {said[QUALIFIER]}"
        facts |= said
        if headers.target(name) in ("settings", "extra") and not clean_text(rest[name]):
            del rest[name]
    return rest, facts


def is_size(cell: str) -> bool:
    """Whether a cell holds a model's size alone, such as `70b`."""
    return _SIZE.fullmatch(cell) is not None


def _name_the_model(
    cells: dict[str, str], facts: dict[str, str], header: str | None, given: str | None
) -> None:
    """Join a size to its family, which a cell, a heading or `--set model` names."""
    family, size = facts.pop(FAMILY, None), facts.pop(SIZE, None)
    if size is None:
        return
    written = clean_text(cells[header]) if header else None
    name = written or family or facts.get("model") or given
    own_size = re.search(rf"(?i)[ _-]{SIZE_PATTERN}\b", name or "")
    if name and own_size and not written:
        name = name[: own_size.start()]
    elif name and (own_size or (written and not re.fullmatch(r"[^\W\d_]+[ _-]?[\d.]*", name))):
        # The name is whole already, and the size only describes it.
        return
    cells[header or "model"] = f"{name}-{size}" if name else size
