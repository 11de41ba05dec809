"""All the processes of a command, also those that left its session or lost their parent."""

import os
import signal
import time
from contextlib import suppress

import psutil

# In the environment of the command. Its value is different for each run.
MARKER = "TUNEHOUSE_RUN"
# As long as Slurm and torchrun wait, so that a trainer can save a checkpoint.
GRACE_SECONDS = 30.0


class ProcessTree:
    def __init__(self, leader: int, mark: str) -> None:
        """The command is the leader of a session."""
        self.leader, self.mark = leader, mark
        self._seen: set[psutil.Process] = set()

    def holds(self, pid: int) -> bool:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            return any(map(self._is_marked, (process, *process.parents())))
        return False

    def _is_marked(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            if process in self._seen or os.getsid(process.pid) == self.leader:
                return True
            return process.environ().get(MARKER) == self.mark
        return False

    def members(self) -> list[psutil.Process]:
        """Those that are alive, parents first."""
        found: dict[int, psutil.Process] = {}
        for pid in psutil.pids():
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                is_ours = process.ppid() in found or self._is_marked(process)
                if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                    found[pid] = process
        self._seen = set(found.values())
        return list(found.values())

    def signal_group(self, number: int) -> None:
        """As a terminal does. A launcher such as torchrun passes the signal on to workers outside its group."""
        with suppress(OSError):
            os.killpg(self.leader, number)

    def signal_all(self, number: int) -> None:
        for process in self.members():
            with suppress(psutil.Error):
                process.send_signal(number)

    def end(self) -> None:
        self.signal_all(signal.SIGTERM)
        self.signal_all(signal.SIGCONT)
        deadline = time.monotonic() + GRACE_SECONDS
        while self.members() and time.monotonic() < deadline:
            time.sleep(0.1)
        self.signal_all(signal.SIGKILL)
