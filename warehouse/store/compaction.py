"""Merge small files, as part of every write, so that many small ingests cost queries nothing."""

from warehouse.store.draft import PART_ROWS, Draft
from warehouse.store.snapshot import StoredFile

_MOST_SMALL_FILES = 4


def compact(draft: Draft) -> None:
    for name in list(draft.tables):
        while merging := _to_merge(draft.parts(name)):
            draft.rewrite(name, merging, draft.read(name, parts=merging))


def _to_merge(parts: list[StoredFile]) -> list[StoredFile]:
    """The smallest files, up to one much larger than they are: a row is then rewritten only a few times."""
    small = sorted((part for part in parts if part.rows < PART_ROWS // 2), key=lambda part: part.rows)
    if len(small) <= _MOST_SMALL_FILES:
        return []
    chosen, rows = small[:2], small[0].rows + small[1].rows
    for part in small[2:]:
        if part.rows > 2 * rows or rows >= PART_ROWS:
            break
        chosen.append(part)
        rows += part.rows
    return [part for part in parts if part in chosen]
