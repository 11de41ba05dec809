"""Work under `ulimit -v`, as on a login node, or say that more memory is needed."""

import os
import resource
import signal
import sys

# What Polars and the loader end with when they get no memory. Python cannot catch either.
ABORTED, _NOT_LOADED = 128 + signal.SIGABRT, 127
# Below this, the libraries fail to load, or wait for threads that cannot start.
_LEAST_BYTES = 512 << 20
# The limit counts what is reserved, and each thread reserves a stack and a heap.
_SPARING = {"MALLOC_ARENA_MAX": "1", "POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
_IS_WATCHED = "TUNEHOUSE_MEMORY_IS_WATCHED"


def watch() -> None:
    """Under a limit, run the whole command again in a child that reserves little, and end as it does."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY or _IS_WATCHED in os.environ:
        return
    status = _run_again() if limit >= _LEAST_BYTES else ABORTED
    if status in (ABORTED, _NOT_LOADED):
        sys.exit(
            f"Tunehouse needs more memory than the {limit >> 20:,} MiB that `ulimit -v` allows it. "
            "Raise the limit, or run it in a job."
        )
    sys.exit(status)


def _run_again() -> int:
    child = os.posix_spawn(sys.executable, sys.orig_argv, {**_SPARING, **os.environ, _IS_WATCHED: "1"})
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: os.kill(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return 128 - status if status < 0 else status
