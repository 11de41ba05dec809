"""`refit` has nothing to do."""

from pathlib import Path

from warehouse.write.transaction import Notify


def refit(root: Path, notify: Notify) -> bool:
    return False
