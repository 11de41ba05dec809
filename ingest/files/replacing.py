"""Give a file new content in one step, so that a reader sees the old or the new, and never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, is_only_writer: bool = False) -> Iterator[Path]:
    """A hidden name to write under. What stands there at the end takes the place of `path`; it may be nothing.

    The only writer of a file always gets the same name, and so clears away what a killed one left.
    """
    pending = path.with_name(f".{path.name if is_only_writer else os.urandom(8).hex()}.new")
    if is_only_writer:
        pending.unlink(missing_ok=True)
    try:
        yield pending
        if os.path.lexists(pending):
            os.replace(pending, path)
    except BaseException:
        with suppress(OSError):
            pending.unlink()
        raise
