"""One pass over the files of an ingest, into a draft, with every row accounted for."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, closing
from typing import Any

import polars as pl

from ingest.errors import NotMeasuredError, SourceError
from ingest.files.document import Document
from ingest.pipeline import Event, Pipeline, Recognised
from ingest.readers.training.statements.statement import Unfinished
from ingest.records import Batch, Note, conform
from ingest.version import reader_version
from warehouse.store.arrivals import Arrivals
from warehouse.store.claims import KEYED, Claims, by_source, drop_rows, keep_sources, recount
from warehouse.store.draft import Draft, now
from warehouse.store.state import IngestState, KnownFile, signature
from warehouse.write.load.abandoned import is_abandoned, with_endings
from warehouse.write.load.documents import Documents
from warehouse.write.load.plan import FileToRead, is_read_alike
from warehouse.write.load.result import FileResult, Reject, shown
from warehouse.write.resolve.rereading import Counts, put_in_place, related

_SHOWN_REJECTS = 5
_SOURCE = pl.col("source_id")
_REFERENCE_TABLES = {"prices", "models", "accelerators", "rejects"}


class FilePass:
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
        self._to_read, self._sources, self._arrivals = files, draft.read("sources"), Arrivals(draft)
        # By source id.
        self._planned: dict[str, FileToRead] = {}
        self._results: dict[str, FileResult] = {}
        self._read: dict[str, KnownFile] = {}
        self._related: dict[str, list[dict[str, Any]]] = {}
        self._provisional: set[str] = set()
        self._abandoned: set[str] = set()
        self._rejected: Counter[str] = Counter()
        self._rejects: list[pl.DataFrame] = []
        self._on_progress, self._done, self._total = on_progress, 0, sum(file.size for file in files)
        # By path.
        self.errors: dict[str, SourceError] = {}
        self.is_spoilt = self.brought_results = self.has_read_again = False
        self.counts = Counts()

    def run(self) -> None:
        with closing(self._arrivals):
            for event in Pipeline(self._state.scopes, self._advance).read(self._opened()):
                self._take(event)
        failed = {source_id for source_id, file in self._planned.items() if file.path in self.errors}
        self.is_spoilt = not failed.isdisjoint(self._arrivals.by_source)
        self._read = {source_id: known for source_id, known in self._read.items() if source_id not in failed}
        if self._read and not self.is_spoilt:
            self._store()
            self._report()
        self._drop_unmeasured(failed)

    @property
    def files(self) -> list[FileResult]:
        return [self._results[source_id] for source_id in self._read]

    def first_rejects(self) -> list[Reject]:
        if not self._rejects:
            return []
        first = pl.concat(self._rejects).sort("source_id", "source_line").head(_SHOWN_REJECTS)
        return [(self._planned[row[0]].path, *row[1:4]) for row in first.iter_rows()]  # type: ignore[misc]

    def _opened(self) -> Iterator[tuple[str, Document]]:
        versions, taken = defaultdict(list), set(self._sources["source_id"])
        again = [file.path for file in self._to_read if file.known]
        for version in (
            self._sources.filter(pl.col("path").is_in(again)).sort("version").iter_rows(named=True)
        ):
            versions[version["path"]].append(version)
        for file in self._to_read:
            before = self._done
            with ExitStack() as stack:
                try:
                    document = stack.enter_context(self._documents.opened(file))
                    source_id, number = self._relate(
                        _source_id(file, taken), file, document, versions[file.path]
                    )
                except OSError as error:
                    self.errors[file.path] = SourceError(f"it cannot be read: {error.strerror}.")
                    continue
                self._planned[source_id], self._results[source_id] = file, FileResult(file.path)
                mark = signature(document.stat)
                yield source_id, document
                if file.path not in self.errors:
                    self._read[source_id] = KnownFile(
                        source_id=source_id,
                        version=number,
                        sha256=document.sha256,
                        size=document.size,
                        signature=mark,
                        options=file.options.as_json,
                        flags=file.flags.given,
                        reader_version=reader_version(),
                        written_at=document.stat.st_mtime,
                    )
            self._advance(before + file.size - self._done)

    def _relate(
        self, source_id: str, file: FileToRead, document: Document, versions: list[dict[str, Any]]
    ) -> tuple[str, int]:
        """The id and the number of the version that the file is read as."""
        if not (file.known and versions):
            return source_id, _version(file)
        is_replaced = self._replace or (file.is_example and versions[-1]["sha256"] != document.sha256)
        if is_replaced:
            self._state.scopes.pop(file.path, None)
        about = related(source_id, document, versions, is_read_alike(file, file.known), is_replaced)
        read_as = about[-1]["reading"] if about else source_id
        self._related[read_as] = about
        return read_as, _version(file) if read_as == source_id else versions[-1]["version"]

    def _advance(self, size: int) -> None:
        self._done += size
        self._on_progress(min(self._done, self._total), self._total)

    def _take(self, event: Event) -> None:
        if isinstance(event, Batch):
            source_ids = event.rows["source_id"].rle().struct.field("value").to_list()
            for source_id in source_ids if event.table == "trainer_logs" else ():
                self._results[source_id].is_part_of_a_run = True
            has_ended = event.table == "trainer_logs" and self._abandoned
            self._arrivals.add(
                event.table, with_endings(event.rows, self._abandoned) if has_ended else event.rows
            )
            is_only_facts = "shows_run" in event.rows.columns and not event.rows["shows_run"].any()
            self.brought_results |= event.table not in _REFERENCE_TABLES and not is_only_facts
            if event.table == "rejects":
                self._rejected += by_source(event.rows)
                self._rejects.append(event.rows.sort("source_line").head(_SHOWN_REJECTS))
        elif isinstance(event, Unfinished) and is_abandoned(event):
            self._abandoned.update(event.source_ids)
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

    def _store(self) -> None:
        draft, pieces = self._draft, self._arrivals.by_table()
        about = pl.DataFrame([row for source_id in self._read for row in self._related.get(source_id, ())])
        replaced = about.filter("is_replaced")["source_id"].to_list() if about.height else []
        is_read_again = _SOURCE.is_in(list(self._read))
        drop_rows(draft, "rejects", is_read_again | _SOURCE.is_in(replaced))
        for piece in pieces.get("rejects", ()):
            if isinstance(piece, pl.DataFrame):
                draft.add("rejects", piece.sort("source_id", "source_line"))
            else:
                draft.parts("rejects").append(piece)
        drop_rows(draft, "sources", is_read_again)
        first_read = self._sources.filter(is_read_again)["source_id", "ingested_at"]
        draft.add("sources", self._listed().update(first_read, on="source_id"))
        for table in KEYED:
            if table in pieces or (about.height and draft.parts(table)):
                put_in_place(Claims(draft, table, pieces.get(table, ())), about, self._state, self.counts)
        drop_rows(draft, "sources", _SOURCE.is_in(replaced))
        recount(draft)
        self.has_read_again = (
            bool(about.height) and about.select((pl.col("is_read_anew") | "is_replaced").any()).item()
        )
        for source_id in first_read["source_id"]:
            self._results[source_id].is_read_again = True

    def _listed(self) -> pl.DataFrame:
        moment = now()
        rows = [
            {
                "source_id": source_id,
                "path": self._planned[source_id].path,
                "version": known["version"],
                "sha256": known["sha256"],
                "size_bytes": known["size"],
                "format": self._results[source_id].format,
                "revision": self._planned[source_id].source.revision,
                "options": known["options"],
                "ingested_at": moment,
                "rows_read": self._arrivals.by_source[source_id],
                "is_example": self._planned[source_id].is_example,
                "reader_version": reader_version(),
                "written_at": known["written_at"],
            }
            for source_id, known in self._read.items()
        ]
        return conform(pl.DataFrame(rows, infer_schema_length=None), "sources")

    def _report(self) -> None:
        for source_id, known in self._read.items():
            result = self._results[source_id]
            result.rows_loaded, result.rows_rejected = (
                self.counts.loaded[source_id],
                self._rejected[source_id],
            )
            result.rows_duplicate = (
                self._arrivals.by_source[source_id] - result.rows_loaded - result.rows_rejected
            )
            if left := self.counts.left[source_id]:
                result.notes.append(
                    f"{left:,} of its earlier rows are no longer in the file, and stay. --replace would drop them."
                )
            if source_id in self._provisional:
                known["reader_version"] = ""
            if not result.is_part_of_a_run:
                del known["written_at"]
            self._state.files[result.path] = known
        self._state.removed = [path for path in self._state.removed if path not in self._state.files]
        self._note_other_readings()

    def _drop_unmeasured(self, failed: set[str]) -> None:
        """An earlier release took these very bytes for results."""
        paths = {
            source_id: self._planned[source_id].path
            for source_id in failed.intersection(self._sources["source_id"])
        }
        if wrong := {key for key, path in paths.items() if isinstance(self.errors[path], NotMeasuredError)}:
            keep_sources(self._draft, set(self._draft.read("sources", ["source_id"])["source_id"]) - wrong)
            for path in {paths[key] for key in wrong} - set(self._draft.read("sources", ["path"])["path"]):
                self._state.forget(path)
            self.has_read_again = True

    def _note_other_readings(self) -> None:
        """Other options make other rows of the same bytes, which are then no duplicates."""
        sources = self._draft.read("sources").filter(pl.col("rows_loaded") > 0).sort("ingested_at", "path")
        first = pl.col("path", "options").first().over("sha256").name.prefix("first_")
        others = sources.with_columns(first).filter(
            _SOURCE.is_in(list(self._read)) & (pl.col("options") != pl.col("first_options"))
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
