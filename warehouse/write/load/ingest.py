"""`ingest`, from top to bottom: take the lock, plan what to read, load it, and say what happened."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.errors import SourceError, TunehouseError, UnrecognisedError
from ingest.files.discover import STDIN
from warehouse.engine import shell_file
from warehouse.store.snapshot import Snapshot, current
from warehouse.store.state import IngestState
from warehouse.store.unread import Unread
from warehouse.store.upgrades import is_outdated
from warehouse.text.counting import counted
from warehouse.write.load.documents import Documents
from warehouse.write.load.plan import Plan, Request, look_of, plan_ingest
from warehouse.write.load.result import IngestResult
from warehouse.write.transaction import Notify, commit, writing

if TYPE_CHECKING:
    from warehouse.write.load.loading import Loaded


class IngestError(TunehouseError):
    """Nothing could be read, or `strict` met a problem."""

    def __init__(self, result: IngestResult) -> None:
        super().__init__("\n".join([*result.problem_lines(), "Nothing was stored."]))
        self.result = result


def ingest(root: Path, request: Request, notify: Notify) -> IngestResult:
    with ExitStack() as stack:
        if request.dry_run:
            base, scratch = current(root), Path(stack.enter_context(tempfile.TemporaryDirectory()))
        else:
            base, scratch = stack.enter_context(writing(root, notify)), None
        unread = Unread.of(root)
        plan = plan_ingest(root, request, IngestState.of(base), unread)

        loaded = None
        if (
            plan.files
            or plan.warehouses
            or plan.is_rearranged
            or is_outdated(base)
            or (plan.unchanged and plan.has_new_roots)
        ):
            documents = stack.enter_context(Documents(plan.files))
            # Only now are the data libraries needed.
            from warehouse.write.load.loading import load

            loaded = stack.enter_context(
                load(base, scratch, plan, documents, request.replace, request.on_progress)
            )

        errors = plan.errors | (loaded.errors if loaded else {})
        result = _result(base, request, plan, loaded, errors)
        is_refused = result.is_failure or (request.strict and result.needs_attention)
        if not request.dry_run:
            if loaded and loaded.is_news and not is_refused:
                action = f"ingest {counted(len(result.files), 'file')}"
                result.snapshot = commit(loaded.draft, action, notify).number
            elif base.number and not is_refused and not shell_file.is_fresh(base):
                shell_file.write(base)
            if result.snapshot:
                _remember_unread(root, unread, plan, result, errors, notify)
        if is_refused:
            raise IngestError(result)
        return result


def _result(
    base: Snapshot, request: Request, plan: Plan, loaded: "Loaded | None", errors: Mapping[str, SourceError]
) -> IngestResult:
    result = IngestResult(
        base.number, request.dry_run, unchanged=plan.unchanged, notes=list(plan.moves.notes)
    )
    named = {file.path for file in plan.files if file.source.named}
    known = (loaded or plan).state.files
    for path, error in errors.items():
        if isinstance(error, UnrecognisedError) and path not in named and path not in known:
            result.skipped[path] = str(error)
            result.skipped_kinds[path] = error.kind
        elif isinstance(error, UnrecognisedError) and path in known:
            result.failed[path] = f"{error} Its earlier rows stay. To drop them: tunehouse remove PATH"
        else:
            result.failed[path] = str(error)
    if loaded:
        result.files, result.added, result.first_rejects = loaded.files, loaded.added, loaded.first_rejects
        result.dropped_examples, result.rows_replaced = loaded.dropped_examples, loaded.rows_replaced
        result.changes, result.overview = loaded.changes, loaded.overview
        result.notes += loaded.notes
    return result


def _remember_unread(
    root: Path,
    earlier: Unread,
    plan: Plan,
    result: IngestResult,
    errors: Mapping[str, SourceError],
    notify: Notify,
) -> None:
    """A skipped file is not opened again, and a refused one stands in the report until it loads or is gone."""
    read = {*plan.roots, *result.unchanged, *result.skipped, *(file.path for file in result.files)}
    skipped = {path: entry for path, entry in earlier.skipped.items() if path in errors or path not in read}
    for file in plan.files:
        if file.path in result.skipped and (look := look_of(file)):
            skipped[file.path] = [look, result.skipped[file.path], result.skipped_kinds[file.path]]
    reasons = {path: why for path, (why, _) in earlier.refused.items() if path not in read} | result.failed
    lasting = {
        path: why
        for path, why in reasons.items()
        if path != STDIN and (path in plan.state.roots or os.path.lexists(path))
    }
    try:
        Unread(skipped, earlier.refused).with_refusals(lasting).save(root, earlier)
    except OSError as error:
        notify(f"The list of files that gave no rows was not stored: {error.strerror or error}.")
