"""What a vendor's driver says of one GPU at one moment. None is what it would not say."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Card:
    index: int
    id: str
    model: str | None
    used_mib: float | None
    total_mib: float | None
    watts: float | None
    busy_pct: float | None
    # The memory of each process, by its id on the host.
    processes: dict[int, float | None]


class Driver(Protocol):
    versions: dict[str, str]
    # Between two samples.
    seconds: float
    # The variables that limit a process to some GPUs. The first that is set counts.
    visibility: tuple[str, ...]

    def cards(self) -> list[Card]: ...
