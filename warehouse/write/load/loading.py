"""Load the planned files into a draft of the next snapshot, and work out what that changed."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ingest.errors import SourceError
from ingest.files.discover import EXAMPLES
from ingest.schema import TABLES
from warehouse.store.claims import keep_sources
from warehouse.store.draft import Draft
from warehouse.store.snapshot import Snapshot
from warehouse.store.state import IngestState
from warehouse.store.upgrades import is_outdated
from warehouse.write.load.documents import Documents
from warehouse.write.load.file_pass import FilePass
from warehouse.write.load.merging import merge
from warehouse.write.load.overview import overview_of
from warehouse.write.load.plan import Plan
from warehouse.write.load.result import FileResult, Reject
from warehouse.write.resolve.changes import changes_between
from warehouse.write.resolve.derived import derive
from warehouse.write.resolve.respelling import respell
from warehouse.write.resolve.run_ids import exclusion_notes
from warehouse.write.transaction import drafting

_SHOWN_AS = {
    "log_runs": "runs",
    "xlml_runs": "runs",
    "jobs": "jobs",
    "launches": "launches",
    "log_models": "models",
}


@dataclass
class Loaded:
    """A draft that is ready to publish. The other fields are as in `IngestResult`."""

    draft: Draft
    state: IngestState
    is_news: bool
    errors: dict[str, SourceError]
    files: list[FileResult] = field(default_factory=list)
    added: dict[str, int] = field(default_factory=dict)
    first_rejects: list[Reject] = field(default_factory=list)
    dropped_examples: bool = False
    rows_replaced: int = 0
    changes: list[str] = field(default_factory=list)
    overview: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@contextmanager
def load(
    base: Snapshot,
    scratch: Path | None,
    plan: Plan,
    documents: Documents,
    replace: bool,
    on_progress: Callable[[int, int], None],
) -> Iterator[Loaded]:
    """A file that fails after some of its rows were stored spoils the draft, which is then made again without it."""
    errors: dict[str, SourceError] = {}
    has_own = bool(plan.warehouses) or not all(file.is_example for file in plan.files)
    drops_examples = EXAMPLES in plan.state.roots and has_own
    while True:
        files = [
            file
            for file in plan.files
            if file.path not in errors and not (drops_examples and file.is_example)
        ]
        with drafting(base, scratch) as draft:
            state = plan.state.copy()
            _follow_moves(draft, plan.moves.files)
            if drops_examples:
                _drop_examples(draft, state)
            before = draft.snapshot()
            reading = FilePass(draft, state, files, documents, replace, on_progress)
            reading.run()
            errors |= reading.errors
            if reading.is_spoilt:
                continue
            merged = [
                merge(draft, state, name, theirs, reading.counts) for name, theirs in plan.warehouses.items()
            ]
            if drops_examples and not (reading.brought_results or any(file.rows_read for file in merged)):
                # Prices and reference facts may be tried on the examples.
                drops_examples = False
                continue
            gone = {*errors, EXAMPLES} if drops_examples else set(errors)
            state.roots |= {name: flags for name, flags in plan.roots.items() if name not in gone}
            for path in errors:
                state.note_written(path, None)
            is_news = bool(reading.files or plan.is_rearranged or is_outdated(base) or state != plan.state)
            loaded = Loaded(draft, state, is_news, errors, merged, dropped_examples=drops_examples)
            if is_news:
                draft.remember(state)
                _conclude(loaded, reading, before)
            yield loaded
            return


def _follow_moves(draft: Draft, new_paths: dict[str, str]) -> None:
    if new_paths:
        sources = draft.read("sources").with_columns(pl.col("path").replace(new_paths))
        draft.rewrite("sources", draft.parts("sources"), sources)


def _drop_examples(draft: Draft, state: IngestState) -> None:
    sources = draft.read("sources")
    keep_sources(draft, sources.remove("is_example")["source_id"].to_list())
    derive(draft)
    for path in (EXAMPLES, *sources.filter("is_example")["path"]):
        state.forget(path)


def _conclude(loaded: Loaded, reading: FilePass, before: Snapshot) -> None:
    draft = loaded.draft
    is_remade = reading.has_read_again or is_outdated(draft.base)
    if is_outdated(draft.base):
        respell(draft)
    derive(draft)
    after = draft.snapshot()
    added = Counter({name: count for name, count in reading.counts.added.items() if TABLES[name].required})
    # A log that only grew adds no run.
    for table, view in _SHOWN_AS.items():
        added[view] += max(0, after.rows(table) - before.rows(table))
    loaded.files += reading.files
    loaded.first_rejects, loaded.added = reading.first_rejects(), dict(+added)
    loaded.rows_replaced = reading.counts.replaced
    loaded.changes = changes_between(before, after) if is_remade else []
    loaded.notes = exclusion_notes(before, after)
    loaded.overview = overview_of(draft, [file.path for file in reading.files if file.is_part_of_a_run])
