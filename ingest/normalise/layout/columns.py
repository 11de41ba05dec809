"""Decide which table a sheet is, and where each of its columns goes."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from ingest.errors import UNCLEAR_TABLES, UNKNOWN_LOGS, SourceError, UnrecognisedError
from ingest.files import limits
from ingest.normalise.layout.conventions import convention_of
from ingest.normalise.layout.conventions.convention import NO_CONVENTION, Convention
from ingest.options import Options
from ingest.schema import TABLES
from ingest.schema.runs import RESULTS
from ingest.vocabulary.headers import (
    Meaning,
    by_header_key,
    header_factor,
    header_key,
    is_extra,
    map_key,
    meaning,
    unit_factor,
)
from ingest.vocabulary.wordings import RATES, SAMPLES, likely_meaning

# The rank from which a header's meaning is only likely.
_LIKELY = 4
_SHEET_TABLES = [name for name, table in TABLES.items() if table.required]
# Headers that give no column of their own: the run's outcome in words, and the second half of a model's name.
_PARTS = {
    "runs": dict.fromkeys(["status", "outcome", "state", "success", "valid", "ok"], "status"),
    "recipes": {"size": "size", "modelsize": "size"},
}
_RATE = re.compile(r"throughput|(^|_)speed(_|$)|(^|_)[tw]ps$|^rate$|(tokens|tok)_?(per_)?s(ec|econd)?(_|$)")
_OF_SAMPLES = re.compile(rf"(^|_){SAMPLES}_(per_)?(s|sec|second|gpu|device)(_|$)")
_OF_TOKENS = re.compile(r"tok|(^|_)[tw]ps$")
# These switch a measurement on, or measure something else than the training.
_NOT_OURS = re.compile(r"(^|_)(include|skip|log|report|eval|test|predict|up|speedup|cpu|host)(_|$)")
# A table without any other result may have one of these.
_LESSER_RESULTS = ("runtime_seconds", "peak_memory_gib", "gpu_memory_peak_pct")
_STEP = re.compile(
    r"((global|current|train|trainer|train_per_global|trainer_per_global)_)?(step|iter|iteration)|current_steps|global_step_per_max_steps"
)
_OF_A_STEP = re.compile(r"(^|_)(loss|lr|learning_rate|grad_norm)$")
OF_TRAINING = re.compile(
    r"train|tun(e|ing)|(^|_)(method|lora|optim|optimizer|learning_rate|lr|grad|gradient|step|mfu|epochs?|gbs|mbs"
    r"|(global|micro)_batch)(_|$)"
)
# Headers that may mean one of several columns. They are never guessed.
_AMBIGUOUS: tuple[tuple[re.Pattern[str], str, tuple[str, ...]], ...] = (
    (_RATE, "per job or per GPU", ("tokens_per_second", "tokens_per_second_per_gpu")),
    (
        re.compile(r"memory|(^|_)(mem|vram)(_|$)"),
        "a size or a share",
        ("peak_memory_gib", "gpu_memory_peak_pct"),
    ),
    (re.compile(r"power|watts"), "per GPU or for the job", ("gpu_power_avg_watts",)),
    (re.compile(r"price|cost|usd"), "per GPU or per node", ("usd_per_gpu_hour",)),
)


@dataclass
class ColumnPlan:
    table: str
    # Our column, `status` or `size`: their header.
    headers: dict[str, str] = field(default_factory=dict)
    factors: dict[str, float] = field(default_factory=dict)
    # A key of the map: their header.
    settings: dict[str, str] = field(default_factory=dict)
    extra: dict[str, str] = field(default_factory=dict)
    convention: Convention = NO_CONVENTION

    @property
    def results(self) -> list[str]:
        """The columns in which a figure shows that a run ran."""
        rates = [name for name in RESULTS if name in self.headers]
        return rates or [name for name in _LESSER_RESULTS if name in self.headers][:1]

    @property
    def outcomes(self) -> list[str]:
        """The headers under which a cell says how a run went."""
        return [self.headers[name] for name in (*self.results, "is_valid", "status") if name in self.headers]

    @property
    def shows_training(self) -> bool:
        names = [*self.headers, *self.settings, *self.extra]
        return "num_gpus" in self.headers or any(map(OF_TRAINING.search, names))

    @property
    def hides_a_rate(self) -> bool:
        """Whether a column that was not understood looks like a throughput."""
        return any(_RATE.search(key) and not _NOT_OURS.search(key) for key in self.extra | self.settings)


def headers_of(cells: pl.DataFrame) -> list[str]:
    return [name for name in cells.columns if not name.startswith("\0")]


@lru_cache(maxsize=256)
def distinct_headers(names: tuple[str, ...]) -> tuple[str, ...]:
    """The headers, trimmed, with a name for each empty one and a number for each repeat."""
    if len(names) > limits.COLUMNS:
        raise SourceError(f"it has {len(names):,} columns; the limit is {limits.COLUMNS:,}. Drop some.")
    seen: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        # Polars reads `*` and `^...$` as patterns.
        name = " ".join(re.sub(r"[\x00-\x08\ufeff]", "", name).split()).lstrip("^")
        name = name if map_key(name) else f"column {position}"
        while name in seen:
            name = f"{name} #{position}"
        seen[name] = None
    return tuple(seen)


def count_known(names: Iterable[str], mapped: Iterable[str]) -> int:
    """How many different headers name a column of some table, or are mapped by the user."""
    keys = {header_key(name) for name in mapped}
    return sum(
        header_key(name) in keys
        or any(meaning(table, name) for table in _SHEET_TABLES)
        or bool(likely_meaning(name))
        for name in set(names)
        if len(name) < 200
    )


@lru_cache(maxsize=256)
def is_results_header(names: tuple[str, ...]) -> bool:
    columns = {found.column for name in names if (found := meaning("runs", name))}
    return "model" in columns and not columns.isdisjoint(RESULTS)


def draft_plan(headers: list[str], options: Options, table: str | None, given: Iterable[str]) -> ColumnPlan:
    """Where each header goes, even if a needed column is missing. `given` names those that need no header."""
    return _plan(table, headers, options) if table else _choose(headers, options, set(given))


def plan_columns(headers: list[str], options: Options, table: str | None, given: Iterable[str]) -> ColumnPlan:
    """The same, or the reason why it is no table to load."""
    plan = draft_plan(headers, options, table, given)
    if step := _step_header(plan, options):
        raise UnrecognisedError(
            f'it has a record for each training step ("{step}"), so it is a log of an unknown trainer, '
            "not a table of runs.",
            kind=UNKNOWN_LOGS,
        )
    if _missing(plan, set(given)):
        raise _refusal(plan, set(given))
    return plan


def _step_header(plan: ColumnPlan, options: Options) -> str | None:
    """The header that counts steps, if the rows are steps: they have a loss or a rate, and no configuration."""
    others = plan.settings | plan.extra
    mapped = by_header_key(options.map)
    steps = [
        header for key, header in others.items() if _STEP.fullmatch(key) and header_key(header) not in mapped
    ]
    is_measured = plan.results or plan.hides_a_rate or any(map(_OF_A_STEP.search, others))
    is_described = not plan.headers.keys().isdisjoint(("model", "gpu_model", "num_gpus", "method"))
    return steps[0] if steps and is_measured and not is_described else None


def _choose(headers: list[str], options: Options, given: set[str]) -> ColumnPlan:
    runs = _plan("runs", headers, options)
    if any(name in runs.headers for name in RESULTS) or runs.hides_a_rate:
        return runs
    others = [_plan(name, headers, options) for name in _SHEET_TABLES if name != "runs"]
    fitting = [
        plan
        for plan in others
        if not _missing(plan, given)
        and (len(TABLES[plan.table].required) > 1 or len(plan.headers) >= max(2, len(headers) / 2))
        and not (plan.table in ("recipes", "models") and runs.outcomes)
    ]
    # Where none fits, the nearest is the one to explain the refusal by.
    return max(
        fitting or [runs, *(plan for plan in others if _missing(plan, given))],
        key=lambda plan: len(plan.headers),
    )


def _plan(table: str, headers: list[str], options: Options) -> ColumnPlan:
    columns = TABLES[table].columns
    mapped = by_header_key(options.map)
    given = {header: options.map.get(header) or mapped.get(header_key(header)) for header in headers}
    convention = convention_of(table, (name for name in headers if given[name] not in ("settings", "extra")))
    plan = ColumnPlan(table, convention=convention)
    usual, units = by_header_key(convention.map), by_header_key(convention.units)
    targets = {header: given[header] or usual.get(header_key(header)) for header in headers}

    def meant(header: str) -> Meaning | None:
        if target := targets[header]:
            if target in columns and columns[target].type != "map":
                factor = 1.0 if _ends_in_minimum(header, headers) else header_factor(table, target, header)
                return Meaning(
                    target, unit_factor(table, target, units.get(header_key(header), "")) or factor
                )
            return Meaning(target) if target in ("status", "size") else None
        if part := _PARTS.get(table, {}).get(header_key(header)):
            return Meaning(part)
        found = meaning(table, header) or (likely_meaning(header) if table == "runs" else None)
        if found and rank(header) >= _LIKELY and found.column in RATES and any(map(plan.headers.get, RATES)):
            # Beside a rate that is sure, another is more likely a statistic of it than the job's.
            return None
        return None if found and found.factor != 1 and _ends_in_minimum(header, headers) else found

    def rank(header: str) -> int:
        """The lower of two headers that mean one column gets it."""
        if targets[header]:
            return 0 if given[header] else 1
        if meaning(table, header) or not likely_meaning(header):
            return 2 if map_key(header) in columns else 3
        return _LIKELY + ("peak" not in header.lower())

    for header in sorted(headers, key=rank):
        found = meant(header)
        if found and found.column not in plan.headers:
            plan.headers[found.column], plan.factors[found.column] = header, found.factor
            continue
        name, repeat, _ = header.partition(" #")
        same = found or (meaning(table, name) if repeat and not targets[header] else None)
        rival = plan.headers.get(same.column) if same and same.column in columns else None
        is_tie = rival and (not found or rank(rival) == rank(header) < _LIKELY)
        if same and is_tie and _is_number(table, same.column):
            raise SourceError(
                f'the columns "{rival}" and "{header}" both mean {same.column}. '
                f"Store one of them as an extra: --map {shlex.quote(header + '=extra')}"
            )
        key = map_key(header)
        to_extra = targets[header] == "extra" or (targets[header] != "settings" and is_extra(key))
        is_note = key in columns and columns[key].role == "note"
        place = plan.extra if to_extra or is_note or "settings" not in columns else plan.settings
        while key in place:
            key += "_"
        place[key] = header
    return plan


def _ends_in_minimum(header: str, headers: list[str]) -> bool:
    """Whether its `min` cannot mean minutes, as in `runtime_min` beside `runtime_max`."""
    stem, _, last = map_key(header).rpartition("_")
    siblings = {f"{stem}_{statistic}" for statistic in ("max", "avg", "mean", "median")}
    return last == "min" and not siblings.isdisjoint(map(map_key, headers))


def _is_number(table: str, column: str) -> bool:
    return TABLES[table].columns[column].type in ("int", "float")


def _missing(plan: ColumnPlan, given: set[str]) -> list[str]:
    missing = [name for name in TABLES[plan.table].required if name not in plan.headers and name not in given]
    lacks_result = plan.table == "runs" and not any(name in plan.headers for name in RESULTS)
    if lacks_result and (plan.hides_a_rate or not (plan.outcomes or "is_valid" in given)):
        missing.append("tokens_per_second")
    return missing


def doubts(plan: ColumnPlan) -> dict[str, str]:
    """For each header that might mean a column which the sheet lacks, the flags that would settle it."""
    found = {}
    for key, header in (plan.extra | plan.settings).items():
        # `power_limit` and `pin_memory` are settings.
        is_measure = (is_extra(key) or _RATE.search(key)) and not _NOT_OURS.search(key)
        for pattern, question, choices in _AMBIGUOUS if is_measure else ():
            is_open = choices[0] in TABLES[plan.table].columns and not any(c in plan.headers for c in choices)
            if is_open and pattern.search(key):
                found[header] = _advice(key, header, question, choices)
    return found


def _advice(key: str, header: str, question: str, choices: tuple[str, ...]) -> str:
    """The question and its flags, less the choices that the header's own words rule out."""
    otherwise = ""
    if choices[0] == "tokens_per_second":
        if _OF_SAMPLES.search(key):
            choices = ("samples_per_second",)
        elif re.search(r"per_(gpu|device|chip)", key):
            question, choices = "tokens or samples", choices[1:]
        elif not _OF_TOKENS.search(key):
            otherwise = " If it does not count tokens, map it to samples_per_second or step_seconds."
    elif choices[0] == "peak_memory_gib" and re.search(r"_([gm]i?b|bytes)$", key):
        question, choices = "the peak in use or the card's size", choices[:1]
    flags = " or ".join(f"--map {shlex.quote(f'{header}={choice}')}" for choice in choices)
    return f'"{header}" could be {question}; to use it, give {flags}.{otherwise}'


def _refusal(plan: ColumnPlan, given: set[str]) -> SourceError:
    unknown = [*plan.settings.values(), *plan.extra.values()]
    shown = ", ".join(unknown[:12]) + (", ..." if len(unknown) > 12 else "")
    hints = list(doubts(plan).values())
    if len(plan.headers) + bool(hints) < 2:
        # A first line without a known name may be any text at all.
        quoted = f" ({shown})" if plan.headers or hints else ""
        return UnrecognisedError(
            f"it is a table, but too few of its columns{quoted} are known. "
            "If it holds results, name them: --map THEIR_NAME=model --map THEIR_NAME=tokens_per_second"
        )
    understood = ", ".join(
        header if header == ours else f"{header} ({ours})" for ours, header in plan.headers.items()
    )
    missing = _missing(plan, given)
    lines = [f"as a table of {plan.table}, it lacks {' and '.join(missing)}.", f"Understood: {understood}."]
    lines += [f"Not understood: {shown}."] if unknown else []
    for name in missing:
        if name != "tokens_per_second":
            lines.append(f"Give --map THEIR_NAME={name}, or --set {name}=VALUE if no column holds it.")
            lines += ["To take it from part of a column: --extract 'model=THEIR_NAME:^([^_]+)'"] * (
                name == "model"
            )
        elif not any(rate in hint for hint in hints for rate in RATES):
            lines.append("Give --map THEIR_NAME=tokens_per_second, or another of: " + ", ".join(RESULTS[1:4]))
    has_rate = plan.hides_a_rate or not plan.headers.keys().isdisjoint(RESULTS)
    if has_rate and "model" in plan.headers and plan.shows_training:
        return SourceError("\n".join(lines + hints))
    is_near = has_rate or (plan.table != "runs" and len(plan.headers) > len(unknown))
    return UnrecognisedError("\n".join(lines + hints), *[UNCLEAR_TABLES] * is_near)
