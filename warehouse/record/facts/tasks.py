"""Where a run is: its Slurm job, the recorders that `srun` started for it, and its nodes."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ingest.vocabulary.recording import RECORD, Recording, of_task
from warehouse.record.folder import read_record

# Slurm numbers its own steps, such as a batch script or an interactive shell, from here.
_FIRST_SPECIAL_STEP = 0xFFFFFFF0
# What launchers give their workers: the processes of the whole run, and of this node.
_SIZES = (
    ("WORLD_SIZE", "LOCAL_WORLD_SIZE"),
    ("WORLD_SIZE", "LOCAL_SIZE"),
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("PMI_SIZE", "MPI_LOCALNRANKS"),
)
_WAIT_SECONDS = 45


def _number(environment: Mapping[str, str], *names: str) -> int | None:
    return next((int(environment[name]) for name in names if environment.get(name, "").isdecimal()), None)


def job_id() -> str | None:
    """As `sacct` writes it."""
    array, task = os.environ.get("SLURM_ARRAY_JOB_ID"), os.environ.get("SLURM_ARRAY_TASK_ID")
    return f"{array}_{task}" if array and task else os.environ.get("SLURM_JOB_ID")


def _step(environment: Mapping[str, str]) -> int | None:
    """The step of `srun`, unless that is a shell, from which anything may be started."""
    step = _number(environment, "SLURM_STEP_ID", "SLURM_STEPID")
    return None if step is None or step >= _FIRST_SPECIAL_STEP or "SLURM_PTY_PORT" in environment else step


def nodes_of(environments: Sequence[Mapping[str, str]]) -> int | None:
    """The nodes of the run, if the environment of one of its processes tells. A launcher knows best.

    >>> nodes_of([{}, {"WORLD_SIZE": "16", "LOCAL_WORLD_SIZE": "8"}])
    2
    """
    for (whole, local), environment in product(_SIZES, environments):
        if (n_all := _number(environment, whole)) and (n_here := _number(environment, local)):
            return -(-n_all // n_here)
    counts = (_number(each, "SLURM_STEP_NUM_NODES") for each in environments if _step(each) is not None)
    return next(filter(None, counts), None)


@dataclass(frozen=True)
class Task:
    """One of the recorders of a run. Only `srun` makes several."""

    number: int = 0
    count: int = 1
    nodes: int | None = None
    # The job and the step, which all tasks know.
    step: str = ""

    @classmethod
    def here(cls) -> "Task":
        step = _step(os.environ)
        nodes = _number(os.environ, "SLURM_STEP_NUM_NODES", "SLURM_NNODES")
        count = _number(os.environ, "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS") or nodes or 1
        if step is None or count == 1:
            return cls()
        number = _number(os.environ, "SLURM_PROCID", "SLURM_NODEID") or 0
        return cls(number, count, nodes, f"{job_id()}.{step}")

    def others(self, folder: Path | None, wait: bool = False) -> list[Recording]:
        """The records of the other tasks that share the folder's disk. `wait` gives them time to end."""
        deadline = time.monotonic() + _WAIT_SECONDS * wait
        numbers = [number for number in range(self.count) if number != self.number]
        while folder:
            found = list(filter(None, (read_record(folder / of_task(RECORD, number)) for number in numbers)))
            if all(record.ending for record in found) or time.monotonic() >= deadline:
                return found
            time.sleep(0.2)
        return []

    def announce_stop(self, folder: Path | None, cause: str) -> None:
        if folder and self.count > 1:
            with suppress(OSError):
                (folder / ".stop").write_text(cause)

    def announced_stop(self, folder: Path | None) -> str | None:
        """Only one task may see the steps, and the others must stop with it."""
        with suppress(OSError):
            if folder and self.count > 1:
                return (folder / ".stop").read_text() or None
        return None
