"""Run the variants of a command, but none that is done already or cannot fit."""

import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ingest.errors import TunehouseError
from ingest.vocabulary.recording import RECORD, Recording, of_task
from warehouse.record.facts import code, libraries
from warehouse.record.facts.gpus.sampler import open_driver
from warehouse.record.facts.tasks import Task
from warehouse.record.folder import make_parent, read_record
from warehouse.record.one_run import Limits, Recorded, record_run
from warehouse.record.secrets import Secrets
from warehouse.record.variants import Variant

RAN, OUT_OF_MEMORY, FAILED, SKIPPED, NOT_RUN = "ran", "out of memory", "failed", "skipped", "not run"
# These change a run's speed without a word in the command.
_TUNING_VARIABLES = ("NCCL_", "PYTORCH_", "TORCH_", "OMP_NUM", "XLA_", "NVTE_", "FI_", "HSA_", "CUDA_DEVICE_")


@dataclass(eq=False)
class Trial:
    """A variant, and the runs of it so far."""

    variant: Variant
    key: str = ""
    runs: list[Recorded] = field(default_factory=list)
    # The smaller variant that ran out of memory.
    skipped_for: Variant | None = None

    @property
    def outcome(self) -> str:
        outcomes = {outcome_of(run.record) for run in self.runs}
        worst = next((each for each in (FAILED, OUT_OF_MEMORY, RAN) if each in outcomes), None)
        return worst or (SKIPPED if self.skipped_for else NOT_RUN)

    @property
    def cause(self) -> str | None:
        if self.skipped_for:
            return f"it needs more memory than {self.skipped_for.label}"
        return next((cause_of(run.record) for run in self.runs if outcome_of(run.record) == FAILED), None)


@dataclass
class Measurement:
    """What `run` did."""

    # That of the command for a single run. For a sweep, 0 if every variant ran or did not fit, and else 3.
    exit_status: int = 0
    folders: list[Path] = field(default_factory=list)
    # One for each variant, the fastest first.
    ranking: list[dict[str, Any]] = field(default_factory=list)
    # The varied values of the fastest.
    winner: dict[str, str] | None = None
    # The names of a run of the fastest variant and of the next, for `diff`.
    best_runs: list[str] = field(default_factory=list)
    # Whether the lead of the fastest is `beyond the noise` or `within the noise`; None if that is not known.
    noise: str | None = None
    notes: list[str] = field(default_factory=list)
    # Of a dry run: those that would be run.
    commands: list[list[str]] = field(default_factory=list)
    is_ingested: bool = False


def outcome_of(record: Recording) -> str:
    return {"finish": RAN, "stop": RAN, "out_of_memory": OUT_OF_MEMORY}.get(str(record.ending), FAILED)


def cause_of(record: Recording) -> str:
    if record.ending == "interrupt":
        return (
            f"{record.cause} stopped it before its first logged step"
            if record.cause
            else "it was interrupted"
        )
    return "out of memory on the host" if record.ending == "host_out_of_memory" else str(record.cause)


class Sweep:
    def __init__(
        self, variants: list[Variant], repeat: int, out: Path, limits: Limits, notify: Callable[[str], None]
    ) -> None:
        self._repeat, self._out, self._limits, self._notify = repeat, out, limits, notify
        self._task = Task.here()
        self.interrupted_by: int | None = None
        done, setting = self._done(), (_cards(), limits, _tuning(), os.getcwd(), self._task.count)
        fingerprint = cache(lambda *files: code.fingerprint([variants[0].command[0], *map(str, files)]))
        versions = cache(
            lambda program: libraries.versions_in(libraries.python_of(program, os.environ), os.environ)
        )
        self.trials = []
        for variant in variants:
            command = variant.command
            arguments = Secrets(command, variant.given).arguments(command)
            said = (arguments, sorted(variant.given.items()), variant.name)
            whole = (setting, said, fingerprint(*code.named_files(command)), versions(command[0]))
            key = hashlib.sha256(ascii(whole).encode()).hexdigest()[:16]
            self.trials.append(Trial(variant, key, done[key][:repeat]))

    def _done(self) -> dict[str | None, list[Recorded]]:
        """A run that failed is tried again, since its cause may have been mended."""
        done = defaultdict(list)
        for path in sorted(self._out.glob(f"*/{of_task(RECORD, self._task.number)}")):
            if record := read_record(path):
                run = self._with_other_tasks(Recorded(path.parent, record), wait=False)
                if outcome_of(run.record) != FAILED:
                    done[record.key].append(run)
        return done

    def _with_other_tasks(self, run: Recorded, wait: bool) -> Recorded:
        """All tasks must judge a run alike, or they would go on with different variants."""
        records = [run.record, *self._task.others(run.folder, wait)]
        worst = min(records, key=lambda record: (OUT_OF_MEMORY, FAILED, RAN).index(outcome_of(record)))
        return Recorded(run.folder, worst, run.interrupted_by)

    def pending(self) -> Iterator[tuple[int, Trial]]:
        """Each run that is still needed, with its place. Repeats are interleaved, so that a drift meets all alike."""
        for turn in range(self._repeat):
            for place, trial in enumerate(self.trials, turn * len(self.trials) + 1):
                is_needed = len(trial.runs) <= turn and trial.outcome in (RAN, NOT_RUN)
                if is_needed and not self._skips(trial, place):
                    yield place, trial

    def _skips(self, trial: Trial, place: int) -> bool:
        too_large = (trial.variant for trial in self.trials if trial.outcome == OUT_OF_MEMORY)
        if not trial.runs:
            trial.skipped_for = next(filter(trial.variant.needs_more_memory_than, too_large), None)
        if trial.skipped_for:
            self._notify(f"{self._counter(place)} {trial.variant.label}: skipped, as {trial.cause}.")
        return trial.skipped_for is not None

    def _counter(self, place: int) -> str:
        return f"[{place}/{self._repeat * len(self.trials)}]"

    def tell_what_is_done(self) -> None:
        if n_done := sum(len(trial.runs) for trial in self.trials):
            total = self._repeat * len(self.trials)
            self._notify(f"{self._out} already holds {n_done} of the {total} runs, made with the same code.")

    def run(self, after_each: Callable[[Recorded], None]) -> None:
        try:
            make_parent(self._out)
        except OSError as error:
            raise TunehouseError(
                f"{self._out} cannot be made: {error.strerror}. Give another --out."
            ) from None
        for place, trial in self.pending():
            opening = f"{self._counter(place)} {trial.variant.label}"
            self._notify(f"{opening}{self._time_left()}")
            run = record_run(trial.variant, self._out, self._limits, self._notify, trial.key)
            trial.runs.append(run := self._with_other_tasks(run, wait=not run.interrupted_by))
            outcome = outcome_of(run.record)
            cause = f": {cause_of(run.record)}" if outcome == FAILED else ""
            self._notify(f"{opening}: {outcome} after {_duration(run.record.wall_seconds or 0)}{cause}.")
            if run.interrupted_by:
                self.interrupted_by = run.interrupted_by
                return
            after_each(run)

    def _time_left(self) -> str:
        times = [
            run.record.wall_seconds or 0
            for trial in self.trials
            if trial.outcome == RAN
            for run in trial.runs
        ]
        n_left = sum(
            self._repeat - len(trial.runs) for trial in self.trials if trial.outcome in (RAN, NOT_RUN)
        )
        return f" (about {_duration(n_left * sum(times) / len(times))} left)" if times else ""


def _duration(seconds: float) -> str:
    """
    >>> _duration(12.34), _duration(600), _duration(9000)
    ('12 s', '10 min', '2.5 h')
    """
    if seconds < 5400:
        return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def _tuning() -> list[object]:
    listed = (
        os.environ.get(f"{vendor}_VISIBLE_DEVICES", "").count(",") for vendor in ("CUDA", "HIP", "ROCR")
    )
    return [*listed, *sorted(item for item in os.environ.items() if item[0].startswith(_TUNING_VARIABLES))]


def _cards() -> list[str]:
    """The models of this machine's GPUs, since the folder may be shared with machines of other kinds."""
    models: list[str] = []

    def ask() -> None:
        if driver := open_driver(lambda text: None):
            models.extend(sorted(str(card.model) for card in driver.cards()))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(30)
    return models
