"""Give stored rows the names that this release knows, also where their files cannot be read again."""

import polars as pl

from ingest.schema import TABLES
from ingest.vocabulary.names import NAMED_COLUMNS, canonical
from warehouse.store.draft import Draft
from warehouse.store.snapshot import table_of


def respell(draft: Draft) -> None:
    """A filter's value is made canonical, so it would miss a row that keeps a spelling. Keys and ids stay."""
    for name in [name for name in draft.tables if TABLES[table_of(name)].kind == "keyed"]:
        for part in list(draft.parts(name)):
            columns = [column for column in NAMED_COLUMNS if column in part.columns.split(",")]
            renamed = [
                pl.col(cells.name).replace(changes)
                for cells in (draft.read(name, columns, [part]) if columns else ())
                if (changes := _changes(cells))
            ]
            if renamed:
                draft.rewrite(name, [part], draft.read(name, parts=[part]).with_columns(renamed))


def _changes(cells: pl.Series) -> dict[str, str]:
    names = {text: canonical(cells.name, text) for text in cells.drop_nulls().unique()}
    return {old: new for old, new in names.items() if old != new}
