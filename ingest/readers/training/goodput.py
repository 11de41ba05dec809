"""Records of Google's ml-goodput-measurement: one JSON object a line, or an export of Cloud Logging."""

import json
import re
from collections.abc import Iterator

import polars as pl

from ingest.files.document import Document
from ingest.readers.in_logs import CUT_LINE, lines_of
from ingest.readers.training.statements.given import slice_facts
from ingest.readers.training.trainer import NUMBER, TEXT
from ingest.records import Batch, Note, Piece, Reader

_PHASES = "job|step|tpu_init|training_prep|data_loading|custom_badput_event|elastic_wait|elastic_reinit"
_TIME = rf'"(?:(?P<kind>{_PHASES})_(?P<edge>start|end)_time|elastic_slice_counts_timestamp)"\s*:\s*'
# Orbax writes its checkpoints to the same log, each as a start and a duration.
_CHECKPOINT = '"checkpoint_manager_(?:blocking_)?'
# A comment, or the fence of a pasted block.
_ASIDE = "(?:#|//|```).*"
_KIND, _CLOCK = pl.col("record_kind"), pl.col("clock_seconds")


def _recognise(document: Document) -> bool:
    head = document.head
    return bool(
        re.match(rf"(?:{_ASIDE}\n)*\s*[\[{{]", head) and '"job_name"' in head and re.search(_TIME, head)
    )


def _lines(document: Document) -> Iterator[tuple[pl.DataFrame, bool]]:
    if not document.head.lstrip().startswith("["):
        yield from lines_of(document)
    else:
        texts = pl.Series(
            "text", [json.dumps(entry, ensure_ascii=False) for entry in document.json], pl.String
        )
        yield texts.to_frame().with_row_index("source_line", 1).cast({"source_line": pl.Int64}), False


def _number(before: str, after: str = "") -> pl.Expr:
    return TEXT.str.extract(f"{before}({NUMBER}){after}").cast(pl.Float64, strict=False)


def _count(key: str) -> pl.Expr:
    value = _number(rf'"{key}"\s*:\s*"?')
    return pl.when(value.is_between(0, 2**31)).then(value).cast(pl.Int64)


def _records(lines: pl.DataFrame) -> pl.DataFrame:
    found = TEXT.str.extract_groups(_TIME).struct
    is_checkpoint = TEXT.str.contains(rf'{_CHECKPOINT}start_time"\s*:\s*\d')
    return (
        lines.lazy()
        .filter(~TEXT.str.contains(rf"^(?:{_ASIDE}|\s*)$"))
        .select(
            "source_line",
            is_json=TEXT.str.json_path_match("$").is_not_null() & TEXT.str.contains(r"^\s*\{"),
            run_name=pl.coalesce(
                TEXT.str.json_path_match("$.job_name"), TEXT.str.json_path_match("$.jsonPayload.job_name")
            )
            .str.strip_chars()
            .str.head(200),
            record_kind=pl.when(is_checkpoint)
            .then(pl.lit("checkpoint"))
            .when(TEXT.str.contains(_TIME))
            .then(found.field("kind").fill_null("slices")),
            is_end=(found.field("edge") == "end").fill_null(False),
            clock_seconds=pl.when(is_checkpoint)
            .then(_number(rf'{_CHECKPOINT}start_time"\s*:\s*'))
            .otherwise(_number(re.sub(r"\?P<\w+>", "?:", _TIME) + '"?', r'"?\s*[,}]')),
            duration=pl.when(is_checkpoint).then(_number(rf'{_CHECKPOINT}duration_secs"\s*:\s*')),
            step_count=_count("step_count"),
            live_slices=_count("active_slices"),
            planned_slices=_count("total_slices"),
            is_scale_up=TEXT.str.contains(r'"elastic_wait_event_type"\s*:\s*"[^"]*(?i:scale_up)'),
        )
        .with_columns(record_kind=pl.when("is_scale_up").then(pl.lit("scale_up_wait")).otherwise(_KIND))
        .collect()
    )


def _fault() -> pl.Expr:
    return (
        pl.when(~pl.col("is_json"))
        .then(pl.lit("the line is not a whole JSON object."))
        .when(_KIND.is_null())
        .then(None)
        .when(~_CLOCK.is_between(0, 1e10).fill_null(False))
        .then(pl.lit("its time is not in seconds since 1970."))
        .when((_KIND == "step") & pl.col("step_count").is_null())
        .then(pl.lit('the step has no "step_count".'))
        .when(pl.col("run_name").is_null())
        .then(pl.lit('the record has no "job_name".'))
    )


def _read(document: Document) -> Iterator[Piece]:
    frames = []
    for lines, is_unended in _lines(document):
        frames.append(_records(lines))
        if is_unended and not frames[-1]["is_json"].all():
            frames[-1] = frames[-1].clear()
            yield CUT_LINE
    records, name = pl.concat(frames), pl.col("run_name")
    nearest = name.forward_fill().backward_fill()
    records = records.with_columns(run_name=pl.when(_KIND == "checkpoint").then(nearest).otherwise(name))
    records = records.with_columns(reason=_fault())
    # The line itself is not kept: an export of Cloud Logging holds more than the record.
    yield Batch("rejects", records.select("source_line", "reason").drop_nulls())
    records = records.filter(pl.col("reason").is_null())
    if others := records["record_kind"].null_count():
        yield Note(f"Entries that are not goodput records were skipped: {others:,}.")
    ends = records.filter(pl.col("duration").is_between(0, 1e9)).with_columns(
        _CLOCK + pl.col("duration"), is_end=True
    )
    rows = pl.concat([records.filter(_KIND.is_not_null()), ends])
    tpu = {name: pl.lit(value) for name, value in slice_facts(document.options).items() if value}
    yield Batch(
        "goodput_records", rows.drop("is_json", "duration", "is_scale_up", "reason").with_columns(**tpu)
    )


READER = Reader("goodput records", _recognise, _read)
