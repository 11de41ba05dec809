"""The writes other than ingest: remove sources, exclude runs, and go back to an earlier snapshot."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from ingest.discover import absolute
from ingest.errors import TunehouseError, UsageError, did_you_mean
from ingest.pieces import conform
from warehouse.checks import damage
from warehouse.ingest_result import counted, shown
from warehouse.session import Session
from warehouse.store.draft import now
from warehouse.store.memory import Memory
from warehouse.store.rows import remove_sources
from warehouse.store.snapshot import Snapshot, as_of
from warehouse.writing import Notify, commit, drafting, writing


@dataclass(frozen=True)
class Removal:
    paths: list[str]
    # Rows that are gone, by table.
    removed: dict[str, int]
    # Rows that stay, because another source also holds them.
    kept: int


def remove(root: Path, names: list[str], notify: Notify) -> Removal:
    with writing(root, notify) as base, drafting(base) as draft:
        memory = Memory.of(base)
        sources = draft.read("sources", ["source_id", "path"])
        known = {*sources["path"], *memory.roots}
        paths: set[str] = set()
        for name in names:
            whole = absolute(name)
            inside = whole if whole.endswith(":") else whole.rstrip("/") + "/"
            found = {path for path in known if path == whole or path.startswith(inside)}
            found = found or {path for path in known if fnmatchcase(path, whole)}
            if not found:
                hint = did_you_mean(shown(whole), map(shown, known))
                raise TunehouseError(
                    f'No source is at "{name}".{hint} List them: tunehouse sql "FROM sources"'
                )
            paths |= found
        gone = sources.filter(pl.col("path").is_in(list(paths)))
        removed, kept = remove_sources(draft, gone["source_id"].to_list())
        for path in paths:
            memory.forget(path)
        files = sorted(set(gone["path"]))
        memory.removed = sorted({*memory.removed, *files}) if memory.roots else []
        draft.remember(memory)
        commit(draft, f"remove {counted(len(files), 'files')}", notify)
        return Removal(files, dict(removed), kept)


def exclude(root: Path, run_ids: list[str], reason: str | None, notify: Notify) -> None:
    """Leave runs out of every answer; with no reason, count them again."""
    if reason is not None and not reason.strip():
        raise UsageError("Give a reason for the exclusion.")
    with writing(root, notify) as base, drafting(base) as draft:
        with Session(base) as session:
            view = "exclusions" if reason is None else "runs"
            found = session.select(f"SELECT run_id FROM {view} WHERE list_contains(?, run_id)", [run_ids])
            for run_id in set(run_ids) - {run_id for (run_id,) in found.fetchall()}:
                raise TunehouseError(f'There is no run_id "{run_id}" in {view}. Nothing was changed.')
        rows = draft.read("exclusions").filter(~pl.col("run_id").is_in(run_ids))
        if reason is not None:
            new = pl.DataFrame({"run_id": sorted(set(run_ids)), "reason": reason, "excluded_at": now()})
            rows = pl.concat([rows, conform(new, "exclusions")])
        draft.rewrite("exclusions", draft.parts("exclusions"), rows)
        commit(draft, f"{'include' if reason is None else 'exclude'} {counted(len(run_ids), 'runs')}", notify)


def rollback(root: Path, to: int | str | None, notify: Notify) -> int:
    """Publish an earlier state as a new snapshot, so that a rollback can itself be undone."""
    with writing(root, notify) as base:
        if not base.number:
            raise TunehouseError("There is nothing to roll back: the warehouse has never been written.")
        to = base.number - 1 if to is None else to
        earlier = Snapshot(root) if str(to) == "0" else as_of(root, to)
        for part in (part for parts in earlier.tables.values() for part in parts):
            if fault := damage(earlier, part):
                raise TunehouseError(f"Cannot go back to snapshot {earlier.number}: {part.path} {fault}.")
        with drafting(base) as draft:
            draft.restore(earlier)
            commit(draft, f"rollback to {earlier.number}", notify)
        return earlier.number
