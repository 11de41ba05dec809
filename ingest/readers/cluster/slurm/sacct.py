"""`sacct` as text: parsable with any separator, or of fixed width. A file may hold several tables."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from ingest.files.document import Document
from ingest.readers.cluster.slurm import fields
from ingest.readers.cluster.slurm.fields import CUT
from ingest.readers.cluster.slurm.sacct_cells import split_cells
from ingest.readers.cluster.slurm.sacct_header import (
    SacctHeader,
    given_header,
    is_field,
    lacks_header,
    parse_header,
)
from ingest.readers.cluster.slurm.snapshots import snapshots
from ingest.readers.in_logs import has_line
from ingest.records import Batch, Note, Piece, Reader

_TEXT, _LINE = pl.col("text"), pl.col("source_line")
_STATE = rf"\b(?:{'|'.join(fields.STATES)})\b"
# Lines at the end of a block wait for the next, which may hold the rest of their row or their header's rule.
_OVERLAP = 200
# In a header, another field or the line's end follows JobID. In a job's own messages, its number does.
_NEXT_FIELD = rb"(?:Raw)?[^\w\n]*(?:[A-Z]|$)"


def _first_lines(document: Document) -> list[str]:
    return [line for line in document.head.split("\n", 50)[:50] if line.strip()] or [""]


def _has_no_header(document: Document) -> bool:
    lines = _first_lines(document)
    return lacks_header(lines[0], document.options.columns) and not any(map(parse_header, lines))


def _recognise(document: Document) -> bool:
    return (
        any(parse_header(line) for line in _first_lines(document) if "jobid" in line.lower())
        or _has_no_header(document)
        or has_line(document, b"JobID", _NEXT_FIELD, parse_header)
    )


def _tables(document: Document) -> Iterator[tuple[SacctHeader, pl.DataFrame]]:
    """The lines below each header. A header that only repeats the last one starts no new table."""
    header = (
        given_header(_first_lines(document), document.options.columns) if _has_no_header(document) else None
    )
    parsed: dict[str, SacctHeader | None] = {}
    for lines in _whole_rows(document):
        start = 0
        candidates = lines.with_row_index().filter(
            _TEXT.str.contains("(?i)jobid"), _TEXT.str.len_bytes() < 10_000
        )
        headers = []
        for index, _, text in candidates.iter_rows():
            if (found := parsed[text] if text in parsed else parse_header(text)) is None:
                continue
            parsed[text] = found
            headers.append(lines["source_line"][index])
            found = found.above(lines["text"][min(index + 1, lines.height - 1)])
            if found != header:
                if header:
                    yield header, lines[start:index].filter(~_LINE.is_in(headers))
                header, start = found, index
        if header:
            yield header, lines[start:].filter(~_LINE.is_in(headers))


def _whole_rows(document: Document) -> Iterator[pl.DataFrame]:
    """The lines in frames that end where a row does: before a job's id, or between lines with as many marks."""
    held = None
    for lines in document.lines():
        if held is not None and lines.height == 1:
            # A last line without a line end comes alone.
            lines = pl.concat([held, lines])
        elif held is not None:
            tail = held["text"].tail(_OVERLAP)
            marks = tail.str.count_matches(r"[|;\t]")
            starts = ((marks == marks.shift()) & (marks == marks.shift(-1))).arg_true()
            if starts.is_empty():
                starts = tail.str.contains(rf"^{fields.JOB_OR_STEP_ID}[|;\t]").arg_true()
            end = held.height - len(tail) + (starts[-1] if len(starts) else len(tail))
            yield held[:end]
            lines = pl.concat([held[end:], lines])
        held = lines
    if held is not None:
        yield held


def _is_step(header: SacctHeader) -> pl.Expr:
    ids = [pl.col(name).str.strip_chars() for name in ("jobid", "jobidraw") if name in header.names]
    has_step_id = pl.any_horizontal(job_id.str.contains(rf"^{fields.JOB_ID}\.[^.]*$") for job_id in ids)
    of_jobs = [pl.col(name).str.strip_chars() == "" for name in fields.OF_JOBS_ONLY if name in header.names]
    if not of_jobs:
        return has_step_id.fill_null(False)
    # A narrow column, or a spreadsheet that took 123.0 for a number, drops the step from the id.
    is_bare = pl.all_horizontal(of_jobs)
    lost_its_step = is_bare & ~is_bare.all() & (ids[0].str.ends_with(CUT) | ~ids[0].is_first_distinct())
    return (has_step_id | lost_its_step).fill_null(False)


def _rows(
    lines: pl.DataFrame, header: SacctHeader, counts: Counter[str], document: Document
) -> Iterator[Piece]:
    rows = split_cells(lines, header).filter(_TEXT.str.contains(r"\w"))
    job_id = pl.col(header.names[header.id_index]).str.strip_chars()
    # The id in a line that could not be split. Nothing else of such a line may be kept: it may hold a key.
    if header.spans or header.separator == " ":
        loose_id = _TEXT.str.extract_all(r"\S+").list.get(header.id_index, null_on_oob=True)
    else:
        loose_id = _TEXT.str.split(header.separator).list.get(header.id_index, null_on_oob=True)
    loose_id = loose_id.str.strip_chars(' "').str.extract(f"^({fields.JOB_OR_STEP_ID})$")
    has_id = job_id.str.contains(f"^{fields.JOB_OR_STEP_ID}$").fill_null(False)
    has_state = _TEXT.str.contains(_STATE)
    is_split = pl.col("is_split")
    kind = (
        pl.when(pl.when(is_split).then(_is_step(header)).otherwise(loose_id.str.contains(r"\.[^.\]]*$")))
        .then(pl.lit("step"))
        .when(is_split & (has_id | has_state))
        .then(pl.lit("job"))
        .when(~is_split & (loose_id.is_not_null() | has_state))
        .then(pl.lit("broken"))
        .otherwise(pl.lit("other"))
    )
    rows = rows.with_columns(kind=kind)
    counts.update(dict(rows["kind"].value_counts().iter_rows()))
    reason = (
        "the line does not fit the header's columns. If a text holds the separator, use sacct --delimiter."
    )
    yield Batch(
        "rejects",
        rows.filter(kind="broken").select(
            "source_line", reason=pl.lit(reason), raw_text=pl.format("JobID={}", loose_id)
        ),
    )
    jobs = rows.filter(kind="job").drop("text", "is_split", "kind")
    if header.names[-1] == "alloctres" and jobs["alloctres"].str.contains("node=").any():
        # `node` is the list's last item, so a last row without it is where the file was cut.
        listed = pl.col("alloctres")
        is_cut = (lines["source_line"][-1] == _LINE) & ~listed.str.contains(f"node=|{CUT}|^ *$")
        jobs = jobs.with_columns(pl.when(is_cut).then(listed + CUT).otherwise(listed))
    stored = [
        name for name in jobs.columns[1:] if name not in ("state", "user", "qos", "timelimit", "nodelist")
    ]
    if cut := [name for name in stored if jobs[name].str.ends_with(CUT).any()]:
        yield Note(
            f"Values of {', '.join(cut)} are truncated (+), so they are stored as unknown. Use sacct --parsable2."
        )
    yield from snapshots(jobs, document.options)


def _advice(header: SacctHeader) -> Iterator[Note]:
    if {"alloctres", "reqtres", "allocgres"}.isdisjoint(header.names):
        yield Note("It does not say how many GPUs the jobs had. Add AllocTRES to sacct's --format.")
    if {"submit", "start"}.isdisjoint(header.names):
        yield Note("Without Submit or Start, only state and runtime tell a requeued job's attempts apart.")


def _read(document: Document) -> Iterator[Piece]:
    counts: Counter[str] = Counter()
    for header, lines in _tables(document):
        yield from _rows(lines, header, counts, document)
        if counts["job"]:
            yield from _advice(header)
        if document.options.columns and (
            unknown := [name for name in header.names if name and not is_field(name)]
        ):
            yield Note(f"sacct has no field {', '.join(unknown)}; it was skipped.")
    if counts["step"]:
        steps = f"{counts['step']:,} job step{'s were' if counts['step'] > 1 else ' was'} skipped"
        yield Note(f"{steps}: a step uses its job's GPUs, and only the job's own row counts.")
    if counts["other"]:
        yield Note(f"Lines of other text below sacct's header were skipped: {counts['other']:,}.")
    if not counts["job"] and not counts["broken"]:
        yield Note("It lists no jobs.")


READER = Reader("sacct", _recognise, _read, shares=True)
