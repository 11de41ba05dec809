"""Tell the runs apart in a row that holds several, under headers such as `H100 tokens/s` and `A100 tokens/s`."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from ingest.normalise.cells.compound import is_speed
from ingest.normalise.layout.columns import headers_of
from ingest.options import Options
from ingest.schema import TABLES
from ingest.schema.runs import RESULTS
from ingest.vocabulary.headers import by_header_key, header_key, meaning
from ingest.vocabulary.labels import read_label
from ingest.vocabulary.wordings import likely_meaning, quantity_of

# The setting that keeps apart runs which the table tells apart only by their place.
VARIANT = "variant"
_CELLS_SEARCHED = 100
_COLUMNS = TABLES["runs"].columns
_WORD = re.compile(r"[^\s_,:()\[\]]*[^\W_][^\s_,:()\[\]]*[)\]]?")
_MAY_MEASURE = re.compile(r"(?i)tok|tps|tgs|sampl|step|iter|time|mfu|flop|mem|vram|/s|s/")
_FILLER = re.compile(r"(?i)\b(training|train|throughput|speed|with|on|for)\b|[()\[\],:]|(?<!\S)-(?!\S)")
# Beside these a header holds a statistic, a comparison or another workload, and no run of its own.
_NO_RUN = re.compile(
    r"(?i)\b(min|max|avg|mean|median|peak|best|std\w*|var|p\d\d|eval\w*|val|valid\w*|test|infer\w*|gen\w*|decode|"
    r"prefill|prompt|input|output|target|expected|theoretical|ideal|estimated?|predicted|projected|speed-?up|ratio|"
    r"delta|diff\w*|gain|change|improve\w*|increase|relative|vs|real|effective|padded|non-?pad\w*|total|per|first|last|"
    r"warm-?up|forward|backward|fwd|bwd|optimizer|data|include|hardware|model|overall|steady)\b|%"
)

# Gives the column that a header means, or `settings` or `extra`.
Target = Callable[[str], str]


@dataclass(frozen=True)
class ColumnGroup:
    """The columns of one of a row's runs."""

    # What their headers say of the run.
    facts: dict[str, str]
    # By header: the part of it that names the quantity, and our column, unless its cells say which.
    columns: dict[str, tuple[str, str]]


def _is_measure(column: str) -> bool:
    return column in _COLUMNS and _COLUMNS[column].role == "measure"


def _facts(label: str) -> dict[str, str]:
    said = read_label(label)
    return said.facts | ({} if said.is_understood else {VARIANT: label})


def _split(header: str, target: Target) -> tuple[str, str] | None:
    """The label and the quantity of a header. The quantity is its longest run of words that names one."""
    words = list(_WORD.finditer(header)) if len(header) < 200 and _MAY_MEASURE.search(header) else []
    for size in range(min(len(words) - 1, 8), 0, -1):
        for first, last in zip(words, words[size - 1 :], strict=False):
            quantity = header[first.start() : last.end()]
            if quantity.count("(") < quantity.count(")"):
                quantity = quantity[:-1]
            if quantity.count("(") == quantity.count(")") and _is_measure(target(quantity)):
                label = f"{header[: first.start()]} {header[last.end() :]}".replace("_", " ")
                return " ".join(_FILLER.sub(" ", label).split()), quantity
    return None


def groups(headers: Sequence[str], target: Target, titles: Iterable[str] = ()) -> list[ColumnGroup]:
    """The runs of a row; none if a row is one run.

    Under one of the `titles`, such as `Tokens/s/GPU`, a header may be a label alone.
    """
    title = next((text for text in titles if target(text) in RESULTS), None)
    # Only `--map` makes a measure of a header that has a label.
    mapped = {
        name: target(name) for name in headers if _is_measure(target(name)) and not meaning("runs", name)
    }
    splits = {
        name: split
        for name in headers
        if (name in mapped or target(name) in ("settings", "extra")) and (split := _split(name, target))
    }
    repeats = Counter(mapped.values())
    splits |= {
        name: (name, column) for name, column in mapped.items() if repeats[column] > 1 and name not in splits
    }
    if title:
        alone = (name for name in headers if target(name) in ("settings", "extra"))
        splits |= {name: (name, title) for name in alone if read_label(name).is_understood}
    # What the user says of one header holds for the others of its quantity.
    stated = {target(splits[name][1]): column for name, column in mapped.items() if name in splits}
    siblings = Counter(target(quantity) for label, quantity in splits.values() if not _NO_RUN.search(label))
    found: dict[str, ColumnGroup] = {}
    for name, (label, quantity) in splits.items():
        said, usual = read_label(label), target(quantity)
        if name in mapped:
            is_run = siblings[usual] > 1 or repeats[mapped[name]] > 1
        else:
            # A label that says nothing of the GPUs leaves open whether `tokens/s` is the job's.
            is_open = usual == "tokens_per_second" and usual not in stated and not said.is_understood
            has_company = siblings[usual] > 1 or "gpu_model" in said.facts
            is_run = said.is_understood or (has_company and not is_open and not _NO_RUN.search(label))
        if is_run and label:
            column = mapped.get(name) or stated.get(usual, usual)
            found.setdefault(label, ColumnGroup(_facts(label), {})).columns[name] = quantity, column
    grouped = {name: column for group in found.values() for name, (_, column) in group.columns.items()}
    has_own_result = any(target(name) in RESULTS for name in headers if name not in grouped)
    return [] if has_own_result or not grouped else list(found.values())


def speed_groups(cells: Mapping[str, Iterable[str]], target: Target) -> list[ColumnGroup]:
    """Where only the cells name the quantity, as `3000 tok/s` does under `LoRA`, each such column is a run."""
    if any(target(name) in RESULTS or (quantity_of(name) or ("",))[0] == "speed" for name in cells):
        return []
    is_open = (name for name in cells if target(name) in ("settings", "extra") and not _NO_RUN.search(name))
    names = [name for name in is_open if any(map(is_speed, cells[name]))]
    return [
        ColumnGroup(_facts(name) if names[1:] else read_label(name).facts, {name: ("Throughput", "")})
        for name in names
    ]


def groups_in(cells: pl.DataFrame, options: Options) -> list[ColumnGroup]:
    """The runs of a row of a user's own table."""
    mapped = by_header_key(options.map)

    def target(header: str) -> str:
        found = meaning("runs", header) or likely_meaning(header)
        return mapped.get(header_key(header)) or (found.column if found else "extra")

    headers = [
        name for name in headers_of(cells) if mapped.get(header_key(name)) not in ("extra", "settings")
    ]
    if any(meaning("runs", name) and target(name) in RESULTS for name in headers):
        return []
    first = {name: cells[name].head(_CELLS_SEARCHED).cast(pl.String).drop_nulls() for name in headers}
    return groups(headers, target) or speed_groups(first, target)
