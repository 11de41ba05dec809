"""Learn the facts of a run while it goes on. All of it happens in threads, since any of it may hang."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import psutil

from ingest.vocabulary.recording import RECORD, SAMPLES, Recording
from warehouse.record.facts import code, libraries, tasks
from warehouse.record.facts.gpus.sampler import HEADER, Sampler, open_driver
from warehouse.record.folder import FolderWriter
from warehouse.record.process.tree import ProcessTree

_DRIVER_SECONDS, _CLOSING_SECONDS = 3, 10
# These start workers on other nodes, and those start them outside the command's own processes.
_REMOTE_LAUNCHERS = {"srun", "mpirun", "mpiexec", "mpiexec.hydra", "prterun", "pdsh", "ssh", "ray", "kubectl"}
_CONTAINER_ENGINES = {"docker", "podman", "nerdctl"}


class Observer:
    """Make it before the command starts, so that it sees the GPUs without the run."""

    def __init__(
        self, command: Sequence[str], record: Recording, writer: FolderWriter, notify: Callable[[str], None]
    ) -> None:
        self._command, self._record, self._writer, self._notify = command, record, writer, notify
        self._tree: ProcessTree | None = None
        self._environments: list[Mapping[str, str]] = [os.environ]
        self._programs = {os.path.basename(command[0])}
        self._pythons: set[str | None] = set()
        self._nodes: int | None = None
        self._sampled: set[str] = set()
        self._saved = b""
        self._lock = threading.Lock()
        self._is_ready, self._has_started, self._has_ended = (threading.Event() for _ in range(3))
        self._threads = [
            threading.Thread(target=self._guarded, args=(work,), daemon=True)
            for work in (self._watch_gpus, self._watch_processes)
        ]
        for thread in self._threads:
            thread.start()
        self._is_ready.wait(_DRIVER_SECONDS)

    def start(self, tree: ProcessTree | None) -> None:
        self._tree = tree
        self._has_started.set()

    def finish(self) -> None:
        self._has_started.set()
        self._has_ended.set()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._notify(
                f"Some facts are not recorded ({type(error).__name__}: {error}). The command goes on."
            )
        finally:
            if work == self._watch_gpus:
                self._is_ready.set()

    def _save(self, versions: Mapping[str, str] | None = None) -> None:
        record = self._record
        with self._lock:
            if record.ending:
                return
            record.versions = record.versions | dict(versions or {})
            if self._nodes or self._programs.isdisjoint(_REMOTE_LAUNCHERS):
                record.num_nodes = self._nodes or 1
                record.num_gpus = len(record.gpus) * record.num_nodes or None
            else:
                record.num_nodes = record.num_gpus = None
            if (text := record.as_json()) != self._saved:
                self._saved = text
                self._writer.replace(RECORD, text)

    def _watch_gpus(self) -> None:
        if (driver := open_driver(self._notify)) is None:
            return
        before = driver.cards()
        is_late = self._has_started.is_set()
        self._is_ready.set()
        self._has_started.wait()
        if self._tree is None or not before:
            return
        sampler = Sampler(driver, [] if is_late else before, self._tree.holds)
        while True:
            lines = sampler.sample(self._environments, not self._programs.isdisjoint(_CONTAINER_ENGINES))
            self._writer.append(SAMPLES, lines if self._sampled or not lines else HEADER + lines)
            self._sampled |= sampler.ties.keys()
            self._note_gpus(sampler, driver.versions)
            if self._has_ended.wait(driver.seconds):
                break
        sampler.release()
        self._note_gpus(sampler, driver.versions)
        if foreign := self._sampled - sampler.ties.keys():
            self._drop_samples(foreign, keeps_any=bool(sampler.ties))

    def _note_gpus(self, sampler: Sampler, versions: Mapping[str, str]) -> None:
        record, ties = self._record, sampler.ties
        record.gpus = {key: tie.model for key, tie in ties.items()}
        record.peak_memory_gib = (
            round(max((tie.peak_mib for tie in ties.values()), default=0) / 1024, 3) or None
        )
        record.problems = ["another process used its GPU"] * any(tie.is_shared for tie in ties.values())
        self._save(versions)

    def _drop_samples(self, gpus: set[str], keeps_any: bool) -> None:
        self._writer.flush()
        with suppress(OSError), self._writer.file(SAMPLES).open() as file:
            kept = "".join(line for line in file if gpus.isdisjoint(line.split(", ")))
            self._writer.replace(SAMPLES, kept.encode() if keeps_any else b"")

    def _watch_processes(self) -> None:
        self._has_started.wait()
        if self._tree is None:
            return
        self._look(self._tree)
        if commit := code.commit_of(self._command):
            record = self._record
            record.git_commit, record.git_branch = commit.id, commit.branch
            record.git_dirty, record.git_changes = commit.is_dirty, commit.changes
        if not self._pythons:
            self._ask(libraries.python_of(self._command[0], os.environ), os.environ)
        self._save()
        # A launcher starts its workers soon, but a script may first download or wait for minutes.
        seconds = 0.2
        while not self._has_ended.wait(seconds):
            self._look(self._tree)
            seconds = min(1.5 * seconds, 30)

    def _look(self, tree: ProcessTree) -> None:
        found = []
        for process in tree.members():
            with suppress(psutil.Error, IndexError):
                found.append((process.name(), process.cmdline()[0], process.environ()))
        self._programs |= {name for name, _, _ in found}
        # The last to start is a worker, which has what a script or a launcher has set for it.
        self._environments = [each for name, _, each in found if name == found[-1][0]] or self._environments
        self._nodes = tasks.nodes_of([each for _, _, each in found]) or self._nodes
        for _, program, environment in found:
            self._ask(libraries.python_of(program, environment), environment)
        self._save()

    def _ask(self, python: str | None, environment: Mapping[str, str]) -> None:
        if python and python not in self._pythons:
            self._pythons.add(python)
            self._save(libraries.versions_in(python, environment))
