"""One pass over the files of an ingest, into a draft, with every row accounted for."""

import hashlib
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack
from typing import Any

import polars as pl

from ingest.errors import SourceError
from ingest.files.discover import STDIN
from ingest.files.document import Document
from ingest.pipeline import Event, Pipeline, Recognised
from ingest.records import Batch, Note, conform
from ingest.version import reader_version
from warehouse.store.draft import Draft, now
from warehouse.store.rows import Appender
from warehouse.store.state import IngestState, KnownFile, signature
from warehouse.write.load.documents import Documents
from warehouse.write.load.plan import FileToRead, is_read_alike
from warehouse.write.load.result import FileResult, Reject, shown
from warehouse.write.resolve.recurring import Recurrences
from warehouse.write.resolve.rereading import Rereading, put_in_place

_SHOWN_REJECTS = 5
_REFERENCE_TABLES = {"prices", "models", "accelerators", "rejects"}


class Reading:
    def __init__(
        self,
        draft: Draft,
        state: IngestState,
        files: list[FileToRead],
        documents: Documents,
        replace: bool,
        on_progress: Callable[[int, int], None],
    ) -> None:
        self._draft, self._state, self._documents, self._replace = draft, state, documents, replace
        self._sources = draft.read("sources")
        self._paths: dict[str, str] = dict(self._sources["source_id", "path"].iter_rows())
        self._appender = Appender(draft, self._paths)
        self._recurrences = Recurrences(draft, self._sources)
        # By source id.
        self._planned = {_source_id(file, self._paths): file for file in files}
        self._results = {source_id: FileResult(file.path) for source_id, file in self._planned.items()}
        self._read: dict[str, KnownFile] = {}
        self._rereadings: dict[str, Rereading] = {}
        self._with_rows: set[str] = set()
        self._provisional: set[str] = set()
        self._rejects: list[pl.DataFrame] = []
        self._on_progress, self._done, self._total = on_progress, 0, sum(file.size for file in files)
        # By path.
        self.errors: dict[str, SourceError] = {}
        self.is_spoilt = self.brought_results = False
        self.added: Counter[str] = self._appender.added
        self.rows_replaced = 0

    def run(self) -> None:
        try:
            for event in Pipeline(self._state.scopes, self._advance).read(self._opened()):
                self._take(event)
            self.is_spoilt = any(
                self._planned[source_id].path in self.errors for source_id in self._with_rows
            )
            if not self.is_spoilt:
                self._appender.finish()
                self._read = {
                    each: known for each, known in self._read.items() if self._paths[each] not in self.errors
                }
                self._record()
        finally:
            self._appender.close()

    @property
    def files(self) -> list[FileResult]:
        return [self._results[source_id] for source_id in self._read]

    @property
    def has_read_again(self) -> bool:
        return not self._rereadings.keys().isdisjoint(self._read)

    @property
    def exchanged_paths(self) -> set[str]:
        """The files whose runs `--replace` dropped for those of other content."""
        return {
            self._paths[key]
            for key, each in self._rereadings.items()
            if each.is_replaced and not each.n_contained
        }

    def first_rejects(self) -> list[Reject]:
        if not self._rejects:
            return []
        first = pl.concat(self._rejects).sort("source_id", "source_line").head(_SHOWN_REJECTS)
        return [(self._paths[each], line, column, why) for each, line, column, why, _ in first.iter_rows()]

    def _opened(self) -> Iterator[tuple[str, Document]]:
        versions: dict[str, list[dict[str, Any]]] = {}
        again = [file.path for file in self._planned.values() if file.known]
        for version in (
            self._sources.filter(pl.col("path").is_in(again)).sort("version").iter_rows(named=True)
        ):
            versions.setdefault(version["path"], []).append(version)
        for source_id, file in self._planned.items():
            before = self._done
            with ExitStack() as stack:
                try:
                    document = stack.enter_context(self._documents.opened(file))
                    self._relate(source_id, file, document, versions.get(file.path, []))
                except OSError as error:
                    self.errors[file.path] = SourceError(f"it cannot be read: {error.strerror}.")
                    continue
                self._paths[source_id] = file.path
                mark = signature(document.stat)
                yield source_id, document
                if file.path not in self.errors:
                    self._read[source_id] = KnownFile(
                        source_id=source_id,
                        version=_version(file),
                        sha256=document.sha256,
                        size=document.size,
                        signature=mark,
                        options=file.options.as_json,
                        flags=file.flags.given,
                        reader_version=reader_version(),
                    )
            self._advance(before + file.size - self._done)

    def _relate(
        self, source_id: str, file: FileToRead, document: Document, versions: list[dict[str, Any]]
    ) -> None:
        """Decide whether a file's rows add to those of its earlier versions, or take their place."""
        if not (file.known and versions):
            return
        is_replaced = self._replace or (file.is_example and versions[-1]["sha256"] != document.sha256)
        if is_replaced:
            self._state.scopes.pop(file.path, None)
        rereading = Rereading.of(source_id, document, versions, is_read_alike(file, file.known), is_replaced)
        if rereading:
            self._rereadings[source_id] = rereading
            self._appender.set_aside(source_id)
        elif file.path != STDIN:
            self._appender.watch(source_id)
        if file.path != STDIN and not (rereading and (is_replaced or rereading.is_same_content)):
            self._recurrences.watch(source_id, file.path)

    def _advance(self, size: int) -> None:
        self._done += size
        self._on_progress(min(self._done, self._total), self._total)

    def _take(self, event: Event) -> None:
        if isinstance(event, Batch):
            source_ids = event.rows["source_id"].rle().struct.field("value").to_list()
            self._with_rows.update(source_ids)
            for source_id in source_ids if event.table == "trainer_logs" else ():
                self._results[source_id].is_part_of_a_run = True
            self._appender.add(event.table, self._recurrences.told_apart(event))
            is_only_facts = "shows_run" in event.rows.columns and not event.rows["shows_run"].any()
            self.brought_results |= event.table not in _REFERENCE_TABLES and not is_only_facts
            if event.table == "rejects" and len(self._rejects) < 100:
                self._rejects.append(event.rows.sort("source_line").head(_SHOWN_REJECTS))
        elif isinstance(event, Note):
            self._provisional.update(event.source_ids if event.is_provisional else ())
            for file in (self._results[source_id] for source_id in event.source_ids):
                notes = file.problems if event.is_problem else file.notes
                if event.text and event.text not in notes:
                    notes.append(event.text)
        elif isinstance(event, Recognised):
            self._results[event.source_id].format = event.format
        else:
            self.errors.setdefault(self._planned[event.source_id].path, event.error)

    def _record(self) -> None:
        counts, moment, rows = self._appender, now(), []
        for source_id, known in self._read.items():
            result, file = self._results[source_id], self._planned[source_id]
            result.rows_loaded = counts.loaded[source_id]
            result.rows_duplicate = counts.duplicate[source_id]
            result.rows_rejected = counts.rejected[source_id]
            rows.append(
                {
                    "source_id": source_id,
                    "path": file.path,
                    "version": known["version"],
                    "sha256": known["sha256"],
                    "size_bytes": known["size"],
                    "format": result.format,
                    "revision": file.source.revision,
                    "options": known["options"],
                    "ingested_at": moment,
                    "rows_read": result.rows_read,
                    "rows_loaded": result.rows_loaded,
                    "rows_duplicate": result.rows_duplicate,
                    "rows_rejected": result.rows_rejected,
                    "is_example": file.is_example,
                    "reader_version": reader_version(),
                }
            )
        if not rows:
            return
        self._draft.add("sources", conform(pl.DataFrame(rows, infer_schema_length=None), "sources"))
        left = counts.rows_that_left() + self._put_in_place()
        for source_id, count in left.items():
            self._results[source_id].notes.append(
                f"{count:,} of its earlier rows are no longer in the file, and stay. --replace would drop them."
            )
        for source_id, known in self._read.items():
            self._state.files[self._paths[source_id]] = known
            if source_id in self._provisional:
                known["reader_version"] = ""
        self._state.removed = [path for path in self._state.removed if path not in self._state.files]
        self._note_other_readings()

    def _put_in_place(self) -> Counter[str]:
        """Returns, by source, the rows of earlier versions that stay."""
        rereadings = [each for source_id, each in self._rereadings.items() if source_id in self._read]
        if not rereadings:
            return Counter()
        placed = put_in_place(self._draft, rereadings)
        self.added.update(placed.added)
        self.rows_replaced = placed.replaced
        for each in rereadings:
            result, known = self._results[each.source_id], self._read[each.source_id]
            result.is_read_again = each.is_same_content
            result.rows_loaded = placed.loaded[each.source_id]
            result.rows_duplicate -= result.rows_loaded
            if each.listed_as != each.source_id:
                known.update({"source_id": each.listed_as, "version": known["version"] - 1})
        return placed.left

    def _note_other_readings(self) -> None:
        """Other options make other rows of the same bytes, which are then no duplicates."""
        sources = self._draft.read("sources").filter(pl.col("rows_loaded") > 0).sort("ingested_at", "path")
        first = pl.col("path", "options").first().over("sha256").name.prefix("first_")
        others = sources.with_columns(first).filter(
            pl.col("source_id").is_in(list(self._read)) & (pl.col("options") != pl.col("first_options"))
        )
        for source_id, path in others.select("source_id", "first_path").iter_rows():
            self._results[source_id].notes.append(
                f"The same content came from {shown(path)} with other options, so its rows may count twice. "
                "To remove one of the two: tunehouse remove PATH"
            )


def _version(file: FileToRead) -> int:
    return file.known["version"] + 1 if file.known else 1


def _source_id(file: FileToRead, taken: Container[str]) -> str:
    """A file that was moved away has taken its ids with it."""
    text = f"{file.path}\0{_version(file)}"
    while (text := hashlib.sha256(text.encode()).hexdigest()[:12]) in taken:
        pass
    return text
