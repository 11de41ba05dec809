"""Tell a sheet's rows of data from its blank rows, totals and further headers."""

import re

import polars as pl

from ingest.errors import SourceError
from ingest.normalise.layout.columns import ColumnPlan, count_known
from ingest.records import LINE, SOURCE, Note
from ingest.schema import TABLES
from ingest.vocabulary.headers import header_key, meaning

TOTAL = r"(?i)^\s*(grand |sub)?(totals?|sum|average|avg|mean|median|summe|gesamt)\s*:?\s*$"
_ADDITION = re.compile(r" (\([^()]*\)|#\d+)$")


class SecondTableError(SourceError):
    """A file goes on under another header, so its cells would land in the wrong columns."""


def data_rows(cells: pl.DataFrame, headers: list[str], plan: ColumnPlan) -> tuple[pl.DataFrame, list[Note]]:
    """The rows that are not blank, a repeat of the header or a total."""
    # A number is neither a header nor the word "total".
    words = {
        name: pl.col(name)
        if cells[name].dtype == pl.String
        else pl.when(pl.col(name).is_not_null()).then(pl.lit(""))
        for name in {*headers[:3], *headers[-2:]}
    }
    first = pl.coalesce(words[name] for name in headers[:3])
    # Two cells tell a repeated header. The last are the shortest to compare, as an identifier comes first.
    is_header = pl.all_horizontal(words[name].str.strip_chars().eq_missing(name) for name in headers[-2:])
    is_total = pl.when(first.str.len_bytes() < 20).then(first).str.contains(TOTAL).fill_null(False)
    if subject := _subject(plan):
        # A row that names a model is data, even if it starts with a setting such as `mean`.
        named = pl.when(is_total).then(pl.col(subject).cast(pl.String))
        is_total &= (named.str.contains(TOTAL) | ~named.str.contains(r"\p{L}")).fill_null(True)
    may_be_blank = all(cells[name].has_nulls() for name in headers)
    is_blank = (
        pl.all_horizontal(pl.col(name).is_null() for name in headers) if may_be_blank else pl.lit(False)
    )
    kinds = cells.select(blank=is_blank, header=is_header, total=is_total)
    notes = [
        Note(f"Line {line} is a total, not a row of data; it was skipped.", source_ids=(source,))
        for source, line in cells.select(SOURCE, LINE).filter(kinds["total"]).head(20).iter_rows()
    ]
    no_data = kinds["blank"] | kinds["header"] | kinds["total"]
    if not no_data.any():
        return cells, notes
    refuse_other_header(cells.filter(kinds["header"]), headers, plan)
    return cells.filter(~no_data), notes


def refuse_other_header(suspects: pl.DataFrame, headers: list[str], plan: ColumnPlan) -> None:
    """Raise if one of some rows is a header that differs from the sheet's own."""
    has_no_number = pl.all_horizontal(
        pl.col(name).cast(pl.String).cast(pl.Float64, strict=False).is_null() for name in headers
    )
    worded = suspects.filter(has_no_number).unique(headers, keep="first", maintain_order=True).head(1000)
    subject = _subject(plan)

    def sense(name: str) -> object:
        return meaning(plan.table, name) or header_key(name)

    for line, *cells in worded.select(LINE, pl.col(headers).cast(pl.String).fill_null("")).iter_rows():
        # Our names may have gained a unit from the row below, or a number for a repeat.
        differs = any(
            header_key(cell) and sense(cell) not in (sense(name), sense(_ADDITION.sub("", name)))
            for cell, name in zip(cells, headers, strict=True)
        )
        has_subject = not subject or sense(subject) in map(sense, cells)
        if differs and has_subject and count_known(cells, plan.headers.values()) >= 2:
            raise SecondTableError(
                f"line {line} is a second header, with other columns than the first. "
                "Save each table as a file of its own."
            )


def _subject(plan: ColumnPlan) -> str | None:
    """The header of the column that says what a row is about, such as the model."""
    return plan.headers.get(next(iter(TABLES[plan.table].required), ""))
