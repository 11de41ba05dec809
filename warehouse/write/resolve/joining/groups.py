"""A reading, and a group of readings that are taken for one run."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from ingest.vocabulary.folder_names import project_of

FAILURES = ("out_of_memory", "host_out_of_memory", "crash")
CONSOLE, RECORDING = "console", "recording"
# Files whose times of modification are this close may have been written, or copied, together.
SITTING_SECONDS = 60
# Two runs may well agree to the second for fewer steps, or for less time.
_TELLING_STEPS, _TELLING_SECONDS = 10, 10


def stem_of(path: str) -> str:
    """
    >>> stem_of("logs/train.1.err.gz")
    'logs/train.1'
    """
    return re.sub(r"\.(out|err|log|txt|stdout|stderr)(\.(gz|zst|bz2))?$", "", path)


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
    first_times: list[list[float]]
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
    num_gpus: int | None
    method: str | None
    sizes: list[str | None]
    settings: str | None
    # Whether no other reading continues it.
    is_latest: bool = True
    # The rank that wrote it, once it is known to be one of several.
    rank: str | None = None
    # A console's progress bar, where that is a reading of its own.
    bar: "Reading | None" = None

    @property
    def stem(self) -> str:
        return stem_of(self.path)

    def continues(self, earlier: "Reading") -> bool:
        """Whether it holds all that the other says."""
        if not self.n_records:
            return self.form == earlier.form and (
                self.last_chain == earlier.last_chain or self.sha256 == earlier.sha256
            )
        is_held = earlier.last_chain in (self.last_chain, *self.holds)
        return self.form == earlier.form and is_held and self.keeps_time_with(earlier) is not False

    def keeps_time_with(self, other: "Reading") -> bool | None:
        """Whether two consoles' progress bars show the same time at each step. None if they show too little."""
        if self.form != CONSOLE or bool(self.bar) != bool(other.bar):
            return None
        own, others = ((reading.bar or reading).elapsed for reading in (self, other))
        steps = own.keys() & others.keys()
        if any(abs(own[step] - others[step]) > 0.5 for step in steps):
            return False
        return (len(steps) >= _TELLING_STEPS and own[max(steps)] >= _TELLING_SECONDS) or None

    @cached_property
    def elapsed(self) -> dict[float, float]:
        """By step, since the first."""
        times = sorted(self.first_times)
        return dict(
            zip((step for step, _ in times), accumulate(seconds for _, seconds in times), strict=True)
        )


@dataclass(eq=False)
class Group:
    readings: list[Reading]
    merged_into: "Group | None" = None
    # Files that only describe it, and may describe other runs too.
    descriptions: list[Reading] = field(default_factory=list)
    # Readings of files that are gone, and that say nothing more than the others.
    superseded: list[Reading] = field(default_factory=list)
    # Groups of which it may be a part, though the files do not decide it, and any other doubts.
    may_be: "list[Group]" = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def take(self, other: "Group") -> None:
        self.readings += other.readings
        self.descriptions += other.descriptions
        self.superseded += other.superseded
        other.merged_into = self
        self.forget()

    def forget(self) -> None:
        """Drop what was worked out from its readings."""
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
        return [reading for reading in self.readings if reading.is_latest]

    @cached_property
    def consoles(self) -> list[Reading]:
        return [reading for reading in self.latest if reading.form == CONSOLE]

    @cached_property
    def folders(self) -> list[str]:
        return _distinct(reading.folder for reading in self.readings)

    @cached_property
    def directories(self) -> list[str]:
        return _distinct(reading.directory for reading in self.readings)

    @cached_property
    def projects(self) -> list[str]:
        return _distinct(f"{project_of(place)}/" for place in self.directories)

    @cached_property
    def frameworks(self) -> set[str]:
        return {reading.framework for reading in self.latest if reading.framework}

    @cached_property
    def output_keys(self) -> list[list[str]]:
        return [reading.output_keys for reading in self.latest if reading.output_keys]

    @cached_property
    def signatures(self) -> set[tuple[str | None, ...]]:
        return {tuple(reading.signature) for reading in self.latest if any(reading.signature)}

    @cached_property
    def finished(self) -> list[Reading]:
        return [reading for reading in self.latest if reading.ending == "finish"]

    @cached_property
    def last_step(self) -> int:
        return max((reading.last_step or 0 for reading in self.latest), default=0)

    @cached_property
    def has_failed(self) -> bool:
        # An event file that lacks the steps of its run was cut off, so its silence shows no crash.
        has_steps = any(reading.n_steps for reading in self.latest)
        told = (
            reading
            for reading in self.latest
            if reading.n_steps or not (has_steps and reading.form == "tensorboard")
        )
        return not self.finished and any(reading.ending in FAILURES for reading in told)

    @cached_property
    def is_resumed(self) -> bool:
        return any(reading.is_resumed for reading in self.latest)

    @cached_property
    def fresh_starts(self) -> list[Reading]:
        """The readings of files that are written once for each start, and that began at the first step."""
        resumed = {reading.tracker_id for reading in self.latest if reading.is_resumed} - {None}
        return [
            reading
            for reading in self.latest
            if (reading.started or reading.form == CONSOLE)
            and not reading.is_resumed
            and reading.tracker_id not in resumed
            if reading.is_evidence or reading.tracker_id
        ]

    @cached_property
    def starts(self) -> list[float]:
        return [reading.started for reading in self.latest if reading.started]

    @cached_property
    def recency(self) -> tuple[bool, float, float]:
        """Of a folder's runs, the one with the highest wrote the files that each run writes anew."""
        return (
            bool(self.finished),
            max(self.starts, default=-math.inf),
            max(reading.written for reading in self.readings),
        )

    def time_from(self, readings: Iterable[Reading]) -> float:
        """How far apart its files and these were written, in sittings."""
        return min(abs(a.written - b.written) for a in readings for b in self.readings) // SITTING_SECONDS


def _distinct(values: Iterable[str | None]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value is not None]
