"""A trainer's console output, among whatever else a job printed. Small logs are parsed together."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import polars as pl

from ingest.files.document import HEAD_BYTES, Document
from ingest.options import Options
from ingest.readers.in_logs import COLOUR, CUT_LINE, OPENING_STAMP, plain_blocks
from ingest.readers.not_results import PROSE_NAME
from ingest.readers.training.console.bar_steps import bar_statements, needs_bar
from ingest.readers.training.console.clock import Calendar, read_stamps
from ingest.readers.training.console.lines import LineParser, candidates, is_whole
from ingest.readers.training.console.progress_bar import plain_bars
from ingest.readers.training.console.shapes import shapes_of
from ingest.readers.training.console.splitter import Span, Splitter, stretches
from ingest.readers.training.known import trainers
from ingest.readers.training.statements.given import readings
from ingest.readers.training.statements.logged_run import LoggedRun
from ingest.readers.training.statements.recorder import Recorder
from ingest.readers.training.statements.statement import record
from ingest.readers.training.trainer import Trainer
from ingest.records import Batch, Item, Note, Piece, Reader
from ingest.vocabulary.job_names import job_id_of

_NOT_JSON = re.compile(r"^ *(?!true|false|null|NaN)(?:[A-Za-z*]|\[[A-Za-z]|\[?\d+[-:]|\{')", re.MULTILINE)
# W&B keeps a copy of the console.
_TRACKED = re.compile(r"run-\d{8}_\d{6}-([\w-]{1,64})/files/output\.log$")
_NO_STEP = "It holds no training step yet. Ingest it again when it has grown."
_LONGEST = 4000
_TRIES_PER_BLOCK = 200
# The lines that some trainer knows, and what is wrong with others.
_Parsed = tuple[pl.DataFrame, list[Batch | Note]]


@dataclass
class _Log:
    path: str
    head: str
    blocks: Callable[[], Iterable[bytes]]
    source_id: str | None = None

    def has_moved(self, line: int) -> bool:
        return any(step["step"] and step["source_line"] > line for _, step in plain_bars(self.blocks()))

    def context(self, line: int) -> str:
        return "\n".join([str(job_id_of(self.path)), *self.head.split("\n", line)[: line - 1]])


@cache
def _evidence() -> list[tuple[bytes, re.Pattern[str], Trainer]]:
    return [
        (literal.encode(), re.compile(trainer.evidence), trainer)
        for trainer in trainers().values()
        for literal in trainer.evidence_literals
    ]


def _shown_in(block: bytes) -> Iterator[Trainer]:
    for literal, pattern, trainer in _evidence():
        at = 0
        for _ in range(_TRIES_PER_BLOCK):
            if (at := block.find(literal, at)) < 0:
                break
            before = re.split(rb"[\r\n]", block[max(at - _LONGEST, 0) : at])[-1]
            after = re.split(rb"[\r\n]", block[at : at + _LONGEST], maxsplit=1)[0]
            if pattern.search(
                re.sub(f"{COLOUR}|^{OPENING_STAMP}", "", (before + after).decode(errors="replace"))
            ):
                yield trainer
                break
            at += len(after)


def shown_trainers(document: Document) -> Iterator[Trainer]:
    """The trainers whose evidence the file shows, as they are found. One may come several times."""
    if PROSE_NAME.search(document.name.lower()) or not (head := document.head):
        return
    # A table in JSON may quote an error.
    if re.match(r'\s*(\[\s*)?\{\s*"', head) and not _NOT_JSON.search(head):
        keys = (literal for literal, *_ in _evidence() if literal.startswith(b'"'))
        if not any(literal.decode() in head for literal in keys):
            return
    # Most logs show their trainer at once.
    opening = [head.encode(errors="replace")] if document.size > HEAD_BYTES else []
    for block in chain(opening, plain_blocks(document)):
        yield from _shown_in(block)


class _Logs:
    """The reading of some logs, whose lines come in frames. A file's number is its place in the list."""

    def __init__(self, logs: list[_Log], options: Options) -> None:
        self._logs, self._timezone = logs, options.timezone
        self.recorder, self._parser = Recorder(), LineParser()
        self._splitters = [Splitter(trainers(), self.recorder, log.source_id, log.context) for log in logs]
        self._calendars: dict[int, Calendar] = defaultdict(Calendar)

    def parsed(self, lines: pl.DataFrame) -> _Parsed:
        """Of lines with `file`, `source_line`, `text`, and `is_cut` for a last line without a line end."""
        lines = candidates(lines)
        faults: list[Batch | Note] = []
        if (cut := lines["is_cut"].arg_true()).len():
            broken = cut.filter(~is_whole(lines["text"].gather(cut)))
            faults += [self._note(CUT_LINE.text, file) for file in lines["file"].gather(broken).unique()]
            lines = lines.filter(~pl.int_range(pl.len()).is_in(broken.implode()))
        parsed = self._parser.parsed(lines)
        is_bad = parsed["is_step"] & ~parsed["progress"].is_between(0, 2**53).fill_null(False)
        if is_bad.any():
            faults.append(self._unreadable(parsed.filter(is_bad)))
            parsed = parsed.filter(~is_bad)
        return parsed, faults

    def take(self, lines: _Parsed, is_last: bool) -> Iterator[Batch | Note]:
        parsed, faults = lines
        yield from faults
        parsed = self._with_times(parsed)
        taken = []
        for stretch in stretches(parsed):
            taken += self._splitters[stretch.file].take(stretch, parsed)
        # Only a log that is read alone can go on.
        open_run = -1 if is_last else self._splitters[0].place
        yield from self.recorder.records(_steps(parsed, taken), open_run)

    def _with_times(self, lines: pl.DataFrame) -> pl.DataFrame:
        times = read_stamps(lines["stamp"], self._timezone)
        if times["logged_at"].null_count() > times["clock_seconds"].null_count():
            files = times.with_columns(lines["file"]).partition_by("file", as_dict=True)
            times = times.with_columns(
                pl.concat(self._calendars[int(str(file))].unwrapped(part) for (file,), part in files.items())
            )
        return lines.hstack(times)

    def _note(self, text: str, file: int) -> Note:
        source_id = self._logs[file].source_id
        return Note(text, source_ids=(source_id,) if source_id else ())

    def _unreadable(self, lines: pl.DataFrame) -> Batch:
        # The line itself is not kept: other output, with a key in it, may have run into it.
        reason = pl.lit("the step's number cannot be read. Other output may have run into the line.")
        rows = lines.select("source_line", reason=reason)
        if self._logs[0].source_id:
            ids = pl.Series("source_id", [log.source_id for log in self._logs])
            rows = rows.with_columns(ids.gather(lines["file"]))
        return Batch("rejects", rows)

    def finish(self) -> Iterator[Batch | Note]:
        for log, splitter in zip(self._logs, self._splitters, strict=True):
            splitter.finish(log.has_moved)
        yield from self.recorder.records()
        bars = []
        for file, (log, splitter) in enumerate(zip(self._logs, self._splitters, strict=True)):
            if not any(run.n_records for run in splitter.runs):
                yield self._note(_NO_STEP, file)
            if any(map(needs_bar, splitter.runs)):
                bars += [(log.source_id, bar) for bar in bar_statements(splitter.runs, log.blocks())]
            tracked = _TRACKED.search(log.path)
            for run in splitter.runs:
                run.seen |= {
                    "file_job_id": job_id_of(log.path),
                    "tracker_id": tracked[1] if tracked else None,
                }
        if bars:
            yield from record(self.recorder, bars)


def _steps(lines: pl.DataFrame, taken: list[Span]) -> pl.DataFrame:
    """The lines that were taken as steps, numbered."""
    names = ("index", "length", "run", "record_number", "attempt", "step_place")
    spans = pl.DataFrame(
        taken, dict.fromkeys(names, pl.Int64) | {"evaluated_seconds": pl.Float64}, orient="row"
    )
    places = (
        spans.with_columns(offset=pl.int_ranges("length"))
        .explode("offset")
        .select(
            "run",
            "attempt",
            "evaluated_seconds",
            pl.col("index", "record_number", "step_place") + pl.col("offset"),
        )
    )
    return lines.drop("text")[places["index"]].hstack(places)


def _parse_small(items: list[tuple[str, tuple[str, bytes]]], options: Options) -> Iterator[Batch | Note]:
    logs = [
        _Log(path, text[:HEAD_BYTES].decode(errors="replace"), partial(list, (text,)), source_id)
        for source_id, (path, text) in items
    ]
    texts = [text for _, (_, text) in items]
    is_cut = pl.Series([not text.endswith(b"\n") for text in texts])
    counts = pl.Series([text.count(b"\n") for text in texts]) + is_cut
    places = pl.DataFrame({"count": counts, "is_cut": is_cut}).select(
        pl.all(), file=pl.int_range(pl.len()), source_line=pl.int_ranges(1, pl.col("count") + 1)
    )
    lines = pl.read_lines(
        b"".join(text if text.endswith(b"\n") else text + b"\n" for text in texts), name="text"
    )
    places = places.explode("source_line").select(
        "file", "source_line", is_cut=pl.col("is_cut") & (pl.col("source_line") == pl.col("count"))
    )
    reading = _Logs(logs, options)
    yield from reading.take(reading.parsed(lines.hstack(places)), is_last=True)
    yield from reading.finish()
    yield from readings(reading.recorder.runs, {str(log.source_id): log.path for log in logs}, options)


def _parse_large(items: list[tuple[str, tuple[str, list[LoggedRun]]]], options: Options) -> Iterator[Batch]:
    for source_id, (path, runs) in items:
        for run in runs:
            run.source_id = source_id
        yield from readings(runs, {source_id: path}, options)


def _frames(document: Document) -> Iterator[pl.DataFrame]:
    first = 1
    for block in plain_blocks(document):
        lines = pl.read_lines(block, name="text", row_index_name="source_line", row_index_offset=first)
        first += lines.height
        # The lines of a progress bar are drawn over each other, and have too many shapes.
        shapes = [] if b"%|" in block[-HEAD_BYTES:] else [shapes_of(block)]
        yield (
            lines.cast({"source_line": pl.Int64})
            .rechunk()
            .with_columns(*shapes, file=pl.lit(0, pl.Int64), is_cut=not block.endswith(b"\n"))
        )


def _read(document: Document) -> Iterator[Piece]:
    if document.size <= 1 << 20 and not document.is_packed:
        yield Item((document.path, b"".join(plain_blocks(document))), _parse_small)
        return
    reading = _Logs([_Log(document.path, document.head, partial(plain_blocks, document))], document.options)
    frames = map(reading.parsed, _frames(document))
    with ThreadPoolExecutor(1) as pool:
        # One block is parsed while the one before is recorded.
        following = pool.submit(next, frames, None)
        while parsed := following.result():
            following = pool.submit(next, frames, None)
            yield from reading.take(parsed, is_last=False)
    yield from reading.finish()
    yield Item((document.path, reading.recorder.runs), _parse_large)


READER = Reader("trainer log", lambda document: any(shown_trainers(document)), _read, shares=True)
