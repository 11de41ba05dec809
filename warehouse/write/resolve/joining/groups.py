"""A reading, and a group of readings that are taken for one run."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ingest.vocabulary.folder_names import project_of

FAILURES = ("out_of_memory", "host_out_of_memory", "crash")
CONSOLE = "console"


@dataclass(eq=False)
class Reading:
    """The columns of `log_members.sql`, where they are described."""

    row_key: int
    source_id: str
    source_line: int
    path: str
    version: int
    sha256: str
    size_bytes: int
    ingested: float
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
    twin_key: int | None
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


@dataclass(eq=False)
class Group:
    readings: list[Reading]
    merged_into: "Group | None" = None
    # Files that only lend their facts, and may do so to several runs.
    lenders: list[Reading] = field(default_factory=list)

    def take(self, other: "Group") -> None:
        self.readings += other.readings
        other.merged_into = self
        for name in vars(self).keys() - {"readings", "merged_into", "lenders"}:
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
    def ingested(self) -> float:
        return max(each.ingested for each in self.readings)

    @cached_property
    def recency(self) -> tuple[float, bool, float]:
        """Of a folder's runs, the one with the highest wrote the files that each run writes anew."""
        return self.ingested, bool(self.finished), max(self.starts, default=-math.inf)


def _distinct(values: Iterable[str | None]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value is not None]
