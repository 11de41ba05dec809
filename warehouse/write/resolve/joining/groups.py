"""A reading, and a group of readings that are taken for one run."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ingest.vocabulary.folder_names import project_of

FAILURES = ("out_of_memory", "host_out_of_memory", "crash")
CONSOLE, RECORDING = "console", "recording"
# Files whose times of modification are this close may have been written, or copied, together.
SITTING_SECONDS = 60


@dataclass(eq=False)
class Reading:
    """The columns of `log_members.sql`, where they are described."""

    row_key: int
    source_id: str
    source_line: int
    path: str
    sha256: str
    size_bytes: int
    ingested: float
    last_read: float
    written: float
    is_current: bool
    earlier_ids: list[str]
    was_latest: bool
    form: str
    origin: str
    framework: str | None
    is_evidence: bool
    is_only_run: bool
    folder: str | None
    directory: str
    stem: str
    covers: str | None
    part_of: int | None
    tracker_id: str | None
    job_id: str | None
    run_name: str | None
    output_keys: list[str]
    resumed_key: str | None
    first_chain: int
    last_chain: int
    holds: list[int]
    n_records: int
    n_steps: int
    n_timed: int
    timed_ticks: float
    n_attempts: int
    is_timed: bool
    has_clock: bool
    counts_tokens: bool
    ending: str | None
    has_cause: bool
    is_resumed: bool
    runtime: float | None
    final_loss: float | None
    first_loss: float | None
    first_step: int | None
    last_step: int | None
    started: float | None
    last_seen: float | None
    signature: list[str | None]
    settings: str | None
    # Whether no other reading continues it.
    is_latest: bool = True
    # The rank that wrote it, once it is known to be one of several.
    rank: str | None = None

    def continues(self, earlier: "Reading") -> bool:
        """Whether it holds all that the other says."""
        is_held = earlier.last_chain in (self.last_chain, *self.holds)
        return self.form == earlier.form and (
            is_held or (not self.n_records and self.sha256 == earlier.sha256)
        )


@dataclass(eq=False)
class Group:
    readings: list[Reading]
    merged_into: "Group | None" = None
    # Files that only describe it, and may describe other runs too.
    descriptions: list[Reading] = field(default_factory=list)
    # Readings of files that are gone, and that say nothing more than the others.
    superseded: list[Reading] = field(default_factory=list)

    def take(self, other: "Group") -> None:
        self.readings += other.readings
        self.descriptions += other.descriptions
        self.superseded += other.superseded
        other.merged_into = self
        for name in vars(self).keys() - self.__dataclass_fields__.keys():
            delattr(self, name)

    @property
    def root(self) -> "Group":
        group = self
        while group.merged_into:
            group = group.merged_into
        return group

    @cached_property
    def latest(self) -> list[Reading]:
        return [each for each in self.readings if each.is_latest]

    @cached_property
    def folders(self) -> list[str]:
        return _distinct(each.folder for each in self.readings)

    @cached_property
    def directories(self) -> list[str]:
        return _distinct(each.directory for each in self.readings)

    @cached_property
    def projects(self) -> list[str]:
        return _distinct(f"{project_of(each)}/" for each in self.directories)

    @cached_property
    def frameworks(self) -> set[str]:
        return {each.framework for each in self.latest if each.framework}

    @cached_property
    def output_keys(self) -> list[list[str]]:
        return [each.output_keys for each in self.latest if each.output_keys]

    @cached_property
    def signatures(self) -> set[tuple[str | None, ...]]:
        return {tuple(each.signature) for each in self.latest if any(each.signature)}

    @cached_property
    def finished(self) -> list[Reading]:
        return [each for each in self.latest if each.ending == "finish"]

    @cached_property
    def last_step(self) -> int:
        return max((each.last_step or 0 for each in self.latest), default=0)

    @cached_property
    def has_failed(self) -> bool:
        return not self.finished and any(each.ending in FAILURES for each in self.latest)

    @cached_property
    def is_resumed(self) -> bool:
        return any(each.is_resumed for each in self.latest)

    @cached_property
    def fresh_starts(self) -> list[Reading]:
        """The readings of files that are written once for each start, and that began at the first step."""
        resumed = {each.tracker_id for each in self.latest if each.is_resumed} - {None}
        return [
            each
            for each in self.latest
            if (each.started or each.form == CONSOLE)
            and not each.is_resumed
            and each.tracker_id not in resumed
            if each.is_evidence or each.tracker_id
        ]

    @cached_property
    def starts(self) -> list[float]:
        return [each.started for each in self.latest if each.started]

    @cached_property
    def recency(self) -> tuple[bool, float, float]:
        """Of a folder's runs, the one with the highest wrote the files that each run writes anew."""
        return (
            bool(self.finished),
            max(self.starts, default=-math.inf),
            max(each.written for each in self.readings),
        )

    def time_from(self, readings: Iterable[Reading]) -> float:
        """How far apart its files and these were written, in sittings."""
        return min(abs(a.written - b.written) for a in readings for b in self.readings) // SITTING_SECONDS


def _distinct(values: Iterable[str | None]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value is not None]
