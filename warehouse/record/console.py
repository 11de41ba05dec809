"""Turn a command's output into the lines of `console.log`: each with its time, and without secrets."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

_LONGEST_LINE = 1 << 16
# A redrawing, a blank line, or a bar that is wiped with spaces.
_BREAKS = re.compile(r"[\r\n](?:[ \t]*[\r\n])*")
# With these, a reader would take the file for a binary one.
_CONTROL = bytes([*range(8), *range(14, 27)])


def stamp(moment: float) -> str:
    """As `docker logs --timestamps` writes it.

    >>> stamp(86400.5)
    '1970-01-02T00:00:00.500000Z'
    """
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@dataclass
class _Unended:
    """The last line of a stream, which may go on."""

    text: bytes = b""
    # When its last byte came. A progress bar's line ends only when the next is drawn.
    moment: float = 0.0
    is_redrawn: bool = False
    is_too_long: bool = False


class Console:
    def __init__(self, write: Callable[[bytes], None], redact: Callable[[str], str]) -> None:
        self._write, self._redact = write, redact
        self._unended: dict[int, _Unended] = {}

    def take(self, stream: int, data: bytes, moment: float) -> None:
        for other, line in self._unended.items():
            # Trainer's step is told by the bar that follows its line, so a bar keeps its place.
            if other != stream and line.is_redrawn:
                self._end(line)
        line = self._unended.setdefault(stream, _Unended())
        last = max(data.rfind(b"\n"), data.rfind(b"\r"))
        if last >= 0:
            first = min(place for place in (data.find(b"\n"), data.find(b"\r")) if place >= 0)
            self._extend(line, data[:first], moment)
            self._end(line)
            self._record(data[first:last], moment)
            line.is_redrawn, line.is_too_long = data[last] == ord("\r"), False
        self._extend(line, data[last + 1 :], moment)

    def close(self) -> None:
        for line in self._unended.values():
            self._end(line)

    def _extend(self, line: _Unended, data: bytes, moment: float) -> None:
        if data and not line.is_too_long:
            line.text, line.moment = line.text + data, moment
            if len(line.text) > _LONGEST_LINE:
                # The rest is dropped, and the cut is between words, since half a secret is not recognised.
                line.text, line.is_too_long = line.text[:_LONGEST_LINE].rpartition(b" ")[0] + b" ...", True

    def _end(self, line: _Unended) -> None:
        self._record(line.text, line.moment)
        line.text = b""

    def _record(self, lines: bytes, moment: float) -> None:
        if not lines or lines.isspace():
            return
        text = lines.translate(None, _CONTROL).decode(errors="replace")
        if "\r" in text:
            text = _BREAKS.sub("\n", f"\n{text}\n")
        opening = f"{stamp(moment)} "
        text = self._redact(text.strip("\n")).replace("\n", f"\n{opening}")
        self._write(f"{opening}{text}\n".encode())
