"""Read files into finished batches. Small files of one layout are normalised together."""

import csv
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import polars as pl

from ingest.errors import SourceError, UnrecognisedError, UsageError
from ingest.files import limits
from ingest.files.document import BLOCK_BYTES, BLOCK_LINES, Document
from ingest.normalise.layout.blocks import LargeTable, split_blocks
from ingest.normalise.layout.data_rows import SecondTableError
from ingest.normalise.rows.keys import keyed
from ingest.normalise.rows.notes import variant_notes
from ingest.normalise.rows.private import without_lines, without_private
from ingest.normalise.rows.set_values import fill
from ingest.normalise.rows.values import numeric_columns
from ingest.normalise.sheets import normalise, plan_of
from ingest.options import Options
from ingest.readers import readers_for, takes_any_table
from ingest.readers.not_results import names_a_result
from ingest.records import LINE, SOURCE, Batch, Block, Item, Note, Piece, Reader, Sheet
from ingest.schema import TABLES
from ingest.vocabulary.redaction import redacted

_SMALL_BYTES = 1 << 20
_WORKERS = 3


@dataclass(frozen=True)
class Recognised:
    source_id: str
    format: str


@dataclass(frozen=True)
class Failed:
    """A file that cannot be read. Batches of it that came before must be taken back."""

    source_id: str
    error: SourceError


Event = Batch | Note | Recognised | Failed


@dataclass
class _Group:
    """Pieces of small files with the same layout and options."""

    options: Options
    pieces: list[tuple[str, Block | Sheet | Batch | Item]] = field(default_factory=list)
    # For a block of a large file, which is alone in its group.
    table: LargeTable | None = None
    # Whether its files were only found in a folder.
    is_found: bool = False


class Pipeline:
    def __init__(
        self, scopes: dict[str, str], on_progress: Callable[[int], None] = lambda size: None
    ) -> None:
        self._scopes = scopes
        self._on_progress = on_progress
        self._paths: dict[str, str] = {}
        self._groups: dict[object, _Group] = {}
        # Sources that were not named, and are not clearly results: one that cannot be read is only skipped.
        self._unclear: set[str] = set()
        # Pages that were not named. A README's table has rows of all kinds, and one that is no run is no fault.
        self._pages: list[str] = []
        # In blocks.
        self._waiting = 0.0

    def read(self, documents: Iterable[tuple[str, Document]]) -> Iterator[Event]:
        """The events of the documents, each given with its source's id."""
        # The limit is the whole process's, so it is put back.
        limit = csv.field_size_limit(limits.WHOLE_FILE_BYTES)
        try:
            for event in self._read_all(documents):
                yield self._as_told(event)
        finally:
            csv.field_size_limit(limit)

    def _as_told(self, event: Event) -> Event:
        if isinstance(event, Note):
            return replace(event, text=redacted(event.text))
        if (
            isinstance(event, Failed)
            and event.source_id in self._unclear
            and type(event.error) is SourceError
        ):
            return replace(event, error=UnrecognisedError(str(event.error)))
        return event

    def _read_all(self, documents: Iterable[tuple[str, Document]]) -> Iterator[Event]:
        for source_id, document in documents:
            self._paths[source_id] = document.path
            try:
                yield from self._read(source_id, document)
            except (UsageError, MemoryError):
                raise
            except _UNREADABLE as error:
                yield Failed(source_id, _as_source_error(error))
            if self._waiting > 1:
                yield from self._flush()
        yield from self._flush()

    def _read(self, source_id: str, document: Document) -> Iterator[Event]:
        is_found = not document.source.named
        readers: list[Reader] = []
        try:
            readers = readers_for(document)
        finally:
            # The search is slow, and needless for a file of a known format.
            is_known = readers and not takes_any_table(readers[0])
            if is_found and not is_known and document.is_text and not names_a_result(document):
                self._unclear.add(source_id)
        if is_found and readers[0].name == "markdown":
            self._pages.append(source_id)
        document.start_checksum()
        document.require_intact()
        yield Recognised(source_id, "+".join(reader.name for reader in readers))
        pieces = _lines_hidden(
            piece
            for reader in readers
            for piece in reader.read(document)
            if not isinstance(piece, Batch) or piece.rows.height
        )
        waits = document.is_small and document.size <= _SMALL_BYTES and not document.is_packed
        if waits:
            # All or nothing: a file that fails halfway adds no piece to a group.
            for piece in list(pieces):
                if isinstance(piece, Note):
                    yield replace(piece, source_ids=(source_id,))
                else:
                    key = (document.options.as_json, is_found, _layout(piece))
                    group = self._groups.setdefault(key, _Group(document.options, is_found=is_found))
                    group.pieces.append((source_id, piece))
            self._waiting += document.size * max(1 / BLOCK_BYTES, 1 / (BLOCK_LINES * document.line_bytes))
        else:
            yield from self._flush()
            yield from self._stream(source_id, document.options, pieces, is_found)
        document.verify()

    def _stream(
        self, source_id: str, options: Options, pieces: Iterable[Piece], is_found: bool
    ) -> Iterator[Event]:
        """Normalise a few pieces at a time, in order: Polars works on some while Python works on another."""
        running: deque[Future[list[Event]]] = deque()
        table, settles_scope = None, True
        with ThreadPoolExecutor(_WORKERS) as pool:
            for piece in pieces:
                if isinstance(piece, Note):
                    yield replace(piece, source_ids=(source_id,))
                    continue
                if isinstance(piece, Block) and table is None:
                    plan = plan_of(piece, options)
                    numeric = [header for _, header, _ in numeric_columns(plan).values()]
                    table = LargeTable(source_id, piece, numeric, options)
                    settles_scope &= TABLES[plan.table].apart_by_source
                group = _Group(options, [(source_id, piece)], table, is_found)
                running.append(pool.submit(list, self._normalise(group)))
                # The first piece goes alone if it may settle the file's scope.
                if len(running) >= _WORKERS or settles_scope:
                    yield from running.popleft().result()
                settles_scope = False
                self._on_progress(len(piece.data) if isinstance(piece, Block) else 0)
            for last in running:
                yield from last.result()

    def _flush(self) -> Iterator[Event]:
        groups, self._groups, self._waiting = self._groups, {}, 0
        for group in groups.values():
            yield from self._together(group)

    def _together(self, group: _Group) -> Iterator[Event]:
        try:
            yield from list(self._normalise(group))
        except (UsageError, MemoryError):
            raise
        except _UNREADABLE as error:
            sources = list(dict.fromkeys(source_id for source_id, _ in group.pieces))
            # Any other SourceError here is about the headers, which the whole group shares.
            is_shared = isinstance(error, SourceError) and not isinstance(error, SecondTableError)
            if len(sources) == 1 or is_shared:
                yield from (Failed(source_id, _as_source_error(error)) for source_id in sources)
                return
            for half in (set(sources[: len(sources) // 2]), set(sources[len(sources) // 2 :])):
                yield from self._together(
                    replace(group, pieces=[pair for pair in group.pieces if pair[0] in half])
                )

    def _normalise(self, group: _Group) -> Iterator[Event]:
        paths = {source_id: self._paths[source_id] for source_id, _ in group.pieces}
        for result in _results(group, paths):
            if isinstance(result, Note):
                yield result if result.source_ids else replace(result, source_ids=tuple(paths))
            elif result.rows.height:
                rows, headers = result.rows, _headers(group.pieces[0][1])
                rows = without_private(without_lines(rows, headers) if result.table == "rejects" else rows)
                if result.table == "rejects" and self._pages:
                    is_of_page = rows["source_id"].is_in(self._pages)
                    for source_id, line, why in (
                        rows["source_id", "source_line", "reason"].filter(is_of_page).rows()
                    ):
                        yield Note(f"Skipped line {line}: {why}", source_ids=(source_id,))
                    if not (rows := rows.filter(~is_of_page)).height:
                        continue
                yield from variant_notes(rows)
                yield Batch(result.table, keyed(rows, result.table, paths, self._scopes))


def _headers(piece: Piece) -> Sequence[str]:
    if isinstance(piece, Block):
        return piece.header
    return piece.cells.columns if isinstance(piece, Sheet) else ()


def _lines_hidden(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """A reader's own rejects may come before their table or after it, so they wait for all of the file's headers."""
    headers: set[str] = set()
    rejected = []
    for piece in pieces:
        headers.update(_headers(piece))
        if isinstance(piece, Batch) and piece.table == "rejects":
            rejected.append(piece.rows)
        else:
            yield piece
    yield from (Batch("rejects", without_lines(rows, headers)) for rows in rejected)


def _results(group: _Group, paths: dict[str, str]) -> Iterator[Batch | Note]:
    blocks = [(source_id, piece) for source_id, piece in group.pieces if isinstance(piece, Block)]
    sheets = [(source_id, piece) for source_id, piece in group.pieces if isinstance(piece, Sheet)]
    batches = [(source_id, piece) for source_id, piece in group.pieces if isinstance(piece, Batch)]
    if isinstance(item := group.pieces[0][1], Item):
        values = [(source_id, piece.value) for source_id, piece in group.pieces if isinstance(piece, Item)]
        yield from item.parse(values, group.options)
    elif blocks:
        sheet, bad_lines = group.table.split(blocks[0][1]) if group.table else split_blocks(blocks)
        yield from normalise(replace(sheet, is_found=group.is_found), group.options, paths)
        yield Batch("rejects", bad_lines)
    elif sheets:
        cells = _stacked([(source_id, piece.cells) for source_id, piece in sheets], SOURCE)
        yield from normalise(
            replace(sheets[0][1], cells=cells.cast({LINE: pl.Int64}), is_found=group.is_found),
            group.options,
            paths,
        )
    else:
        first = batches[0][1]
        rows = _stacked([(source_id, piece.rows) for source_id, piece in batches], "source_id")
        for result in first.parse(rows, group.options) if first.parse else [Batch(first.table, rows)]:
            if isinstance(result, Batch) and result.table != "rejects":
                result = Batch(result.table, fill(result.rows, result.table, group.options))
            yield result


def _stacked(frames: list[tuple[str, pl.DataFrame]], name: str) -> pl.DataFrame:
    sources = pl.concat([pl.repeat(source_id, frame.height, eager=True) for source_id, frame in frames])
    return pl.concat([frame for _, frame in frames], rechunk=True).with_columns(sources.alias(name).rechunk())


def _layout(piece: Block | Sheet | Batch | Item) -> object:
    if isinstance(piece, Block):
        return piece.header, piece.separator
    if isinstance(piece, Item):
        return piece.parse
    if isinstance(piece, Batch):
        return piece.table, piece.parse, tuple(piece.rows.schema.items())
    manner = (
        piece.table,
        piece.decimal,
        piece.comma_is_likely,
        piece.lenient,
        *piece.defaults.items(),
        *piece.map.items(),
    )
    return manner, tuple(piece.cells.schema.items())


# Whatever goes wrong with one file must not cost the others. Polars' panic is no `Exception`.
_UNREADABLE = (Exception, pl.exceptions.PanicException)


class _ReaderError(SourceError):
    """Ours, so it is never passed over."""


def _as_source_error(error: BaseException) -> SourceError:
    if isinstance(error, SourceError):
        error.args = (redacted(str(error)),)
        return error
    if isinstance(error, OSError):
        return SourceError(f"it cannot be read: {error.strerror or error}.")
    if os.environ.get("TUNEHOUSE_DEBUG"):
        raise error
    cause = redacted(str(error)).strip().partition("\n")[0][:200]
    return _ReaderError(
        f"it could not be read ({type(error).__name__}: {cause}). This is a fault in Tunehouse: "
        "please report it, with the output of the same command under TUNEHOUSE_DEBUG=1."
    )
