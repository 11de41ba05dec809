"""Exports of an XL-ML dashboard's job, metric and metadata tables, alone or joined.

Each row is stored with the column of `runs` that it fills. `queries/derived/xlml/xlml_runs.sql` puts them together.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import polars as pl

from ingest.errors import SourceError
from ingest.files.document import Document
from ingest.normalise.cells.maps import setting_value
from ingest.normalise.cells.parsing import by_value, clean_text
from ingest.normalise.cells.switches import switch
from ingest.readers.tables.text_cells import first_names, text_cells
from ingest.records import LINE, RAW, Batch, Note, Piece, Reader, Sheet
from ingest.schema.runs import CONFIGURATION
from ingest.vocabulary.headers import by_header_key, header_factor, header_key, is_extra, map_key, meaning
from ingest.vocabulary.names import canonical
from ingest.vocabulary.precision import quantized_dtype
from ingest.vocabulary.tpu import parse_slice

_HEADERS = {
    "xlml_jobs": ("job_name", "job_status", "timestamp", "owner"),
    "xlml_metrics": ("metric_key", "metric_value"),
    "xlml_metadata": ("metadata_key", "metadata_value"),
}
_IDS = ("job_uuid", "uuid")
_ALL_HEADERS = [*_IDS, *(name for names in _HEADERS.values() for name in names)]
# The columns that the derived table fills.
_MEASURES = (
    "tokens_per_second",
    "tokens_per_second_per_gpu",
    "samples_per_second",
    "step_seconds",
    "runtime_seconds",
    "tflops_per_gpu",
    "reported_mfu_pct",
)
_TYPES = {column.name: column.type for column in CONFIGURATION} | {"num_slices": "int"}
# MaxText's names, as `map_key` spells them.
_THEIR_KEYS = {
    "perf_per_step_time_seconds": "step_seconds",
    "perf_per_per_device_tokens_per_sec": "tokens_per_second_per_gpu",
    "perf_per_per_device_tflops_per_sec": "tflops_per_gpu",
    "global_batch_size_to_train_on": "global_batch_size",
    "num_slices": "num_slices",
    # These are amounts for each step, and no rates.
    "perf_per_per_device_tflops": "extra",
    "perf_per_per_device_tokens": "extra",
}
# These change from one night's run to the next, or follow from the number of chips.
_NO_SETTING = re.compile(
    r"(^|_)(dir|directory|path|file|run_name|project|airflow|topology|commit_hash|num_devices|to_load|to_eval_on)(_|$)"
)
# xpk's name for a machine of eight H100 is h100-80gb-8, and its slices are machines.
_MACHINE = r"(?P<gpu>(?:[ahb]|gb)\d00)(?:-mega)?(?P<memory>-\d+gb)?-(?P<count>[1248]|16)"
_SLICE_IN_NAME = re.compile(
    r"[-_.]?(?:\d+x)?(?:(?:v\d[a-z]*|tpu7x)-\d+(?:x\d+)?|(?:[ahb]|gb)\d00(?:-mega)?(?:-\d+gb)?-\d+)(?![^-_.])"
)


def _tables(names: list[str]) -> list[str]:
    has_id = any(name in names for name in _IDS)
    return [table for table, headers in _HEADERS.items() if has_id and set(headers[:2]) <= set(names)]


def _recognise(document: Document) -> bool:
    return "uuid" in document.head[:4096].lower() and bool(
        _tables([name.lower() for name in first_names(document)])
    )


def _read(document: Document) -> Iterator[Piece]:
    mapped = by_header_key(document.options.map)
    for piece in text_cells(document, _ALL_HEADERS):
        if isinstance(piece, Sheet):
            yield from _sheets(piece, mapped)
        else:
            yield piece


def _sheets(sheet: Sheet, mapped: Mapping[str, str]) -> Iterator[Piece]:
    cells = sheet.cells.rename(lambda name: name.lower() if name.lower() in _ALL_HEADERS else name)
    tables = _tables(cells.columns)
    if not tables:
        raise SourceError("it names XL-ML's columns, but not in its header. Export each table as it is.")
    uuid = pl.coalesce(name for name in _IDS if name in cells.schema).str.strip_chars()
    cells = cells.filter(pl.any_horizontal(pl.exclude(LINE, RAW).is_not_null())).with_columns(job_uuid=uuid)
    others = [name for name in cells.columns if name not in (*_ALL_HEADERS, LINE, RAW)]
    for table in tables:
        # In a joined export, a job may have no metrics.
        rows = cells if table == tables[0] else cells.drop_nulls(_HEADERS[table][0])
        for needed in ("job_uuid", "job_status" if table == "xlml_jobs" else _HEADERS[table][0]):
            is_empty = pl.col(needed).fill_null("").str.strip_chars() == ""
            bad = rows.filter(is_empty).select(source_line=LINE, raw_text=RAW)
            reason = pl.lit("the cell is empty, and a row needs it.")
            yield Batch("rejects", bad.with_columns(column_name=pl.lit(needed), reason=reason))
            rows = rows.filter(~is_empty)
        own = [name for name in _HEADERS[table] if name in rows.schema]
        kept = others if table == tables[0] else []
        rows = rows.select(LINE, RAW, "job_uuid", *own, *kept)
        rows = _INTERPRET[table](rows, mapped)
        yield replace(sheet, cells=rows, table=table, map=dict.fromkeys(kept, "extra"))
        yield from _notes(table, rows)


def _jobs(rows: pl.DataFrame, mapped: Mapping[str, str]) -> pl.DataFrame:
    # With the slice in it, a test would differ from itself at every size.
    return rows.with_columns(
        test=by_value(rows["job_name"], lambda name: _SLICE_IN_NAME.sub("", name.strip()) or name)
    )


def _target(key: str, mapped: Mapping[str, str]) -> str | None:
    found = meaning("runs", key)
    return mapped.get(header_key(key)) or _THEIR_KEYS.get(map_key(key)) or (found.column if found else None)


def _metrics(rows: pl.DataFrame, mapped: Mapping[str, str]) -> pl.DataFrame:
    def target(key: str) -> str:
        return column if (column := _target(key, mapped) or "") in _MEASURES else "extra"

    def factor(key: str) -> float:
        return 1.0 if target(key) == "extra" else header_factor("runs", target(key), key)

    keys = rows["metric_key"]
    return rows.with_columns(target=by_value(keys, target), factor=by_value(keys, factor, pl.Float64))


def _metadata(rows: pl.DataFrame, mapped: Mapping[str, str]) -> pl.DataFrame:
    pairs = rows.select("metadata_key", "metadata_value").unique()
    facts = pl.DataFrame(
        [(key, text, *_fact(key, text or "", mapped)) for key, text in pairs.iter_rows()],
        {**pairs.schema, "target": pl.String, "map_key": pl.String, "value": pl.String, "chips": pl.Int64},
        orient="row",
    )
    return rows.join(facts, pairs.columns, how="left", nulls_equal=True, maintain_order="left")


def _typed(kind: str, value: str) -> str | None:
    """A count or a switch as SQL can cast it. MaxText's batch per device may be a fraction, and -1 means automatic."""
    if kind == "bool":
        return None if (is_on := switch(value)) is None else str(is_on)
    return value if re.fullmatch(r"[1-9]\d{0,8}", value) else None


def _fact(key: str, text: str, mapped: Mapping[str, str]) -> tuple[str, str, str | None, int | None]:
    """Where a fact goes, its key in a map, its value, and the chips of the slice that it names."""
    # TensorBoard adds this to the name of each text.
    key = key.removesuffix("/text_summary")
    name, target = map_key(key), _target(key, mapped)
    value = setting_value(name, text)
    if target == "gpu_model" and (found := parse_slice(text)):
        return target, name, *found
    if target == "gpu_model" and (machine := re.fullmatch(_MACHINE, text)):
        return (
            target,
            name,
            canonical(target, machine["gpu"] + (machine["memory"] or "")),
            int(machine["count"]),
        )
    if name == "quantization" and header_key(key) not in mapped:
        return "dtype", name, quantized_dtype(text), None
    kind = _TYPES.get(target or "")
    if target and kind == "text":
        # MaxText calls a model that is given by its sizes `default`.
        known = None if text == "default" else clean_text(text.removeprefix("DType."))
        return target, name, known and canonical(target, known), None
    if target and kind in ("int", "bool"):
        typed = _typed(kind, value or "")
        return (target, name, typed, None) if typed else ("settings", name, value, None)
    is_no_setting = is_extra(name) or _NO_SETTING.search(name) or "://" in text
    is_aside = target == "extra" or (target != "settings" and is_no_setting)
    return ("extra", name, text, None) if is_aside else ("settings", name, value, None)


_INTERPRET: dict[str, Callable[[pl.DataFrame, Mapping[str, str]], pl.DataFrame]] = {
    "xlml_jobs": _jobs,
    "xlml_metrics": _metrics,
    "xlml_metadata": _metadata,
}


def _notes(table: str, rows: pl.DataFrame) -> Iterator[Note]:
    yield Note(
        'XL-ML jobs become runs, with the metrics and metadata of any ingest: tunehouse sql "FROM xlml_jobs"'
    )
    if table == "xlml_jobs":
        if (rows["job_status"] == "2").any():
            yield Note("Jobs with status 2 were missed. They never ran, so they are not stored as runs.")
        return
    column, place = ("metric_key", "extra") if table == "xlml_metrics" else ("map_key", "settings")
    if keys := sorted(rows.filter(pl.col("target") == place)[column].unique()):
        listed = ", ".join(keys[:12]) + (", ..." if len(keys) > 12 else "")
        yield Note(f"Kept in {place}: {listed}. To move one: --map KEY=COLUMN")


READER = Reader("xlml", _recognise, _read)
