"""`tunehouse run`, from top to bottom: make the variants, run them, load their folders, rank them."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ingest.errors import NEEDS_ATTENTION, TunehouseError, UsageError
from ingest.options import as_text
from ingest.vocabulary.recording import PLACEHOLDER, Recording
from warehouse.record.facts.tasks import Task
from warehouse.record.one_run import Limits, Recorded, record_run
from warehouse.record.secrets import Secrets
from warehouse.record.sweep import OUT_OF_MEMORY, RAN, SKIPPED, Measurement, Sweep, Trial
from warehouse.record.variants import MOST_RUNS, variants_of

if TYPE_CHECKING:
    from warehouse.engine.session import Session
    from warehouse.write.load.result import IngestResult


class Store(Protocol):
    """What this needs of a `Warehouse`, which lies above it."""

    path: Path
    notify: Callable[[str], None]

    def __init__(self, path: Path) -> None: ...
    def ingest(self, *paths: Path) -> "IngestResult": ...
    def session(self) -> "Session": ...


@dataclass(frozen=True)
class RunRequest:
    command: Sequence[str]
    name: str | None
    fixed: Mapping[str, object]
    grid: Mapping[str, Sequence[object]]
    file: Path | None
    repeat: int | None
    out: Path
    limits: Limits
    ingests: bool
    is_dry_run: bool

    @property
    def is_sweep(self) -> bool:
        return bool(self.grid or self.file or self.repeat)


def measure(store: Store, request: RunRequest) -> Measurement:
    fixed = {key: as_text(value) for key, value in request.fixed.items()}
    grid = {key: [as_text(value) for value in values] for key, values in request.grid.items()}
    variants = variants_of(request.command, request.name, fixed, grid, request.file)
    if request.repeat is not None and not 1 <= request.repeat * len(variants) <= MOST_RUNS:
        raise UsageError(f"--repeat must be at least 1, and give at most {MOST_RUNS:,} runs.")
    if request.limits.max_seconds is not None and not request.limits.max_seconds > 0:
        raise UsageError("--max-seconds must be above 0.")
    used = {key for argument in request.command for key in PLACEHOLDER.findall(argument)}
    if taken := [f"{key}={value}" for key, value in variants[0].given.items() if key not in {*used, *fixed}]:
        store.notify(f"The command is not told these, so check that they hold for it: {' '.join(taken)}")
    done, sweep = Measurement(), None
    if request.is_sweep:
        sweep = Sweep(variants, request.repeat or 1, request.out, request.limits, store.notify)
        sweep.tell_what_is_done()
    if request.is_dry_run:
        pending = [trial.variant for _, trial in sweep.pending()] if sweep else variants
        done.commands = [Secrets(each.command, each.given).arguments(each.command) for each in pending]
        return done
    if sweep:
        sweep.run(lambda run: _load_output(store, run) if request.ingests else None)
        trials, paths = sweep.trials, []
        is_fine = all(trial.outcome in (RAN, OUT_OF_MEMORY, SKIPPED) for trial in trials)
        done.exit_status = (
            128 + sweep.interrupted_by if sweep.interrupted_by else NEEDS_ATTENTION * (not is_fine)
        )
    else:
        run = record_run(variants[0], request.out, request.limits, store.notify)
        trials, paths = [Trial(variants[0], runs=[run])], _output_folders(run.record)
        done.exit_status = _status(run.record)
        if request.ingests and not Task.here().number:
            Task.here().others(run.folder, wait=True)
    done.folders = [run.folder for trial in trials for run in trial.runs if run.folder]
    if done.folders and not Task.here().number:
        if request.ingests:
            done.is_ingested = _load(store, [*done.folders, *paths], trials, done)
        if sweep and not done.is_ingested:
            with tempfile.TemporaryDirectory() as scratch:
                _load(type(store)(Path(scratch)), done.folders, trials, done)
    return done


def _status(record: Recording) -> int:
    """The status that our own signal gave is not the command's."""
    if record.ending == "stop":
        return 0
    # As `timeout` does.
    return 124 if record.ending == "interrupt" and record.cause else record.exit_status or 0


def _output_folders(record: Recording) -> list[Path]:
    """The trainer's, if this run wrote there."""
    folder = Path(record.output_dir or os.getcwd())
    try:
        is_written = any(entry.stat().st_mtime >= record.started_at - 1 for entry in os.scandir(folder))
    except OSError:
        return []
    return [folder] if is_written and not Path.cwd().is_relative_to(folder) else []


def _load_output(store: Store, run: Recorded) -> None:
    """At once, since the next variant may overwrite the trainer's folder. No fault here may end the sweep."""
    from warehouse.record.results import require_free

    if run.folder and not Task.here().number and (paths := _output_folders(run.record)):
        try:
            require_free(store.path, store.notify)
            store.ingest(run.folder, *paths)
        except Exception as error:
            store.notify(f"{paths[0]} was not loaded, so this run may lack its facts: {error}")


def _load(store: Store, paths: list[Path], trials: list[Trial], done: Measurement) -> bool:
    """The folders are the truth, so no fault from here on may hide the command's status."""
    from warehouse.record.results import rank, require_free

    try:
        require_free(store.path, store.notify)
        result = store.ingest(*paths)
        done.notes += result.problem_lines()
        with store.session() as session:
            rank(session, trials, done)
    except Exception as error:
        if not isinstance(error, TunehouseError | OSError) and os.environ.get("TUNEHOUSE_DEBUG"):
            raise
        where = os.path.commonpath(done.folders)
        store.notify(f"{error}\nNothing is lost. Load the record later with: tunehouse ingest {where}")
        return False
    return True
