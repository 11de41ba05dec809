"""Ask how far a run has come. A process of its own reads the console, which keeps the recorder small and safe."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from warehouse.record.process.asking import output_of

_READER = (sys.executable, "-P", "-m", "warehouse.record.read_console")
# It shares the machine with the training.
_ONE_THREAD = {"POLARS_MAX_THREADS": "1"}


@dataclass(frozen=True)
class Progress:
    has_steps: bool = False
    # The event that the trainer's lines end in.
    ending: str | None = None
    # What the last lines say of a bad end, whoever printed them, and the type of the error.
    bad_end: str | None = None
    cause: str | None = None


def progress_of(console: Path) -> Progress:
    with suppress(ValueError):
        if answer := output_of(*_READER, "once", console, timeout=120, env=os.environ | _ONE_THREAD):
            return Progress(**json.loads(answer))
    return Progress()


class SteadinessWatch:
    def __init__(self, console: Path) -> None:
        self._reader = subprocess.Popen(
            [*_READER, "until-steady", console],
            env=os.environ | _ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def is_steady(self) -> bool:
        return self._reader.poll() == 0

    def has_failed(self) -> bool:
        return bool(self._reader.poll())

    def close(self) -> None:
        self._reader.kill()
        self._reader.communicate()
