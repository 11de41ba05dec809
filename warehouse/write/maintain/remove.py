"""`remove`: take back what some sources brought."""

from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from ingest.errors import TunehouseError, UsageError, did_you_mean
from ingest.files.discover import absolute, resolved, storable
from ingest.schema import TABLES
from warehouse.engine.session import Session
from warehouse.store.claims import keep_sources
from warehouse.store.snapshot import Snapshot
from warehouse.store.state import IngestState
from warehouse.store.unread import Unread
from warehouse.text.counting import counted
from warehouse.write.load.merging import merged_from
from warehouse.write.load.result import shown
from warehouse.write.resolve.derived import derive
from warehouse.write.transaction import Notify, commit, drafting, follow_upgrade, require_written, writing

# Their rows are merged from several files, so only a count before and after tells how many went.
_MERGED_VIEWS = ("runs", "jobs", "launches")


@dataclass(frozen=True)
class Removal:
    paths: list[str]
    # Rows that are gone, by view.
    removed: dict[str, int]
    # Rows that stay, because another source also holds them.
    kept: int


def remove(root: Path, names: list[str], notify: Notify) -> Removal:
    if not names or "" in names:
        # An unset shell variable would otherwise name the current folder.
        raise UsageError("Name the files or folders to remove. A name cannot be empty.")
    require_written(root)
    with writing(root, notify) as base, drafting(base) as draft:
        follow_upgrade(draft, notify)
        before, state, unread = draft.snapshot(), IngestState.of(base), Unread.of(root)
        sources = draft.read("sources", ["source_id", "path"])
        paths = {
            path
            for name in names
            for path in _named(name, set(sources["path"]), {*state.roots, *state.moved, *unread.refused})
        }
        gone = sources.filter(pl.col("path").is_in(list(paths.intersection(sources["path"]))))
        by_table, kept = keep_sources(draft, set(sources["source_id"]) - set(gone["source_id"]))
        for name in paths & state.merged.keys():
            exclusions = draft.read("exclusions").filter(~pl.col("reason").str.ends_with(merged_from(name)))
            draft.rewrite("exclusions", draft.parts("exclusions"), exclusions)
        for path in paths:
            state.forget(path)
        files = sorted(set(gone["path"]))
        state.removed = (
            sorted({*state.removed, *files, *(paths & unread.refused.keys())}) if state.roots else []
        )
        draft.remember(state)
        derive(draft)
        removed = dict(_merged_rows(before) - _merged_rows(draft.snapshot()))
        removed |= {name: n for name, n in by_table.items() if TABLES[name].required and name != "runs"}
        commit(draft, f"remove {counted(len(files), 'file')}", notify)
        unread.with_refusals(
            {path: why for path, (why, _) in unread.refused.items() if path not in paths}
        ).save(root, unread)
        return Removal(files, removed, kept)


def _named(name: str, files: set[str], roots: set[str]) -> set[str]:
    """The stored files and remembered paths that a file, a folder or a glob stands for."""
    whole = storable(resolved(absolute(name)))
    known = files | roots
    inside = whole if whole.endswith(":") else whole.rstrip("/") + "/"
    found = {path for path in known if path == whole or path.startswith(inside)}
    found |= {
        root for root in roots if f"{root}/".startswith(f"{absolute(name)}/") or resolved(root) == whole
    }
    if not found & files:
        found |= {path for path in known if _matches(whole.split("/"), path.split("/"))}
    if not found:
        hint = did_you_mean(shown(whole), map(shown, known))
        raise TunehouseError(f'No source is at "{name}".{hint} List them: tunehouse sql "FROM sources"')
    return found


def _matches(pattern: list[str], path: list[str]) -> bool:
    """As `ingest` reads a glob: only `**` crosses folders, and a folder stands for all that is in it."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(pattern[1:], path[skipped:]) for skipped in range(len(path)))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and _matches(pattern[1:], path[1:])


def _merged_rows(snapshot: Snapshot) -> Counter[str]:
    with Session(snapshot) as session:
        return Counter({view: session.count(view) for view in _MERGED_VIEWS})
