"""`nvidia-smi --query-gpu=... --format=csv`, with or without units, under its own header or a script's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from ingest.files.document import Document
from ingest.readers.in_logs import CUT_LINE, lines_of
from ingest.readers.training.console.clock import read_stamps, stamp_in
from ingest.readers.training.trainer import TEXT
from ingest.records import Batch, Note, Piece, Reader
from ingest.vocabulary.job_names import job_id_of

# Each of our fields, and the headers for it without case and punctuation. The first header that fits counts.
_HEADERS = {
    "stamp": "timestamp|time|datetime",
    "gpu_id": "(gpu)?(index|idx|uuid)|gpu(id)?|(pci|gpu)busid",
    "host": "host(name)?|node",
    "gpu_model": "(gpu)?name",
    "draw_watts": "power(draw)?(average|instant)?(w|watts)?",
    "used_memory_gib": "mem(ory)?used(mib|mb)?",
    "total_memory_gib": "mem(ory)?total(mib|mb)?",
    "busy_pct": "(utilizationgpu|gpuutil(ization)?)(percent|pct)?",
}
# The unit that nvidia-smi writes, and what makes it ours.
_UNITS = {
    "draw_watts": ("W", 1),
    "used_memory_gib": ("MiB", 1 / 1024),
    "total_memory_gib": ("MiB", 1 / 1024),
    "busy_pct": ("%", 1),
}
_OWN_HEADER = re.compile(r"power\.draw|memory\.used|utilization\.gpu", re.IGNORECASE)
_UNKNOWN = r"^(\[.*\]|N/A|)$"


@dataclass(frozen=True)
class _Header:
    line: int
    text: str
    separator: str
    width: int
    places: dict[str, int]


def _header(document: Document) -> _Header | None:
    for line, text in enumerate(document.head.split("\n", 10)[:10], 1):
        separator = max(",;\t", key=text.count)
        keys = [re.sub("[^a-z]", "", name.lower()) for name in text[:10_000].split(separator)]
        places = {
            ours: place
            for ours, pattern in _HEADERS.items()
            for place, key in reversed(list(enumerate(keys)))
            if re.fullmatch(pattern, key)
        }
        is_named = _OWN_HEADER.search(text) or {"stamp", "gpu_id"} <= places.keys()
        if is_named and places.keys() & _UNITS.keys() and not any("model" in key for key in keys):
            return _Header(line, text.replace("\xa0", " ").strip(), separator, len(keys), places)
    return None


def _samples(lines: pl.DataFrame, header: _Header, timezone: str | None) -> pl.DataFrame:
    """The lines as samples, each with the `reason` and the `column_name` that reject it, if any."""
    cells = TEXT.str.split(header.separator)
    rows = lines.select(
        "source_line",
        width=cells.list.len(),
        **{
            name: cells.list.get(header.places.get(name, 10**6), null_on_oob=True).str.strip_chars(' "\t')
            for name in _HEADERS
        },
    )
    rows = rows.hstack(read_stamps(rows.select(stamp_in(pl.col("stamp"))).to_series(), timezone))
    faults = pl.when(pl.col("width") != header.width).then(
        pl.struct(
            column_name=pl.lit(None, pl.String), reason=pl.lit(f"it does not have {header.width} fields.")
        )
    )
    wrong = {"stamp": (pl.col("logged_at").is_null(), "it is not a time like 2026/01/03 15:36:53.507.")}
    values = {}
    for name, (unit, factor) in _UNITS.items():
        digits = pl.col(name).str.extract(rf"^(\d{{1,9}}(?:[.,]\d+)?) ?(?:{unit})?$")
        values[name] = digits.str.replace(",", ".").cast(pl.Float64, strict=False) * factor
        wrong[name] = (
            digits.is_null() & ~pl.col(name).str.contains(_UNKNOWN),
            f"it is not a number of {unit}.",
        )
    names = header.text.split(header.separator)
    fault = pl.coalesce(
        faults,
        *(
            pl.when(is_wrong).then(
                pl.struct(column_name=pl.lit(names[header.places[name]].strip()), reason=pl.lit(reason))
            )
            for name, (is_wrong, reason) in wrong.items()
            if name in header.places
        ),
    )
    return rows.select(
        "source_line",
        "is_utc",
        fault.struct.unnest(),
        gpu_model=pl.when(~pl.col("gpu_model").str.contains(_UNKNOWN)).then("gpu_model"),
        sampled_at="logged_at",
        gpu_id=pl.when(pl.col("gpu_id").is_not_null()).then(
            pl.concat_str("host", "gpu_id", separator=":", ignore_nulls=True)
        ),
        **values,
    )


def _read(document: Document) -> Iterator[Piece]:
    header = _header(document)
    assert header is not None
    job_id = pl.lit(job_id_of(re.sub(r"\.csv\b", ".out", document.name)), pl.String)
    for lines, is_unended in lines_of(document):
        # A loop that calls nvidia-smi prints the header each time.
        is_sample = (pl.col("source_line") > header.line) & (TEXT.str.strip_chars() != header.text)
        lines = lines.filter(is_sample, TEXT.str.contains(r"\w"))
        if lines.height and is_unended and not re.search(r"[W%B\]]\s*$", lines["text"][0]):
            yield CUT_LINE
            continue
        rows = _samples(lines, header, document.options.timezone)
        yield Batch("rejects", rows.select("source_line", "column_name", "reason").drop_nulls("reason"))
        good = rows.filter(pl.col("reason").is_null()).drop("column_name", "reason")
        yield Batch("gpu_samples", good.with_columns(job_id=job_id))
        if document.options.timezone is None and good["is_utc"].any():
            yield Note(
                "Its times are in UTC. To tie them to a log whose times name no zone, give --timezone."
            )
    if "stamp" not in header.places:
        yield Note(
            "It has no timestamp, so its samples cannot be tied to a run. Add timestamp to --query-gpu."
        )


READER = Reader("nvidia-smi", lambda document: _header(document) is not None, _read)
