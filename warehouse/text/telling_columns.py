"""Choose the columns of an answer that a reader needs: the answer itself, and what tells its rows apart."""

import re
from collections.abc import Sequence
from typing import Any

from warehouse.text.rounding import rounded

Columns = dict[str, list[Any]]

# What a row is called, and what it is about.
NAMES = ("name", "run_name")
SUBJECTS = ("model", "method", "gpu_model", "prev_num_gpus", "num_gpus", "seq_len", "batch_size")
# A figure must not be read without these.
CAVEATS = ("metric", "tokens_basis", "is_published", "warning", "doubt")
# A value may hold spaces, so a pair ends only where the next name begins.
_NEXT_PAIR = re.compile(r" (?=[^\s=]+=)")


def varies(cells: Sequence[Any]) -> bool:
    return any(cell != cells[0] for cell in cells)


def is_id(name: str) -> bool:
    return name.endswith(("_id", "_ids"))


def without_repeats(columns: Columns, lead: Sequence[str]) -> tuple[Columns, list[str]]:
    """Each figure once, and `lead` in the names that are left. A `value` gives way to the figure that it repeats."""
    figures = [name for name, cells in columns.items() if any(isinstance(cell, float) for cell in cells)]
    generic = [name for name in figures if name.split("_")[-1] == "value"]
    repeated = {
        name: other
        for name in generic
        for other in reversed(figures)
        if other not in generic and columns[other] == columns[name]
    }
    kept = {name: cells for name, cells in columns.items() if name not in repeated}
    return kept, [name for name in dict.fromkeys(repeated.get(name, name) for name in lead) if name in kept]


def with_differences(columns: Columns) -> tuple[Columns, list[str]]:
    """Columns of `name=value` pairs cut down to what differs between rows; and the pairs that all rows share."""
    columns, shared = dict(columns), list[str]()
    said: list[set[str]] = [set() for _ in next(iter(columns.values()))]
    for name in sorted(filter(_holds_pairs, columns), key=lambda name: name.endswith("settings")):
        if not all(isinstance(cell, str | dict | None) for cell in columns[name]):
            continue
        cells = [
            [pair for pair in _pairs(cell) if pair not in said[row] and not _has_column(pair, columns, row)]
            for row, cell in enumerate(columns[name])
        ]
        if name == "setup":
            # A setup holds the settings too.
            said = list(map(set, cells))
        common = set(cells[0]).intersection(*cells) if len(cells) > 1 and len(columns) > 1 else set()
        shared += [pair for pair in cells[0] if pair in common and pair not in shared]
        columns[name] = [" ".join(pair for pair in cell if pair not in common) or None for cell in cells]
    return columns, shared


def _holds_pairs(name: str) -> bool:
    return name.split("_")[-1] in ("setup", "settings")


def _pairs(cell: str | dict[str, Any] | None) -> list[str]:
    if isinstance(cell, dict):
        return [f"{key}={rounded(value)}" for key, value in cell.items()]
    return _NEXT_PAIR.split(rounded(cell)) if cell else []


def _has_column(pair: str, columns: Columns, row: int) -> bool:
    name, _, value = pair.partition("=")
    return name in columns and str(columns[name][row]).lower() == value.lower()


def telling(columns: Columns, lead: Sequence[str]) -> list[str]:
    """Few columns, none of them a figure or a count, in which rows differ as far as they do at all."""
    labels = [
        name
        for name, cells in columns.items()
        if varies(cells) and not name.startswith("n_") and not any(isinstance(cell, float) for cell in cells)
    ]
    labels.sort(
        key=lambda name: (name not in SUBJECTS, name not in lead, is_id(name), not _holds_pairs(name))
    )
    chosen, kinds = [], [0] * len(next(iter(columns.values())))
    for name in labels:
        numbers: dict[tuple[int, str], int] = {}
        finer = [
            numbers.setdefault(key, len(numbers)) for key in zip(kinds, map(str, columns[name]), strict=True)
        ]
        if name in SUBJECTS or len(numbers) > max(kinds) + 1:
            chosen.append(name)
            kinds = finer
    return chosen
