"""Decide which files an ingest reads, and with which options."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from heapq import nsmallest
from pathlib import Path

from ingest.errors import SourceError, TunehouseError, UnrecognisedError, UsageError
from ingest.files.discover import EXAMPLES, STDIN, Input, absolute, discover, resolved, storable
from ingest.files.foreign import foreign_by_name
from ingest.files.option_files import OptionFiles
from ingest.options import NO_OPTIONS, Options
from ingest.version import reader_version
from ingest.vocabulary.redaction import redacted_paths
from warehouse.store.snapshot import Snapshot
from warehouse.store.state import IngestState, KnownFile, signature
from warehouse.store.unread import Unread
from warehouse.write.load.moves import MOST_TRIED, Moves, begins_as, find_moves
from warehouse.write.load.warehouses import warehouse_at


@dataclass(frozen=True)
class Request:
    paths: tuple[str, ...] = ()
    options: Options = field(default_factory=Options)
    examples: bool = False
    replace: bool = False
    strict: bool = False
    dry_run: bool = False
    reset_options: bool = False
    # Called with the bytes done and the bytes in all.
    on_progress: Callable[[int, int], None] = lambda done, total: None


@dataclass(frozen=True)
class FileToRead:
    source: Input
    options: Options
    # The part of the options that came from flags.
    flags: Options
    known: KnownFile | None
    size: int
    signature: str | None

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def is_example(self) -> bool:
        return self.path.startswith(EXAMPLES)


@dataclass
class Plan:
    # The state to build on: what was moved is at its new place in it.
    state: IngestState
    moves: Moves = field(default_factory=Moves)
    # The flags to remember for each path that was named and found.
    roots: dict[str, dict[str, object]] = field(default_factory=dict)
    files: list[FileToRead] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    # What is known not to be readable, by path.
    errors: dict[str, SourceError] = field(default_factory=dict)
    # Whether files were moved, or files of runs were deleted or written again with the same bytes.
    is_rearranged: bool = False
    # The other warehouses that were named, and have changed.
    warehouses: dict[str, Snapshot] = field(default_factory=dict)

    @property
    def has_new_roots(self) -> bool:
        return any(self.state.roots.get(name) != flags for name, flags in self.roots.items())


def plan_ingest(root: Path, request: Request, state: IngestState, unread: Unread) -> Plan:
    is_remembered = not (request.paths or request.examples)
    found, warehouses, errors = _discovered(root, _names(request, state), is_remembered)
    moves = find_moves(state, [source for sources in found.values() for source in sources])
    plan = _planned(request, moves.applied_to(state), found, unread)
    if rotated := _rotated(plan.files):
        plan = _planned(request, Moves(files=rotated).applied_to(plan.state), found, unread)
    plan.moves = replace(moves, files=moves.files | rotated)
    plan.is_rearranged |= bool(plan.moves.files)
    plan.errors |= {name: why for name, why in errors.items() if name not in moves.roots}
    for name, snapshot in warehouses.items():
        plan.roots[name] = {}
        if state.merged.get(name, {}).get("checksum") == snapshot.checksum():
            plan.unchanged.append(name)
        else:
            plan.warehouses[name] = snapshot
    return plan


def _planned(request: Request, state: IngestState, found: dict[str, list[Input]], unread: Unread) -> Plan:
    plan = Plan(state)
    flags = {name: _remembered(state.roots.get(name, {}), request).then(request.options) for name in found}
    plan.roots = {name: given.given for name, given in flags.items() if name != STDIN}
    removed = set() if request.paths else set(state.removed)
    option_files = OptionFiles()
    for source, its_flags in _with_flags(found, flags):
        if source.path in removed:
            continue
        known = state.files.get(source.path)
        if known and known["flags"] and source.path != STDIN:
            its_flags = its_flags.then(_remembered(known["flags"], request)).then(request.options)
        if not (source.named or known) and (error := foreign_by_name(source.path)):
            plan.errors[source.path] = error
            continue
        options = option_files.for_path(source.local_path).then(its_flags)
        try:
            stat = None if source.path == STDIN else os.stat(source.local_path)
            file = FileToRead(
                source, options, its_flags, known, stat.st_size if stat else 0, stat and signature(stat)
            )
            if stat and known and not request.replace and _is_unchanged(file, known):
                plan.unchanged.append(file.path)
                plan.is_rearranged |= state.note_written(file.path, stat.st_mtime)
            elif not source.named and (before := unread.skipped.get(file.path, []))[:1] == [look_of(file)]:
                plan.errors[file.path] = UnrecognisedError(*before[1:])
            else:
                plan.files.append(file)
        except OSError as error:
            plan.errors[source.path] = SourceError(f"it cannot be read: {error.strerror}.")
    gone = [state.note_written(path, None) for path in _gone(state, found)]
    plan.is_rearranged |= any(gone)
    plan.files = _with_options_of_originals(plan.files, state)
    return plan


def _rotated(files: list[FileToRead]) -> dict[str, str]:
    """The new names of tables that were renamed and written anew. Read otherwise there, their rows would double."""
    new, moved = [file for file in files if not file.known and os.path.isabs(file.path)], dict[str, str]()
    for old in files if new else ():
        if (known := old.known) and "written_at" not in known and not begins_as(old.path, known, True):
            others = (file for file in new if file.size >= known["size"] and not is_read_alike(file, known))
            likely = nsmallest(MOST_TRIED, others, key=lambda file: file.size)
            if found := next((file for file in likely if begins_as(file.path, known, True)), None):
                moved[old.path] = found.path
                new.remove(found)
    return moved


def _with_options_of_originals(files: list[FileToRead], state: IngestState) -> list[FileToRead]:
    """A copy of a table that is given no options is read as the table was, or its rows would double."""
    tables = defaultdict(list)
    for known in state.files.values():
        if known["options"] != NO_OPTIONS.as_json and "written_at" not in known:
            tables[known["size"]].append(known)
    rereads = {file.known["source_id"]: file.options for file in files if file.known}

    def as_its_original(file: FileToRead) -> FileToRead:
        for known in () if file.known or file.options.given else tables.get(file.size, ()):
            if begins_as(file.path, known, may_have_grown=False):
                options = rereads.get(known["source_id"], Options(**json.loads(known["options"])))
                return replace(file, options=options, flags=options)
        return file

    return list(map(as_its_original, files))


def _gone(state: IngestState, found: dict[str, list[Input]]) -> list[str]:
    """Files of runs that are not where they were, and any file that the listing of its address lacks."""
    there = {source.path for sources in found.values() for source in sources}
    listed = tuple(f"{name}/" for name in found)
    return [
        path
        for path, known in state.files.items()
        if path not in there
        if (
            known.get("written_at") is not None and not os.path.lexists(path)
            if os.path.isabs(path)
            else path.startswith(listed)
        )
    ]


def look_of(file: FileToRead) -> str | None:
    """What is equal for as long as a file would be recognised as it is now."""
    return file.signature and f"{file.signature} {reader_version()} {file.options.as_json}"


def _names(request: Request, state: IngestState) -> list[str]:
    if request.examples and request.paths:
        raise UsageError("Give either paths or --examples: the examples never mix with your own results.")
    if request.examples and (state.files or state.merged) and EXAMPLES not in state.roots:
        raise TunehouseError(
            "This warehouse holds your own results, and the examples never mix with them. "
            "Try them elsewhere: tunehouse ingest --examples --warehouse examples-data"
        )
    names = (
        [EXAMPLES] if request.examples else [absolute(path) for path in request.paths] or list(state.roots)
    )
    if not names:
        raise UsageError("Name the files or folders to load, or try: tunehouse ingest --examples")
    return names


def _discovered(
    root: Path, names: list[str], is_remembered: bool
) -> tuple[dict[str, list[Input]], dict[str, Snapshot], dict[str, SourceError]]:
    found, warehouses, errors = {}, {}, {}
    for name in names:
        try:
            if snapshot := warehouse_at(name, root):
                warehouses[resolved(name)] = snapshot
                continue
            if not (sources := discover(name)):
                raise SourceError(
                    "there are no files there, other than any that Tunehouse wrote. "
                    "Of a warehouse, name its own folder. Of an export, name views/runs.parquet."
                )
            found[name] = [
                source if source.path.isascii() else replace(source, path=storable(source.path))
                for source in sources
            ]
        except SourceError as error:
            advice = " Its rows stay. To drop them too: tunehouse remove PATH" if is_remembered else ""
            errors[name] = SourceError(f"{error}{advice}")
    # A path is stored as it is, or its file could not be found again.
    secret = redacted_paths([*names, *(source.path for sources in found.values() for source in sources)])
    errors |= dict.fromkeys(
        secret.values(), SourceError("its path holds a secret, which would be stored. Rename it.")
    )
    found = {
        name: [source for source in sources if source.path not in secret]
        for name, sources in found.items()
        if name not in secret
    }
    return (
        {name: sources for name, sources in found.items() if sources},
        {name: snapshot for name, snapshot in warehouses.items() if name not in secret},
        {name: error for name, error in errors.items() if name not in secret},
    )


def _with_flags(found: dict[str, list[Input]], flags: dict[str, Options]) -> list[tuple[Input, Options]]:
    """Each file once, named ones first. The flags given for a file outweigh those for its folder."""
    files: dict[str, tuple[Input, Options]] = {}
    for name in sorted(found, key=len):
        for source in found[name]:
            files[source.path] = source, files.get(source.path, (source, NO_OPTIONS))[1].then(flags[name])
    order = {sources[0].path: place for place, sources in enumerate(found.values()) if sources[0].named}
    return [files[path] for path in sorted(files, key=lambda path: order.get(path, len(found)))]


def _remembered(flags: dict[str, object], request: Request) -> Options:
    return Options() if request.reset_options else Options(**flags)  # type: ignore[arg-type]


def is_read_alike(file: FileToRead, known: KnownFile) -> bool:
    """Whether the same bytes would give the rows that they gave."""
    return known["options"] == file.options.as_json and known.get("reader_version") == reader_version()


def _is_unchanged(file: FileToRead, known: KnownFile) -> bool:
    if known["size"] != file.size or not is_read_alike(file, known):
        return False
    if known["signature"] and known["signature"] == file.signature:
        return True
    with open(file.source.local_path, "rb", buffering=0) as bytes_:
        digest = (
            hashlib.sha256(bytes_.read()) if file.size < 1 << 20 else hashlib.file_digest(bytes_, "sha256")
        )
    return digest.hexdigest() == known["sha256"]
