"""Ask another program, which may be missing, fail or hang."""

import subprocess
from contextlib import suppress
from typing import Any


def output_of(*command: Any, timeout: float = 30, check: bool = True, **options: Any) -> bytes | None:
    """What it prints; None if it gives no answer. The options are those of `subprocess.run`."""
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "capture_output": True}
        return bytes(subprocess.run(command, timeout=timeout, check=check, **streams, **options).stdout)
    return None
