"""Start a command, pass on its output and our signals, and leave nothing of it running."""

import os
import select
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ingest.errors import TunehouseError
from warehouse.record.process import tree as process_tree
from warehouse.record.process.streams import open_streams
from warehouse.record.process.tree import MARKER, ProcessTree

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# Schedulers ask for a checkpoint with these. They would kill a data loader, so only the command gets them.
_REQUESTS = (signal.SIGUSR1, signal.SIGUSR2)
_HANDLED = (*_ENDING, *_REQUESTS, signal.SIGTSTP, signal.SIGWINCH, signal.SIGCHLD)
_TICK_SECONDS = 0.2
# Helpers such as a tracker's uploader may end by themselves just after the command.
_LINGER_SECONDS = 2.0
# A process that survives SIGKILL is stuck in a driver.
_STUCK_SECONDS = 5.0
# After this many reads in a tenth of a second, output is gathered for a moment, which spares most of the work.
_FLOOD_READS, _GATHER_SECONDS = 20, 0.01


class NotStartedError(TunehouseError):
    """With the status that a shell gives."""

    def __init__(self, program: str, error: OSError) -> None:
        is_missing = isinstance(error, FileNotFoundError)
        hint = " No shell runs the command: for variables or pipes, use env or sh -c." if is_missing else ""
        super().__init__(f"{program} cannot be run: {error.strerror}.{hint}")
        self.exit_status = 127 if is_missing else 126


class Command:
    def __init__(self, arguments: Sequence[str]) -> None:
        self._streams, mark = open_streams(), uuid.uuid4().hex
        try:
            self._process = subprocess.Popen(
                arguments,
                stdout=self._streams[0].inlet,
                stderr=self._streams[-1].inlet,
                env=os.environ | {"PYTHONUNBUFFERED": "1", MARKER: mark},
                start_new_session=True,
                # Ours are not inheritable. Those that we were given, as by <(...), are the command's.
                close_fds=False,
            )
        except OSError as error:
            self._close()
            raise NotStartedError(arguments[0], error) from None
        finally:
            for stream in self._streams:
                os.close(stream.inlet)
        self.tree = ProcessTree(self._process.pid, mark)
        # The signal that told the recorder to end, if any did.
        self.interrupted_by: int | None = None
        self.is_stopped = False
        self.ended_at: float | None = None
        self._kill_at: float | None = None
        self._next_look = 0.0
        self._is_behind = False

    def follow(
        self, signals: int, on_output: Callable[[int, bytes], None], should_stop: Callable[[], bool]
    ) -> int:
        """Until all its processes have ended. Returns its status as a shell gives it."""
        n_reads, since, next_tick = 0, 0.0, 0.0
        while True:
            sources = [stream.source for stream in self._streams if stream.is_readable]
            targets = [stream.target for stream in self._streams if stream.unsent]
            wait = _TICK_SECONDS if self.ended_at is None and signals >= 0 else 0.02
            is_signalled = (
                signals in select.select(sources + [signals] * (signals >= 0), targets, [], wait)[0]
            )
            n_reads += self._pass_output(on_output)
            for number in os.read(signals, 256) if is_signalled else ():
                self._pass_signal(number)
            now = time.monotonic()
            if is_signalled or now >= next_tick or not sources:
                next_tick = now + wait
                if self._is_over(now, should_stop) and self._is_passed_on(on_output):
                    break
            if now - since > 0.1:
                n_reads, since = (_FLOOD_READS if n_reads > _FLOOD_READS + 5 else 0), now
            if n_reads >= _FLOOD_READS and not self._is_behind:
                time.sleep(_GATHER_SECONDS)
        self._close()
        status = self._process.poll()
        return 128 + signal.SIGKILL if status is None else status if status >= 0 else 128 - status

    def _pass_output(self, on_output: Callable[[int, bytes], None], is_last: bool = False) -> bool:
        # Standard error is read first and told last, so that a bar never comes before the line that it followed.
        streams = [stream for stream in reversed(self._streams) if is_last or stream.is_readable]
        read = [(stream, data) for stream in streams if (data := stream.read())]
        for stream, data in reversed(read):
            on_output(stream.target, data)
        for stream in self._streams:
            stream.pass_on(dict(read).get(stream, b""))
        # To wait while the stream fills up would hold up the command.
        self._is_behind = any(len(data) >= each.capacity // 8 or each.unsent for each, data in read)
        return bool(read)

    def _is_passed_on(self, on_output: Callable[[int, bytes], None]) -> bool:
        """After a signal, a reader that has stopped is not waited for."""
        self._pass_output(on_output, is_last=True)
        return self.interrupted_by is not None or not any(stream.unsent for stream in self._streams)

    def note_late_signals(self, signals: int) -> None:
        """One that came after the command's end must still end a sweep."""
        if signals >= 0 and select.select([signals], [], [], 0)[0]:
            self.interrupted_by = next(
                (each for each in os.read(signals, 256) if each in _ENDING), self.interrupted_by
            )

    def _pass_signal(self, number: int) -> None:
        if number in _ENDING:
            is_repeated, self.interrupted_by = self.interrupted_by is not None, number
            if number != signal.SIGINT:
                self.tree.signal_all(number)
            elif self._kill_at is not None:
                self._kill_at = time.monotonic()
            elif is_repeated:
                self._terminate()
            else:
                self.tree.signal_group(number)
        elif number in _REQUESTS:
            self._process.send_signal(number)
        elif number == signal.SIGTSTP:
            self.tree.signal_all(signal.SIGSTOP)
            os.kill(os.getpid(), signal.SIGSTOP)
            self.tree.signal_all(signal.SIGCONT)
        elif number == signal.SIGWINCH:
            for stream in self._streams:
                stream.resize()
            self.tree.signal_group(number)

    def _terminate(self) -> None:
        self._kill_at = time.monotonic() + process_tree.GRACE_SECONDS
        self.tree.signal_all(signal.SIGTERM)

    def _is_over(self, now: float, should_stop: Callable[[], bool]) -> bool:
        if self._kill_at is not None and now >= self._kill_at:
            self.tree.signal_all(signal.SIGKILL)
            if now > self._kill_at + _STUCK_SECONDS:
                return True
        if self._process.poll() is None:
            if self._kill_at is None and self.interrupted_by is None and should_stop():
                self.is_stopped = True
                self._terminate()
            return False
        self.ended_at = self.ended_at or now
        if now < self._next_look:
            return False
        self._next_look = now + 0.05
        if not self.tree.members():
            return True
        if self._kill_at is None and now > self.ended_at + _LINGER_SECONDS:
            self._terminate()
        return False

    def _close(self) -> None:
        for stream in self._streams:
            os.close(stream.source)


@contextmanager
def caught_signals() -> Iterator[int]:
    """A pipe that gives the number of each signal, which has no other effect. -1 outside the main thread."""
    if threading.current_thread() is not threading.main_thread():
        yield -1
        return
    source, inlet = os.pipe()
    os.set_blocking(inlet, False)
    former_inlet = signal.set_wakeup_fd(inlet, warn_on_full_buffer=False)
    # What nohup has set to be ignored stays so, for the command too.
    wanted = (each for each in _HANDLED if signal.getsignal(each) != signal.SIG_IGN or each == signal.SIGCHLD)
    former = {number: signal.signal(number, lambda *_: None) for number in wanted}
    try:
        yield source
    finally:
        for number, handler in former.items():
            with suppress(TypeError):
                signal.signal(number, handler)
        signal.set_wakeup_fd(former_inlet)
        os.close(source)
        os.close(inlet)
