"""What a report needs of a warehouse."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from warehouse.engine.session import Session

if TYPE_CHECKING:
    from warehouse.store.remote.mirror import Mirror

_T = TypeVar("_T")


class Source(Protocol):
    """A way to open a session, and what a command needs to open the same one. A `Warehouse` is one."""

    address: str
    path: Path
    mirror: "Mirror | None"
    as_of: int | str | None
    engine: str
    notify: Callable[[str], None]

    def change(self, work: Callable[[Path], _T]) -> _T: ...

    def session(self) -> Session: ...

    def query_folders(self) -> list[Path]: ...
