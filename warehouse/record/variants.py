"""The variants of a command: a grid, the rows of a file, or both."""

import csv
import io
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path

from ingest.errors import UsageError, did_you_mean
from ingest.normalise.cells.switches import switch
from ingest.schema.runs import CONFIGURATION
from ingest.vocabulary.config_keys import whole_number
from ingest.vocabulary.headers import is_extra, map_key, meaning
from ingest.vocabulary.next_runs import ADVICE, setup_of
from ingest.vocabulary.recording import PLACEHOLDER, name_of
from ingest.vocabulary.redaction import redacted_map
from warehouse.record.facts.code import script_of

MOST_RUNS = 10_000
_CONFIGURATION = {column.name: column for column in CONFIGURATION}
_BATCH = {"micro_batch_size", "batch_size", "global_batch_size", "grad_accum"}
# A pass needs more memory with each of these, and without checkpointing.
_SIZES, _CHECKPOINTING = ("seq_len", "batch_size", "micro_batch_size"), "gradient_checkpointing"

Values = dict[str, str]


@dataclass(frozen=True)
class Variant:
    name: str
    command: tuple[str, ...]
    # All that the user says of it, and the part that tells it from the other variants.
    given: Values = field(default_factory=dict)
    varied: Values = field(default_factory=dict)
    # The command before the values were filled in.
    template: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.varied.items()) or self.name

    def needs_more_memory_than(self, other: "Variant") -> bool:
        """Whether it is the same but for sizes, none of which is smaller."""
        (own, own_rest), (theirs, their_rest) = _sizes(self.varied), _sizes(other.varied)
        is_alike = own_rest == their_rest and own.keys() == theirs.keys()
        return is_alike and own != theirs and all(own[name] >= theirs[name] for name in own)


def _sizes(values: Values) -> tuple[dict[str, int], Values]:
    """The values that make a pass need more memory as they grow, and the others."""
    rest = {name_of(key): value for key, value in values.items()}
    sizes = {name: size for name in _SIZES if (size := whole_number(rest.get(name)))}
    if (is_on := switch(rest.get(_CHECKPOINTING, ""))) is not None:
        sizes[_CHECKPOINTING] = not is_on
    without_effect = _BATCH if sizes.keys() & _BATCH else set()
    return sizes, {name: value for name, value in rest.items() if name not in {*sizes, *without_effect}}


def variants_of(
    command: Sequence[str],
    name: str | None,
    fixed: Values,
    grid: Mapping[str, Sequence[str]],
    file: Path | None = None,
) -> list[Variant]:
    """Each comes after all that need less memory, so that it can be skipped if one of those runs out."""
    if not command:
        raise UsageError("Give the command after --, as in: tunehouse run -- python train.py")
    used = {key for argument in command for key in PLACEHOLDER.findall(argument)}
    for key, choices in grid.items():
        if key in fixed:
            raise UsageError(f"{key} is given to both --set and --vary.")
        if not choices or "" in choices:
            raise UsageError(f"--vary {key} has an empty value. Write it as {key}=A,B")
        _require_used(key, used, "--vary gives")
    rows = _rows_of(file, fixed, grid.keys(), used) if file else [{}]
    if len(rows) * prod(map(len, grid.values())) > MOST_RUNS:
        raise UsageError(f"That is more than {MOST_RUNS:,} variants. Vary fewer keys at once.")
    every = [row | dict(zip(grid, values, strict=True)) for row in rows for values in product(*grid.values())]
    every = list({tuple(values.items()): values for values in every}.values())
    keys = dict.fromkeys(key for values in every for key in values)
    varying = [key for key in keys if key in grid or len({values.get(key) for values in every}) > 1]
    stem = _safe(name or _default_name(command))
    variants = []
    for values in every:
        given = fixed | values
        _check_values(given)
        varied = redacted_map({key: values[key] for key in varying if key in values})
        filled = [PLACEHOLDER.sub(lambda found: given.get(found[1], found[0]), each) for each in command]  # noqa: B023
        parts = (
            _safe(os.path.basename(value.rstrip("/")))[:40] for key, value in varied.items() if key in used
        )
        variants.append(Variant("-".join([stem, *parts])[:150], tuple(filled), given, varied, tuple(command)))
    return sorted(
        variants, key=lambda each: [_sizes(each.varied)[0].get(name, 0) for name in (*_SIZES, _CHECKPOINTING)]
    )


def _require_used(key: str, used: set[str], origin: str, advice: str = "") -> None:
    if key not in used:
        near = did_you_mean(key, used).replace("Did you mean", "Is it misspelt there as")
        raise UsageError(
            f"{origin} {key} several values, but the command has no {{{key}}}, so all its variants would be the same."
            f"{near}{advice}"
        )


def _check_values(given: Values) -> None:
    """A slip must show before the GPU-hours are spent, and not at the ingest."""
    for key, value in given.items():
        column = _CONFIGURATION.get(name_of(key))
        if column and column.type == "int" and not re.fullmatch(r"\d[\d,_]*(\.0*)?[kKM]?", value):
            raise UsageError(f'{key}: "{value}" is not a whole number.')


def _default_name(command: Sequence[str]) -> str:
    script = script_of(command) or next((Path(each) for each in command if each.endswith(".py")), None)
    return script.stem if script else os.path.basename(command[0])


def _safe(text: str) -> str:
    """As part of a folder's name.

    >>> _safe("../a b/c")
    'a_b_c'
    """
    return re.sub(r"[^\w.+-]+", "_", text).strip("._-") or "run"


def _rows_of(file: Path, fixed: Values, varied: Iterable[str], used: set[str]) -> list[Values]:
    """`--set` chooses among the rows, and `--vary` takes the place of a column."""
    rows = [
        row for row in _read(file, used) if all(row.get(key, value) == value for key, value in fixed.items())
    ]
    if not rows:
        raise UsageError(f"{file} has no rows" + (" with the values of --set." if fixed else "."))
    keys = [key for key in dict.fromkeys(key for row in rows for key in row) if key not in {*fixed, *varied}]
    given = {name_of(key) for key in used}
    # One measure of the batch stands for the others, and the GPUs for the nodes.
    implied = (
        {"batch_size", "micro_batch_size", "global_batch_size"} if given & _BATCH - {"grad_accum"} else set()
    )
    implied |= {"num_nodes"} if "num_gpus" in given else set()
    kept = [key for key in keys if key in used or not (_is_remark(key) or name_of(key) in implied)]
    for key in kept:
        if key in used and (place := next((n for n, row in enumerate(rows, 1) if key not in row), None)):
            raise UsageError(f"{file}: row {place} has no value of {key}, which the command needs.")
        if len({row.get(key) for row in rows}) > 1:
            advice = f" Use it, or choose the rows with one value: --set {key}=VALUE"
            _require_used(key, used, f"{file} gives", advice)
    return [{key: row[key] for key in kept if key in row} for row in rows]


def _is_remark(key: str) -> bool:
    """Whether a column says something about a run, such as its result, and is no part of its configuration."""
    if meaning("runs", key):
        return name_of(key) not in _CONFIGURATION
    return map_key(key) in ADVICE or is_extra(map_key(key))


def _read(file: Path, used: set[str]) -> list[Values]:
    """Without empty cells. The `name=value` words of a column `setup` are cells too, if the command uses them or they
    vary. The others are the planner's assumptions, and no facts."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if any(cells)]
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        reason = getattr(error, "strerror", "it is not a CSV file in UTF-8")
        raise UsageError(f"{file} cannot be read: {reason}.") from None
    if len(lines) > 1 and "─" in "".join(lines[1][1]):
        raise UsageError(
            f"{file} is a table for the terminal. Write it with --format csv, or with -o FILE.csv"
        )
    rows, setups = [], []
    for number, cells in lines[1:]:
        if len(cells) != len(header := lines[0][1]):
            raise UsageError(
                f"{file}, line {number}: it has {len(cells)} cells, and the header {len(header)}."
            )
        row = {key: cell for key, cell in zip(header, cells, strict=True) if key and cell}
        setups.append(setup_of(row.get("setup", "")))
        rows.append({key: cell for key, cell in row.items() if key != "setup" or not setups[-1]})
    keys = {key for setup in setups for key in setup}
    kept = {key for key in keys if key in used or len({setup.get(key) for setup in setups}) > 1}
    return [
        {key: value for key, value in setup.items() if key in kept} | row
        for setup, row in zip(setups, rows, strict=True)
    ]
