"""Make the n-th file operation inside a warehouse fail, or kill the process there; or fill the disk.

Python's audit hook sees every open, rename, link, removal and new folder, wherever it is called from. Writes
and syncs raise no audit event, so they are wrapped.
"""

import os
import resource
import sys
from contextlib import contextmanager

from warehouse.store import disk

_EVENTS = {"open", "os.rename", "os.symlink", "os.remove", "os.rmdir", "os.mkdir", "shutil.copyfile"}
_armed = []


def _is_read(event, arguments):
    return event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)


def _audit(event, arguments):
    if _armed and event in _EVENTS and (_armed[0].counts_reads or not _is_read(event, arguments)):
        _armed[0].step(*arguments[:2])


sys.addaudithook(_audit)


class Fault:
    def __init__(self, root, at, strike, counts_reads):
        self.root, self.at, self.strike, self.count = str(root), at, strike, 0
        self.counts_reads = counts_reads

    def step(self, *paths):
        if any(isinstance(path, str | os.PathLike) and str(path).startswith(self.root) for path in paths):
            self.count += 1
            if self.count == self.at:
                self.strike()


@contextmanager
def injected(root, at, strike, counts_reads=True):
    """Without `counts_reads`, reads and syncs are passed over: a kill there leaves what one at the next change does."""
    fault = Fault(root, at, strike, counts_reads)
    write, fsync = disk.write, os.fsync

    def write_half_first(path, data):
        with open(path, "wb") as file:
            file.write(data[: len(data) // 2])
        write(path, data)

    def counted_fsync(descriptor):
        if counts_reads:
            fault.step(root)
        fsync(descriptor)

    disk.write, os.fsync = write_half_first, counted_fsync
    _armed.append(fault)
    try:
        yield fault
    finally:
        _armed.clear()
        disk.write, os.fsync = write, fsync


@contextmanager
def full_disk(room):
    """No file of this process can be written past that many bytes, by native code either."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
