"""Follow a remembered file or folder that was moved, so that its options, history and runs move with it."""

import os
import re
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain

from ingest.files.discover import Input, resolved
from ingest.files.raw_file import RawFile
from warehouse.store.state import IngestState, KnownFile
from warehouse.write.load.result import shown

_GLOB = re.compile(r"/[^/]*[*?[].*")
MOST_TRIED = 20


@dataclass
class Moves:
    # The new place of each remembered name, and of each file below those.
    roots: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    # What to tell the user, also of a move that is likely and not sure.
    notes: list[str] = field(default_factory=list)

    def applied_to(self, state: IngestState) -> IngestState:
        if not self.files:
            return state
        return IngestState(
            {self.roots.get(name, name): flags for name, flags in state.roots.items()},
            {self.files.get(path, path): self._moved(path, known) for path, known in state.files.items()},
            [self.files.get(path, path) for path in state.removed],
            {self.files.get(path, path): scope for path, scope in state.scopes.items()},
            sorted({*state.moved, *self.roots, *self.files}),
            state.merged,
        )

    def _moved(self, path: str, known: KnownFile) -> KnownFile:
        """The keys of a run's file hold its path, so it is read again."""
        return {**known, "reader_version": ""} if path in self.files and "written_at" in known else known


def find_moves(state: IngestState, found: list[Input]) -> Moves:
    """A name that is gone has moved to where at least half of its files turn up, as they were or grown."""
    moves = Moves()
    new: dict[str, list[str]] = defaultdict(list)
    for source in found:
        if source.path not in state.files and os.path.isabs(source.path):
            new[os.path.basename(source.path)].append(source.path)
    for name in state.roots if new else ():
        old = name if name in state.files else _GLOB.sub("", name)
        if not os.path.isabs(old) or os.path.exists(name) or os.path.exists(old):
            continue
        real = resolved(old)
        paths = [real] if real in state.files else [path for path in state.files if _is_below(path, real)]
        below = {path[len(real) :]: state.files[path] for path in paths}
        named_alike, same = _places(real, below, new)
        # Among folders that are all alike, as those of a sweep, its own name tells which it is.
        place = max(
            same, key=lambda place: (same[place], place.endswith(os.path.basename(old))), default=None
        )
        if place and 2 * same[place] >= len(below) and not any(place + rest in state.files for rest in below):
            moves.roots[name] = place + name[len(old) :]
            moves.files |= {real + rest: place + rest for rest in [*below, *_removed_below(state, real)]}
            moves.notes.append(
                f"{shown(old)} has moved to {shown(place)}. Its runs and its options follow it."
            )
        elif state.roots[name] and (likely := [place for place, n in named_alike.items() if n == len(below)]):
            # Without options, a row that is in both places is one row.
            moves.notes.append(
                f"{shown(likely[0])} has the file names of {shown(old)}, which is gone, and other content. "
                "If it was moved, its runs may count twice, and it lacks its options. "
                f"Give the options again, and remove the old rows: tunehouse remove {old}"
            )
    moves.files |= _renamed(state, {source.path for source in found}.union(moves.files), new, moves)
    return moves


def _renamed(state: IngestState, there: set[str], new: dict[str, list[str]], moves: Moves) -> dict[str, str]:
    """Single files that turn up elsewhere. Those of a run need no following: they find it by their content."""
    missing = (
        path for path, known in state.files.items() if new and path not in there and "written_at" not in known
    )
    gone = [path for path in missing if os.path.isabs(path) and not os.path.exists(path)]
    free = set(filter(os.path.isfile, chain(*new.values()) if gone else ())) - set(moves.files.values())
    by_size, by_folder, places = defaultdict(list), defaultdict(list), {}
    for path in sorted(free):
        by_size[os.path.getsize(path)].append(path)
        by_folder[os.path.dirname(path)].append(path)
    for old in gone:
        known, namesakes = state.files[old], new.get(os.path.basename(old), [])
        paths = [*(namesakes if len(namesakes) == 1 else ()), *by_size[known["size"]][:MOST_TRIED]]
        # It may have grown under its new name.
        paths += by_folder[os.path.dirname(old)][:MOST_TRIED]
        if place := next((path for path in paths if path in free and begins_as(path, known, True)), None):
            places[old] = place
            free.remove(place)
    return places


def _is_below(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder}/")


def _removed_below(state: IngestState, folder: str) -> list[str]:
    return [path[len(folder) :] for path in state.removed if _is_below(path, folder)]


def _places(
    old: str, below: dict[str, KnownFile], new: dict[str, list[str]]
) -> tuple[Counter[str], Counter[str]]:
    """For each place that `old` may have moved to: how many of its files are there by name, and by content."""
    named_alike: Counter[str] = Counter()
    for rest in below:
        paths = new.get(os.path.basename(old + rest), [])
        named_alike.update(path.removesuffix(rest) for path in paths if path.endswith(rest))
    # A file that was named by itself may have been renamed.
    renamed = [path for paths in new.values() for path in paths] if "" in below else []
    places = [place for place, count in named_alike.items() if 2 * count >= len(below)]
    same = Counter(
        place
        for place in dict.fromkeys([*places, *renamed])
        for rest, known in below.items()
        if begins_as(place + rest, known, may_have_grown=place in named_alike)
    )
    return named_alike, same


def begins_as(path: str, known: KnownFile, may_have_grown: bool) -> bool:
    with suppress(OSError, UnicodeError):
        size = os.path.getsize(path)
        if size == known["size"] or (may_have_grown and size > known["size"]):
            with closing(RawFile(path, held_bytes=0)) as file:
                return file.checksums_of_first([known["size"]])[known["size"]] == known["sha256"]
    return False
