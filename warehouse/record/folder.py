"""A run's folder. A thread writes it, so that a slow or full disk never holds up the command."""

import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import SimpleQueue

from ingest.files.replacing import replacing
from ingest.vocabulary.recording import RECORD, Recording, of_task

_MOST_WAITING_BYTES = 32 << 20
_CLOSING_SECONDS = 20
# It is deleted to make room for the last record on a full disk.
_RESERVE, _RESERVE_BYTES = ".reserve", 1 << 16


def read_record(path: Path) -> Recording | None:
    try:
        return Recording.parse(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return None


def replace_file(path: Path, data: bytes) -> None:
    with replacing(path, is_only_writer=True) as pending:
        pending.write_bytes(data)


def make_parent(out: Path) -> None:
    if not out.is_dir():
        out.mkdir(parents=True, exist_ok=True)
        (out / ".gitignore").write_text("*\n")


def new_folder(out: Path, name: str, task: int | None) -> Path:
    """The first of `name`, `name.2`, ... that is free. For a task of several, the first that it has not used."""
    make_parent(out)
    for number in count(1):
        path = out / (name if number == 1 else f"{name}.{number}")
        with suppress(FileExistsError):
            path.mkdir(exist_ok=task is not None)
            if not (path / of_task(RECORD, task or 0)).exists():
                break
    return path


class FolderWriter:
    """A file that once missed some bytes gets no more, so that what it holds is true."""

    def __init__(self, path: Path | None, task: int, notify: Callable[[str], None]) -> None:
        """Without a path, nothing is written."""
        self.path, self._task, self._notify = path, task, notify
        self.cut: set[str] = set()
        self._queue: SimpleQueue[tuple[str, bytes, bool] | threading.Event | None] = SimpleQueue()
        # Each is changed by one thread only.
        self._given_bytes: dict[str, int] = {}
        self._written_bytes: dict[str, int] = {}
        threading.Thread(target=self._write_all, daemon=True).start()
        self.replace(_RESERVE, bytes(_RESERVE_BYTES))

    def file(self, name: str) -> Path:
        return self.path / of_task(name, self._task) if self.path else Path(os.devnull)

    def append(self, name: str, data: bytes) -> None:
        given = self._given_bytes[name] = self._given_bytes.get(name, 0) + len(data)
        if given - self._written_bytes.get(name, 0) > _MOST_WAITING_BYTES:
            self.give_up(name, "the disk is too slow")
        if data and name not in self.cut:
            self._queue.put((name, data, True))

    def replace(self, name: str, data: bytes) -> None:
        self._queue.put((name, data, False))

    def flush(self) -> None:
        self._queue.put(done := threading.Event())
        done.wait(_CLOSING_SECONDS)

    def close(self, record: bytes) -> None:
        self.replace(_RESERVE, b"")
        self.replace(RECORD, record)
        self.flush()
        self._queue.put(None)

    def discard(self) -> None:
        """For a command that could not be started."""
        self.close(b"")
        with suppress(OSError):
            if self.path:
                self.path.rmdir()

    def give_up(self, name: str, reason: str) -> None:
        is_first = not self.cut
        self.cut.add(name)
        if is_first:
            self._notify(f"{self.path} cannot be written: {reason}. The command goes on.")

    def _write_all(self) -> None:
        failed: set[str] = set()
        while (work := self._queue.get()) is not None:
            if isinstance(work, threading.Event):
                work.set()
            elif self.path and not (work[2] and work[0] in failed):
                try:
                    self._write(*work)
                except OSError as error:
                    failed.add(work[0])
                    self.give_up(work[0], error.strerror or str(error))

    def _write(self, name: str, data: bytes, appends: bool) -> None:
        path = self.file(name)
        if appends:
            with path.open("ab") as file:
                file.write(data)
            self._written_bytes[name] = self._written_bytes.get(name, 0) + len(data)
        elif data:
            replace_file(path, data)
        else:
            path.unlink(missing_ok=True)
