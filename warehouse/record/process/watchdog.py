"""If the recorder is killed outright, end its command and complete its record, as it would have."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from warehouse.record.folder import read_record, replace_file
from warehouse.record.process.tree import ProcessTree

# A shell waits at no cost. Its `read` fails only if the recorder dies without a word.
_WAIT = 'read -r _ || exec "$@"'


@contextmanager
def watchdog(tree: ProcessTree, record: Path) -> Iterator[None]:
    rescue = [sys.executable, "-P", "-m", __name__, str(tree.leader), tree.mark, str(record)]
    waiting = None
    with suppress(OSError):
        waiting = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT, "tunehouse-watchdog", *rescue],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    try:
        yield
    finally:
        if waiting:
            waiting.communicate(b"\n")


def _rescue(leader: str, mark: str, path: str) -> None:
    with suppress(OSError):
        if (record := read_record(Path(path))) and not record.ending:
            record.ending, record.wall_seconds = "interrupt", round(time.time() - record.started_at, 3)
            replace_file(Path(path), record.as_json())
    ProcessTree(int(leader), mark).end()


if __name__ == "__main__":
    _rescue(*sys.argv[1:])
