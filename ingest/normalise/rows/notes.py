"""Tell the user what became of a sheet's columns, and which it lacks."""

from collections.abc import Iterator

import polars as pl

from ingest.errors import did_you_mean
from ingest.normalise.layout.columns import ColumnPlan, doubts
from ingest.normalise.rows.cross_checks import DATA_PARALLEL
from ingest.normalise.rows.set_values import split_given
from ingest.options import COLUMN_NAMES, Options
from ingest.records import Note, Sheet
from ingest.schema import TABLES
from ingest.vocabulary.headers import unknown_unit
from ingest.vocabulary.names import canonical, other_variants
from ingest.vocabulary.tpu import parse_slice
from ingest.vocabulary.wordings import likely_meaning


def column_notes(plan: ColumnPlan, options: Options, sheet: Sheet) -> Iterator[Note]:
    if plan.settings:
        yield Note(f"Kept as settings, which tell configurations apart: {', '.join(plan.settings.values())}.")
    if plan.extra:
        yield Note(f"Kept in extra: {', '.join(plan.extra.values())}.")
    for header, doubt in doubts(plan).items():
        if sheet.cells[header].head(1000).cast(pl.String).str.contains(r"^\W*\d").any():
            yield Note(doubt)
    for name in options.extract.keys() - plan.headers.keys() - plan.settings.keys():
        yield Note(f"--extract {name} does nothing here: it names no column of this file.")
    for name, header in plan.headers.items():
        is_column = name in TABLES[plan.table].columns and not likely_meaning(header)
        if is_column and (unit := unknown_unit(plan.table, name, header)):
            yield Note(
                f'"{header}" is stored in {name} unconverted: "{unit}" is not a known unit of that column.'
            )
    columns, settings = split_given(plan.table, options.set)
    for name in columns.keys() & plan.headers.keys():
        header = plan.headers[name]
        yield Note(
            f'--set {name} fills only the empty cells of the column "{header}". To replace all: --override'
        )
    for name in settings:
        yield Note(
            f"--set {name} is not a column, so it is stored as a setting.{did_you_mean(name, COLUMN_NAMES)}"
        )
    if plan.table == "runs":
        known = {*plan.headers, *columns, *split_given("runs", options.override)[0], *sheet.defaults}
        if any(DATA_PARALLEL.fullmatch(key) or key.endswith("gpus_per_node") for key in plan.settings):
            known.add("num_gpus")
        cards = (
            sheet.cells[plan.headers["gpu_model"]].head(1).to_list() if "gpu_model" in plan.headers else []
        )
        if any(parse_slice(str(name)) for name in [*cards, columns.get("gpu_model")]):
            known.add("num_gpus")
        if unknown := [name for name in ("model", "gpu_model", "num_gpus", "seq_len") if name not in known]:
            yield Note(f"It does not give {', '.join(unknown)}. To supply a value: --set {unknown[0]}=VALUE")


def variant_notes(rows: pl.DataFrame) -> Iterator[Note]:
    """Say which card a bare name such as `H100` is taken for. The rows still have their source's spellings."""
    for spelling in (
        rows["gpu_model"].unique(maintain_order=True).drop_nulls() if "gpu_model" in rows.columns else ()
    ):
        if others := other_variants(spelling):
            sources = rows.filter(gpu_model=spelling)["source_id"].unique(maintain_order=True)
            card = canonical("gpu_model", spelling)
            text = f'"{spelling}" is read as {card}. For another, write {" or ".join(others)}.'
            yield Note(text, source_ids=tuple(sources))
