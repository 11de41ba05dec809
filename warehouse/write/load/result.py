"""What an ingest did, and its wording."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ingest.errors import MAY_HOLD_RESULTS
from warehouse.text.counting import counted

# Without --verbose, a summary fits on one screen.
_LISTED = 5
_FEW = 3
# Path, line, column and cause.
Reject = tuple[str, int, str | None, str]


@dataclass
class FileResult:
    path: str
    format: str = ""
    rows_loaded: int = 0
    rows_duplicate: int = 0
    rows_rejected: int = 0
    notes: list[str] = field(default_factory=list)
    # Parts of it that could not be read.
    problems: list[str] = field(default_factory=list)
    # Whether the same content was read with other options or readers, in place of its old reading.
    is_read_again: bool = False
    # Whether it is a log, or another of the files that together describe a run.
    is_part_of_a_run: bool = False

    @property
    def rows_read(self) -> int:
        return self.rows_loaded + self.rows_duplicate + self.rows_rejected


@dataclass
class IngestResult:
    snapshot: int = 0
    is_dry_run: bool = False
    files: list[FileResult] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    # By path, why. A skipped file lay in a folder and holds no results; a failed one needs attention.
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    # New rows, by table.
    added: dict[str, int] = field(default_factory=dict)
    first_rejects: list[Reject] = field(default_factory=list)
    dropped_examples: bool = False
    # The rows that `replace` dropped.
    rows_replaced: int = 0
    # By path, what a skipped file is, such as `weights`.
    skipped_kinds: dict[str, str] = field(default_factory=dict)
    # Lines that say how stored runs changed, what the runs of logs and folders lack, and anything else.
    changes: list[str] = field(default_factory=list)
    overview: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def rows_read(self) -> int:
        return sum(file.rows_read for file in self.files)

    @property
    def rows_loaded(self) -> int:
        return sum(file.rows_loaded for file in self.files)

    @property
    def rows_duplicate(self) -> int:
        return sum(file.rows_duplicate for file in self.files)

    @property
    def rows_rejected(self) -> int:
        return sum(file.rows_rejected for file in self.files)

    @property
    def needs_attention(self) -> bool:
        return bool(self.failed or self.rows_rejected or any(file.problems for file in self.files))

    @property
    def is_failure(self) -> bool:
        """Whether nothing that was named could be read."""
        return bool(self.failed) and not self.files and not self.unchanged

    def summary_lines(self, verbose: bool = False) -> Iterator[str]:
        if self.dropped_examples:
            yield "Dropped the examples: they never mix with your own results."
        again = [file for file in self.files if file.is_read_again]
        new = [file for file in self.files if not file.is_read_again]
        of_runs = [file for file in new if file.is_part_of_a_run and not file.rows_rejected]
        if verbose:
            yield from map(_file_line, new)
        elif len(of_runs) <= _FEW:
            yield from _first_few(map(_file_line, new), "files")
        else:
            summed = {file.path for file in of_runs}
            yield from _first_few((_file_line(file) for file in new if file.path not in summed), "files")
            yield f"Read {counted(len(of_runs), 'file')} of training runs."
        if again:
            yield f"Read {counted(len(again), 'file')} again, and replaced the rows read before."
        yield from self.changes
        if self.unchanged:
            yield f"{counted(len(self.unchanged), 'file')} unchanged."
        added = ", ".join(rows_of(count, table) for table, count in self.added.items())
        # Such as further steps of a run that is already there.
        added = added or (
            f"{counted(self.rows_loaded, 'record')} of logs or jobs, and no new run"
            if any(file.rows_loaded and not file.is_read_again for file in self.files)
            else ""
        )
        if self.rows_replaced:
            verb = "Would drop" if self.is_dry_run else "Dropped"
            yield f"{verb} {counted(self.rows_replaced, 'row')} of earlier versions."
        if self.is_dry_run:
            yield f"Would add {added or 'nothing'}. This was a dry run: nothing was stored."
        else:
            yield f"Added {added}." if added else "No new runs." if self.changes else "Nothing new."
        yield from self.overview

    def note_lines(self, verbose: bool = False) -> Iterator[str]:
        """Each note once, however many files it is about."""
        yield from self.notes
        paths: dict[str, list[str]] = {}
        for file in self.files:
            # Nothing is lost with a page of which no row is a run.
            for note in file.notes if verbose or file.rows_read or file.format != "markdown" else ():
                paths.setdefault(note, []).append(file.path)
        notes = [f"{_some(files)}: {note}" for note, files in paths.items()]
        yield from notes if verbose else _first_few(notes, "notes", _FEW if self.skipped else 2 * _LISTED)
        is_listed = verbose or (len(self.skipped) <= _FEW and not self.files)
        listed = [path for path in self.skipped if is_listed or self.skipped_kinds[path] in MAY_HOLD_RESULTS]
        lines = [f"Skipped {shown(path)}: {self.skipped[path]}" for path in listed]
        told = lines if verbose or is_listed else [line.partition("\n")[0] for line in lines[:_FEW]]
        yield from told
        if told != lines or len(listed) < len(self.skipped):
            kinds = ", ".join(
                f"{kind}: {n:,}" for kind, n in Counter(self.skipped_kinds.values()).most_common()
            )
            yield f"Skipped {counted(len(self.skipped), 'file')} ({kinds}). To list them, add --verbose."

    def problem_lines(self, verbose: bool = False) -> Iterator[str]:
        failures = (f"{shown(path)}: {why}" for path, why in self.failed.items())
        yield from failures if verbose else _first_few(failures, "unreadable files")
        problems = (f"{shown(file.path)}: {text}" for file in self.files for text in file.problems)
        yield from problems if verbose else _first_few(problems, "problems")
        for path, line, column, reason in self.first_rejects:
            place = f', column "{column}"' if column else ""
            yield f"{shown(path)}, line {line}{place}: {reason}"
        if self.rows_rejected:
            yield f"{self.rows_rejected:,} of {counted(self.rows_read, 'row')} rejected."


def rows_of(count: int, table: str) -> str:
    """Such as `12 runs`. Tables are named in the plural."""
    return counted(count, re.sub("(?<=ch)es$|s$", "", table).replace("_", " "))


def shown(path: str) -> str:
    """A path as short as it can be from here."""
    if not os.path.isabs(path):
        return "standard input" if path == "-" else path
    return min(os.path.relpath(path), path, key=len)


def _some(paths: list[str]) -> str:
    return shown(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


def _file_line(file: FileResult) -> str:
    counts = [f"{file.rows_loaded:,} loaded"]
    counts += [f"{file.rows_duplicate:,} already held"] if file.rows_duplicate else []
    counts += [f"{file.rows_rejected:,} rejected"] if file.rows_rejected else []
    return f"{shown(file.path)} ({file.format}): {', '.join(counts)}"


def _first_few(lines: Iterable[str], what: str, most: int = _LISTED) -> list[str]:
    every = list(lines)
    if len(every) <= most + 1:
        return every
    return [*every[:most], f"... and {len(every) - most:,} more {what}. To list them, add --verbose."]
