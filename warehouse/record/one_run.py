"""Record one run of a command."""

import getpass
import os
import re
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from ingest.vocabulary.config_keys import facts_of
from ingest.vocabulary.recording import CONSOLE, RECORD, Recording, options_of
from ingest.vocabulary.redaction import redacted_map
from warehouse.record.console import Console
from warehouse.record.facts import tasks
from warehouse.record.facts.observer import Observer
from warehouse.record.folder import FolderWriter, new_folder
from warehouse.record.process.command import Command, NotStartedError, caught_signals
from warehouse.record.process.watchdog import watchdog
from warehouse.record.progress import Progress, SteadinessWatch, progress_of
from warehouse.record.secrets import Secrets
from warehouse.record.variants import Variant

_TAIL_BYTES = 1 << 17
# A script may swallow its trainer's status. These make it worth reading how the console ends.
_TROUBLE = re.compile(rb"Traceback \(|out of memory|OutOfMemoryError|RESOURCE_EXHAUSTED")
_INTERRUPTING = {128 + number for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}


@dataclass(frozen=True)
class Limits:
    until_steady: bool = False
    max_seconds: float | None = None


@dataclass(frozen=True)
class Recorded:
    # None if it could not be made.
    folder: Path | None
    record: Recording
    # The signal that told the recorder to end, if any did.
    interrupted_by: int | None = None


def record_run(
    variant: Variant, out: Path, limits: Limits, notify: Callable[[str], None], key: str | None = None
) -> Recorded:
    task, secrets = tasks.Task.here(), Secrets(variant.command, variant.given)
    folder = _folder(out, variant.name, task, notify)
    record = _opening_record(variant, secrets, folder.name if folder else variant.name, key)
    writer = FolderWriter(folder, task.number, notify)
    with caught_signals() as signals:
        observer = Observer(variant.command, record, writer, notify)
        record.started_at, started = time.time(), time.monotonic()
        writer.replace(RECORD, record.as_json())
        try:
            command = Command(variant.command)
        except NotStartedError:
            observer.finish()
            writer.discard()
            raise
        observer.start(command.tree)
        tail = bytearray()

        def write(lines: bytes) -> None:
            writer.append(CONSOLE, lines)
            tail.extend(lines)
            del tail[:-_TAIL_BYTES]

        console = Console(write, secrets.redact)
        stopper = _Stopper(limits, task, writer, notify)

        def take(stream: int, data: bytes) -> None:
            # What follows our own signal would read as a crash. The clock of the wall may be set during a run.
            try:
                if not command.is_stopped and CONSOLE not in writer.cut:
                    console.take(stream, data, record.started_at + time.monotonic() - started)
            except Exception as error:
                writer.give_up(CONSOLE, type(error).__name__)

        with watchdog(command.tree, writer.file(RECORD)):
            record.exit_status = command.follow(signals, take, lambda: stopper.cause is not None)
            record.wall_seconds = round((command.ended_at or time.monotonic()) - started, 3)
            stopper.close()
            if not command.is_stopped:
                console.close()
            observer.finish()
            writer.flush()
            stop = stopper.cause if command.is_stopped else record.exit_status and task.announced_stop(folder)
            _complete(record, command.interrupted_by, stop or None, writer, bool(_TROUBLE.search(tail)))
            _count_gpus(record, task, folder)
            writer.close(record.as_json())
        command.note_late_signals(signals)
    return Recorded(folder, record, command.interrupted_by)


def _folder(out: Path, name: str, task: tasks.Task, notify: Callable[[str], None]) -> Path | None:
    try:
        if task.count > 1:
            return new_folder(out, f"{name}-{task.step}", task.number)
        return new_folder(out, name, None)
    except OSError as error:
        notify(f"{out} cannot be written: {error.strerror}. The command runs, but is not recorded.")
        return None


def _opening_record(variant: Variant, secrets: Secrets, name: str, key: str | None) -> Recording:
    command = secrets.arguments(variant.command)
    record = Recording(
        name,
        command,
        time.time(),
        given=redacted_map(variant.given),
        template=secrets.arguments(variant.template),
        key=key,
        host=socket.gethostname(),
        process=os.getpid(),
        job_id=tasks.job_id(),
        cluster=os.environ.get("SLURM_CLUSTER_NAME"),
    )
    with suppress(KeyError, OSError):
        record.owner = getpass.getuser()
    if output := facts_of(options_of(command)).get("output_dir"):
        record.output_dir = os.path.abspath(os.path.expanduser(output))
    return record


def _complete(
    record: Recording, interrupted_by: int | None, stop: str | None, writer: FolderWriter, has_trouble: bool
) -> None:
    """Say how the run ended."""
    status = record.exit_status
    is_plain = not has_trouble and (status == 0 or interrupted_by or stop == "--until-steady")
    progress = Progress() if is_plain and stop != "--max-seconds" else progress_of(writer.file(CONSOLE))
    if CONSOLE in writer.cut:
        record.problems = [*record.problems, "its console was not recorded to the end"]
    if progress.ending == "out_of_memory" or (status and not stop and progress.bad_end == "out_of_memory"):
        record.ending = "out_of_memory"
    elif stop:
        record.cause = stop
        record.ending = (
            "stop" if progress.has_steps or stop == "--until-steady" or _is_unseen(writer) else "interrupt"
        )
    elif interrupted_by or status in _INTERRUPTING:
        record.ending = "interrupt"
    elif progress.bad_end == "host_out_of_memory" and status:
        record.ending = progress.bad_end
    elif status or progress.ending == "crash":
        record.ending, record.cause = "crash", progress.cause or f"exit status {status}"
    else:
        record.ending = "finish"


def _is_unseen(writer: FolderWriter) -> bool:
    """Whether the steps may be where this recorder cannot see them."""
    return CONSOLE in writer.cut or tasks.Task.here().count > 1


def _count_gpus(record: Recording, task: tasks.Task, folder: Path | None) -> None:
    """Several tasks on one node may see the same GPUs."""
    if task.count == 1:
        return
    records = [record, *task.others(folder)]
    record.num_nodes = task.nodes
    if len(records) == task.count and all(record.gpus for record in records):
        record.num_gpus = len({gpu for record in records for gpu in record.gpus})
    else:
        record.num_gpus = len(record.gpus) * task.count or None if task.count == task.nodes else None


class _Stopper:
    """Decides when to stop the run. It has a thread, since it asks the disk."""

    def __init__(
        self, limits: Limits, task: tasks.Task, writer: FolderWriter, notify: Callable[[str], None]
    ) -> None:
        self._limits, self._task, self._writer, self._notify = limits, task, writer, notify
        self._started, self._is_closed = time.monotonic(), threading.Event()
        # The option that stops it.
        self.cause: str | None = None
        if limits != Limits():
            threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        self._is_closed.set()

    def _watch(self) -> None:
        folder, watch = self._writer.path, None
        with ExitStack() as stack:
            if self._limits.until_steady and folder:
                watch = SteadinessWatch(self._writer.file(CONSOLE))
                stack.callback(watch.close)
            while not self.cause and not self._is_closed.wait(0.1):
                if watch and watch.has_failed():
                    watch = None
                    self._notify("The rate cannot be followed, so --until-steady will not stop this run.")
                if watch and watch.is_steady():
                    self._stop("--until-steady", "its rate is known to 1%")
                elif (limit := self._limits.max_seconds) and time.monotonic() - self._started >= limit:
                    self._stop("--max-seconds", f"it has run for {limit:g} s")
                else:
                    self.cause = self._task.announced_stop(folder)

    def _stop(self, cause: str, reason: str) -> None:
        self.cause = cause
        self._task.announce_stop(self._writer.path, cause)
        self._notify(f"\nStopping the command: {reason}.")
