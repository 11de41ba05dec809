"""`check`: find damaged files, name the sources that they held, and clear the way to ingest those again."""

import errno
import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from ingest.errors import TunehouseError
from ingest.files.discover import EXAMPLES, STDIN
from ingest.schema import TABLES
from warehouse.engine import kept
from warehouse.engine.catalog import file_pattern
from warehouse.engine.session import Session
from warehouse.store.damage import damage
from warehouse.store.snapshot import Snapshot, StoredFile, held
from warehouse.store.state import IngestState, KnownFile
from warehouse.store.upgrades import is_outdated
from warehouse.write.checks import failed_checks
from warehouse.write.resolve.run_ids import LAPSED
from warehouse.write.transaction import Notify, commit, drafting, writing

# What goes with a damaged file, besides rows that an ingest brings back.
_ALSO_LOST = {
    "exclusions": " It listed excluded runs. After a repair they count, until you exclude them again.",
    "acceptances": " It listed accepted slow-downs. After a repair they are open, until you accept them again.",
    "sources": " It listed sources. A repair drops their rows too.",
}


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    # The paths whose rows were in a damaged file.
    sources_to_ingest: list[str] = field(default_factory=list)
    # Whether the problems are of files. Rows that fail a check are nothing that a repair mends.
    is_damaged: bool = False
    # The ids of excluded runs that are not in the warehouse, if those are the only problems.
    lapsed_exclusions: list[str] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        return not self.problems


def check(snapshot: Snapshot) -> Findings:
    intact, problems = _intact(snapshot)
    if not problems:
        return _of_rows(snapshot)
    return Findings(problems, _incomplete_paths(snapshot, intact), is_damaged=True)


def _of_rows(snapshot: Snapshot) -> Findings:
    with Session(snapshot) as session:
        lapsed = session.select(LAPSED).fetchall() if snapshot.parts("exclusions") else []
    ids = [run_id for (run_id,) in lapsed]
    if problems := failed_checks(snapshot):
        return Findings(problems)
    return Findings([f"The exclusion of {run_id} matches no run." for run_id in ids], lapsed_exclusions=ids)


def _intact(snapshot: Snapshot) -> tuple[Snapshot, list[str]]:
    """The snapshot without its damaged files, and a line for each of them."""
    problems = []
    tables: dict[str, list[StoredFile]] = {}
    for name, parts in snapshot.tables.items():
        for part in parts:
            if not (fault := damage(snapshot, part)):
                tables.setdefault(name, []).append(part)
            elif fault.endswith(os.strerror(errno.EACCES)):
                raise TunehouseError(
                    f"{part.path} {fault}. The file is not damaged: ask its owner for access."
                )
            else:
                problems.append(f"{part.path} {fault}.{_ALSO_LOST.get(name, '')}")
    try:
        IngestState.of(snapshot)
    except TunehouseError:
        problems.append(
            f"{' or '.join(filter(None, (snapshot.state_file, snapshot.state_base)))} is missing or damaged. "
            "It held the remembered paths and options."
        )
        snapshot = replace(snapshot, state_file=None, state_base=None)
    return replace(snapshot, tables=tables), problems


def _incomplete_paths(snapshot: Snapshot, intact: Snapshot) -> list[str]:
    """The files of which some version has lost rows."""
    with Session(intact) as session:

        def counts(name: str) -> dict[str, int]:
            files = ", ".join(file_pattern(str(intact.root / part.path)) for part in intact.parts(name))
            sql = f"SELECT source_id, count(*) FROM read_parquet([{files}], hive_partitioning = false) GROUP BY 1"
            return dict(session.select(sql).fetchall()) if files else {}

        keyed = [name for name, table in TABLES.items() if table.kind == "keyed"]
        present = [counts(name) for name in [*keyed, "rejects"]]
        listed = session.select(
            "SELECT source_id, path, rows_loaded + rows_rejected, rows_duplicate FROM sources"
        )
        sources = listed.fetchall()
    lost_copies = any(intact.parts(held(name)) != snapshot.parts(held(name)) for name in keyed)
    lost = {
        path
        for source_id, path, expected, copies in sources
        if sum(counts.get(source_id, 0) for counts in present) < expected or (lost_copies and copies)
    }
    if intact.parts("sources") != snapshot.parts("sources"):
        # Without the ledger, nothing that is stored can be accounted for.
        lost = {path for _, path, *_ in sources} | set(IngestState.of(intact).files)
    return sorted(lost)


def _state_from_sources(snapshot: Snapshot) -> IngestState:
    """Each file is remembered by its own path, with the options that it was last read with."""
    state = IngestState()
    with Session(snapshot) as session:
        newest = "SELECT path, source_id, version, sha256, size_bytes, options FROM sources WHERE is_latest"
        for path, source_id, version, sha256, size, options in session.select(newest).fetchall():
            flags = json.loads(options)
            state.files[path] = KnownFile(
                source_id=source_id,
                version=version,
                sha256=sha256,
                size=size,
                signature=None,
                options=options,
                flags=flags,
            )
            if path != STDIN:
                state.roots[EXAMPLES if path.startswith(EXAMPLES) else path] = flags
    return state


def repair(root: Path, notify: Notify) -> Findings:
    """Drop the damaged files and forget the sources that they held, so that an ingest reads them again."""
    from warehouse.store.claims import keep_sources

    if not os.path.exists(root):
        return Findings()
    with writing(root, notify) as base:
        kept.clear(root)
        intact, problems = _intact(base)
        if not problems:
            if is_outdated(base):
                with drafting(base) as draft:
                    base = commit(draft, "upgrade", notify)
            return _of_rows(base)
        incomplete = _incomplete_paths(base, intact)
        state = IngestState.of(intact) if intact.state_file else _state_from_sources(intact)
        start = replace(intact, derivations=dict.fromkeys(intact.derivations, ""))
        with drafting(base, start=start) as draft:
            keep_sources(draft, draft.read("sources", ["source_id"])["source_id"].to_list())
            for path in incomplete:
                if known := state.files.get(path):
                    # Its flags and its count of versions stay; no file has this checksum.
                    known.update({"sha256": "", "signature": None})
            draft.remember(state)
            commit(draft, "repair", notify)
        return Findings(problems, incomplete, is_damaged=True)
