"""Tell which GPUs are the run's, and keep their samples in the CSV of `nvidia-smi`.

A GPU is the run's if one of the run's processes is on it. But the driver gives the host's process ids, which mean
nothing in a container. There a GPU is the run's if the run can see it, its memory rose after the start, and it
fell again at the end.
"""

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import psutil

from warehouse.record.console import stamp
from warehouse.record.facts.gpus.card import Card, Driver

HEADER = (
    b"timestamp, uuid, name, power.draw [W], memory.used [MiB], memory.total [MiB], utilization.gpu [%]\n"
)
# The smallest context of a training process is larger. A desktop's windows come and go within this.
_RISE_MIB = 256
_RELEASE_SECONDS = 5.0


def open_driver(notify: Callable[[str], None]) -> Driver | None:
    import pynvml

    from warehouse.record.facts.gpus.amd import Amd
    from warehouse.record.facts.gpus.nvidia import Nvidia

    try:
        return Nvidia()
    except pynvml.NVMLError as error:
        if shutil.which("amd-smi"):
            return Amd()
        if error.value != pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            notify(f"No GPU is recorded, since NVIDIA's driver says: {error}.")
        return None


def is_visible(card: Card, listed: str | None) -> bool:
    """Whether a value of CUDA_VISIBLE_DEVICES lists the card. The list ends at its first invalid entry."""
    if listed is None:
        return True
    for entry in (each.strip().strip("\"'") for each in listed.split(",")):
        if not (entry.isdigit() or entry.startswith(("GPU-", "MIG-"))):
            break
        is_slice = entry.startswith("MIG-") and "MIG" in (card.model or "")
        if entry == str(card.index) or is_slice or (not entry.isdigit() and card.id.startswith(entry)):
            return True
    return False


@dataclass
class Tie:
    """A GPU of the run."""

    model: str | None
    is_by_process: bool
    peak_mib: float = 0.0
    # Whether the run had to share it.
    is_shared: bool = False


class Sampler:
    def __init__(self, driver: Driver, before: list[Card], is_ours: Callable[[int], bool]) -> None:
        """`before` has the cards just before the command started; it is empty if the driver was too slow."""
        self._driver, self._is_ours = driver, is_ours
        self._before = {card.id: card for card in before}
        self._own_processes: dict[int, bool] = {}
        self.ties: dict[str, Tie] = {}

    def sample(self, environments: list[Mapping[str, str]], is_in_engine: bool = False) -> bytes:
        """The lines of the run's GPUs now. `is_in_engine`: a container engine's daemon starts its processes."""
        moment, lines = stamp(time.time()), []
        cards = [(card, self._own(card)) for card in self._driver.cards()]
        if any(own for _, own in cards):
            self.ties = {key: tie for key, tie in self.ties.items() if tie.is_by_process}
        is_known = any(own for _, own in cards) or any(tie.is_by_process for tie in self.ties.values())
        for card, own in cards:
            if own or (not is_known and self._has_risen(card, environments, is_in_engine)):
                self.ties.setdefault(card.id, Tie(card.model, is_by_process=bool(own)))
            if tie := self.ties.get(card.id):
                used = self._used_mib(card, own, tie)
                tie.peak_mib = max(tie.peak_mib, used or 0)
                figures = (card.watts, used, card.total_mib, card.busy_pct)
                cells = ("[N/A]" if figure is None else f"{figure:.2f}" for figure in figures)
                model = (card.model or "[N/A]").replace(",", "")
                lines.append(", ".join([moment, card.id, model, *cells]) + "\n")
        return "".join(lines).encode()

    def release(self) -> None:
        """After the command's end, untie each GPU whose memory was not the run's after all."""
        deadline = time.monotonic() + _RELEASE_SECONDS
        held = {key for key, tie in self.ties.items() if not tie.is_by_process}
        while held and time.monotonic() < deadline:
            held &= {card.id for card in self._driver.cards() if self._is_held(card)}
            time.sleep(0.2 if held else 0)
        self.ties = {key: tie for key, tie in self.ties.items() if key not in held}

    def _is_held(self, card: Card) -> bool:
        return self._rise_mib(card) >= _RISE_MIB

    def _new_processes(self, card: Card) -> set[int]:
        before = self._before.get(card.id)
        return card.processes.keys() - (before.processes if before else {})

    def _own(self, card: Card) -> set[int]:
        new = self._new_processes(card)
        for pid in new - self._own_processes.keys():
            self._own_processes[pid] = self._is_ours(pid)
        return {pid for pid in new if self._own_processes[pid]}

    def _rise_mib(self, card: Card) -> float:
        before = self._before.get(card.id)
        if before is None or before.used_mib is None or card.used_mib is None:
            return 0
        return card.used_mib - before.used_mib

    def _has_risen(self, card: Card, environments: list[Mapping[str, str]], is_in_engine: bool) -> bool:
        if self._rise_mib(card) < _RISE_MIB:
            return False
        if not is_in_engine and any(map(psutil.pid_exists, self._new_processes(card))):
            # This is no container, and the process is somebody else's.
            return False
        names = self._driver.visibility
        lists = (next((each[name] for name in names if name in each), None) for each in environments)
        return any(is_visible(card, listed) for listed in lists)

    def _used_mib(self, card: Card, own: set[int], tie: Tie) -> float | None:
        """Without the memory of other processes."""
        if tie.is_by_process:
            others = sum(
                size or 0 for pid, size in card.processes.items() if not self._own_processes.get(pid)
            )
            sizes = [card.processes[pid] for pid in own]
            tie.is_shared |= bool(own) and others >= _RISE_MIB
            if sizes and None not in sizes:
                return sum(filter(None, sizes))
        else:
            others = self._before[card.id].used_mib or 0
            # An idle card reports some memory as used, the driver's own.
            tie.is_shared |= others >= 8 * _RISE_MIB
        return None if card.used_mib is None else max(card.used_mib - others, 0)
