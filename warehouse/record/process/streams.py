"""The command's standard output and error: passed on as they come, and shown to the recorder."""

import fcntl
import os
import select
import termios
from contextlib import suppress

_CHUNK_BYTES = 1 << 20


class Stream:
    """The command gets a terminal where it would have had one without the recorder, and else a pipe."""

    def __init__(self, target: int) -> None:
        self.target = target
        self.is_open, self.unsent = True, bytearray()
        self._piece_bytes = _CHUNK_BYTES if os.path.isfile(target) else select.PIPE_BUF
        self.source, self.inlet = os.openpty() if os.isatty(target) else os.pipe()
        os.set_blocking(self.source, False)
        # What the command can write before it has to wait for us.
        self.capacity = 1 << 13
        if os.isatty(target):
            modes = termios.tcgetattr(self.inlet)
            modes[1] &= ~termios.OPOST
            termios.tcsetattr(self.inlet, termios.TCSANOW, modes)
            self.resize()
        else:
            with suppress(OSError, AttributeError):
                self.capacity = fcntl.fcntl(self.source, fcntl.F_SETPIPE_SZ, _CHUNK_BYTES)

    def resize(self) -> None:
        with suppress(termios.error):
            termios.tcsetwinsize(self.source, termios.tcgetwinsize(self.target))

    def read(self) -> bytes:
        """All that has come. A terminal gives it in small pieces."""
        pieces, size = [], 0
        while self.is_open and size < _CHUNK_BYTES:
            try:
                piece = os.read(self.source, 1 << 16)
            except BlockingIOError:
                break
            except OSError:
                # This is how a terminal ends.
                piece = b""
            self.is_open = bool(piece)
            pieces.append(piece)
            size += len(piece)
        return b"".join(pieces)

    @property
    def is_readable(self) -> bool:
        """A reader that does not keep up holds back the command, as it would without the recorder."""
        return self.is_open and len(self.unsent) < _CHUNK_BYTES

    def pass_on(self, data: bytes) -> None:
        """As much as the reader takes without a wait. If it has gone, that is no reason to end the command."""
        self.unsent += data
        try:
            while self.unsent and select.select([], [self.target], [], 0)[1]:
                del self.unsent[: os.write(self.target, self.unsent[: self._piece_bytes])]
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()


def open_streams() -> list[Stream]:
    """For standard output and error. If both lead to one place they are one, which keeps their order exact."""
    with suppress(OSError):
        if os.path.sameopenfile(1, 2):
            return [Stream(1)]
    return [Stream(1), Stream(2)]
