"""What the rest of a page says of a table: the facts in a list or a two-column table near it."""

import re
from collections import defaultdict

from ingest.normalise.cells.compound import hardware
from ingest.readers.tables.markdown.page import PipeTable
from ingest.vocabulary.headers import header_key, meaning
from ingest.vocabulary.labels import is_bare_batch, read_label
from ingest.vocabulary.names import name_key, spellings
from ingest.vocabulary.wordings import likely_meaning

_COUNTS = ("num_gpus", "num_nodes", "seq_len", "micro_batch_size", "grad_accum", "global_batch_size")
_OTHER_NAMES = {"basemodel": "model", "hardware": "gpu_model", "gpus": "gpu_model"}
# A section with such a title describes those beside it. Another, such as `Requirements`, may speak of any GPU.
_SETUP = re.compile(
    r"(?i)\W*(?:(?:test|training|benchmark|experiment(?:al)?|our) )?"
    r"(?:machine|hardware|environment|set-?up|system|config(?:uration)?|settings|conditions|hyper-?parameters)\W*"
)
_COUNTS_GPUS = re.compile(r"(?i)\d ?[x×-]? ?gpus?\b|\b(?:single|multi)[ -]gpu|\d ?[x×] ?[A-Z]\d")


def stated_fact(name: str, value: str) -> dict[str, str]:
    """Only a value that is understood whole counts.

    >>> stated_fact("Hardware", "4x L40S"), stated_fact("Sequence length", "4,096"), stated_fact("GPU", "any A100")
    ({'gpu_model': 'L40S', 'num_gpus': '4'}, {'seq_len': '4096'}, {})
    """
    found = None if is_bare_batch(name) else meaning("runs", name) or likely_meaning(name)
    column = found.column if found else None
    if column in _COUNTS and (count := re.fullmatch(r"(\d+|\d{1,3}(?:,\d{3})+)(?: tokens)?", value)):
        return {column: count[1].replace(",", "")}
    column = _OTHER_NAMES.get(header_key(name), column)
    if column == "gpu_model":
        card = hardware(value, is_sure=False) or {}
        return {key: card[key] for key in ("gpu_model", "num_gpus") if key in card}
    if column == "model":
        return {column: value} if re.fullmatch(r"[\w.-]+/[\w.-]+", value) or _is_model(value) else {}
    return {column: value} if column in ("dtype", "method") and name_key(value) in spellings(column) else {}


def _is_model(text: str) -> bool:
    label = read_label(text)
    return label.is_understood and label.facts.keys() == {"model"}


def facts_near(table: PipeTable, page: list[PipeTable]) -> dict[str, str]:
    """Its own section outweighs those around it. Two values at one distance settle nothing."""
    said: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for other in page:
        if other is table or other.is_in_code or len(other.header.cells) != 2:
            continue
        scope = other.headings
        if scope != table.headings[: len(scope)] and _SETUP.fullmatch(scope[-1]):
            scope = scope[:-1]
        if scope == table.headings[: len(scope)]:
            for row in (row for row in other.rows if len(row.cells) == 2):
                for column, value in stated_fact(*row.cells).items():
                    said[len(scope)][column].add(value)
    nearest = {column: values for depth in sorted(said) for column, values in said[depth].items()}
    if any(_COUNTS_GPUS.search(row.raw) for row in (table.header, *table.rows)):
        # The machine has that many, and each run its own number.
        nearest.pop("num_gpus", None)
    return {column: min(values) for column, values in nearest.items() if len(values) == 1}
