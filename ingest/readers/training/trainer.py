"""How a trainer is described: patterns for its console, and how to read its config and its records of steps."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ingest.readers.training.lookups import Record
from ingest.schema.logs import TRAINER_LOGS
from ingest.vocabulary.config_keys import Facts, whole_number

__all__ = ["NAME", "NEVER", "NUMBER", "TEXT", "Facts", "Mark", "Trainer", "number", "whole_number"]

TEXT = pl.col("text")
# Each character has one place in it, which lets Polars capture it in one pass.
NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?|(?i:nan|inf))"
# A name is taken only if it is made of these, so that the rest of a line never reaches a table.
NAME = r"[\w.+/ -]{1,100}"
CAPTURED = "captured "
NEVER = r"[^\s\S]"
_TEXTS = {"output_dir", *(column.name for column in TRAINER_LOGS.own_columns if column.type == "text")}


@dataclass(frozen=True)
class Mark:
    """What a line that is no step says."""

    event: str | None = None
    facts: Facts = field(default_factory=dict)
    step: int | None = None
    live_slices: int | None = None


@dataclass(frozen=True, eq=False)
class Trainer:
    name: str
    # Every line of interest holds one of these. No other line meets a pattern.
    literals: tuple[str, ...] = ()
    # A pattern that only this trainer's logs match, and literals of which each match holds one.
    evidence: str = NEVER
    evidence_literals: tuple[str, ...] = ()
    # The pattern of a step's line, and its fields: `progress`, which grows from step to step, any of
    # `recorder.FIELDS`, `is_summary` for a line that only sums up others, and `_helpers` for `completed`.
    step: str = NEVER
    fields: Mapping[str, pl.Expr] = field(default_factory=dict)
    # What shows that a line without a line end has all its fields.
    whole: str = NEVER
    # What a later piece of a step's line looks like, where a terminal has wrapped it.
    piece: str = NEVER
    # Patterns of other lines, each with its event, if any. Named groups are facts, or fields of the event.
    marks: Mapping[str, str | None] = field(default_factory=dict)
    # For lines that a pattern cannot read.
    read_line: Callable[[str], Mark | None] = lambda text: None
    # Facts in the text of a run's first step. Those of the header outweigh them.
    first_step_facts: Callable[[str], Facts] = lambda text: {}
    # The facts as they are meant, where that takes several lines to tell. It sees the `_helpers`.
    settle: Callable[[Facts], Facts] = lambda facts: facts
    # Fields that depend on the run's facts.
    completed: Callable[[Facts], Mapping[str, pl.Expr]] | None = None
    # Logged steps after each start that are not the steady state.
    warmup_records: int = 1
    # Whether a line's figures are means since the line before, and not those of its own step.
    is_averaged: bool = True
    # Whether its steps give only running totals of time, which are rounded: they are summed, and have no median.
    logs_totals: bool = False
    # Whether a run whose own lines give no times takes them from the log's progress bar.
    has_bar: bool = False
    # Whether it counts JAX's devices, of which some chips are two.
    counts_devices: bool = False
    # Whether a run can go on after the trainer has started again.
    resumes: bool = True
    # Whether its lines silence other trainers', as those of a framework under it that prints the same steps.
    is_exclusive: bool = False
    # Whether it may run under any trainer, which then gets its facts. Its steps count only where none shows.
    is_library: bool = False
    # Whether its name is the run's `framework`.
    is_framework: bool = True
    # The trainer inside it, whose run its lines belong to. Its `fields` are laid over that one's.
    wraps: str | None = None

    # The same config lies in a YAML file and in a tracker. It is the trainer's if it has all the top-level keys
    # of one of these groups.
    config_keys: tuple[tuple[str, ...], ...] = ()
    read_config: Callable[[Record], Facts] = lambda config: {}
    # Names under which the trainer itself saves its config in the run's folder.
    saved_configs: tuple[str, ...] = ()
    # The same record is a line of a step file and a row of a tracker's history. It is the trainer's if it has this key.
    step_key: str | None = None
    # A record in the keys of a Statement's steps, or for a wrapper in those of Trainer's history.
    read_step: Callable[[Record], dict[str, Any]] = dict
    # Whether a record is the one that the trainer writes when it has finished.
    is_last: Callable[[Record], bool] = lambda record: False

    @property
    def identity(self) -> Facts:
        """What any file of the trainer says."""
        return {"framework": self.wraps, "wrapper": self.name} if self.wraps else {"framework": self.name}

    def mark(self, text: str) -> Mark | None:
        for pattern, event in self.marks.items():
            if match := re.search(pattern, text):
                facts: Facts = {
                    name.replace("__", "."): _typed(name, value)
                    for name, value in match.groupdict().items()
                    if value
                }
                return Mark(event, facts, facts.pop("step", None), facts.pop("live_slices", None))
        return self.read_line(text)


def _typed(name: str, value: str) -> object:
    if name in _TEXTS or (name.startswith(("_", "settings__", "extra__")) and "parameters" not in name):
        return value.strip()
    return True if name.startswith("is_") else whole_number(value.replace(",", ""))


def captured(pattern: str) -> pl.Expr:
    """A pattern's first group in the line of a step. It stands for a column, which the console's reader makes."""
    return pl.col(CAPTURED + pattern)


def number(before: str, after: str = "") -> pl.Expr:
    """The number between two patterns in a line."""
    return captured(f"{before}({NUMBER}){after}").cast(pl.Float64, strict=False)
