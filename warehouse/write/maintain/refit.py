"""`refit`: the fit that an ingest into a large warehouse leaves undone."""

from pathlib import Path

from warehouse import predict as fitting
from warehouse.write.transaction import Notify, commit, drafting, require_written, writing


def refit(root: Path, notify: Notify) -> bool:
    """Returns whether there was anything to do."""
    require_written(root)
    with writing(root, notify) as base:
        if not fitting.is_due(base, may_wait=False):
            return False
        with drafting(base) as draft:
            commit(draft, "refit", notify)
    return True
