"""What the tables of one maker, or of one kind, mean without saying it."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Context:
    # By our column: its header.
    headers: Mapping[str, str]
    # The positions of the rows that are rejected anyway.
    rejected: pl.Series
    # By a source's id.
    paths: Mapping[str, str]


Step = Callable[[pl.DataFrame, Context], pl.DataFrame]


@dataclass(frozen=True)
class Convention:
    # Whether a table follows it, by the table's name and the `header_key` of each of its headers.
    applies: Callable[[str, Set[str]], bool]
    # What its headers mean, as for `--map`, which outweighs it.
    map: Mapping[str, str] = field(default_factory=dict)
    # By header, the unit that it leaves out or misstates.
    units: Mapping[str, str] = field(default_factory=dict)
    # Headers of rates that are one GPU's, and do not say so.
    per_gpu: tuple[str, ...] = ()
    # As for `--extract`, where nothing else gives the column.
    extract: Mapping[str, str] = field(default_factory=dict)
    # A number that stands for a measurement which was not taken.
    not_recorded: float | None = None
    # Adds what the cells say in a form of their own, and so outweighs `--set`.
    unpack: Step = lambda rows, context: rows
    # Values, by column, for what neither the cells nor `--set` give.
    defaults: Mapping[str, str] = field(default_factory=dict)
    # Fills what is still missing after that.
    complete: Step = lambda rows, context: rows


NO_CONVENTION = Convention(lambda table, keys: True)
