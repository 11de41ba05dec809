"""Formats 1 and 2 kept a run's commit and branch among its settings."""

import json

import polars as pl

from ingest.normalise.cells import maps
from ingest.schema import TABLES
from ingest.vocabulary.headers import meaning
from warehouse.store.draft import Draft
from warehouse.store.snapshot import table_of

_COLUMNS = ("git_commit", "git_branch")


def git_columns(draft: Draft) -> None:
    for name, parts in list(draft.tables.items()):
        table = TABLES[table_of(name)]
        if table.kind != "keyed" or not table.columns.keys() >= {"settings", *_COLUMNS}:
            continue
        for part in list(parts):
            texts = draft.read(name, ["settings"], [part])["settings"].drop_nulls().unique()
            moved = pl.DataFrame(
                map(_split, texts), dict.fromkeys(["settings", "rest", *_COLUMNS], pl.String)
            )
            if any(moved[column].count() for column in _COLUMNS):
                rows = draft.read(name, parts=[part])
                joined = rows.drop(_COLUMNS).join(moved, "settings", "left", maintain_order="left")
                draft.rewrite(name, [part], joined.with_columns(settings="rest").select(rows.columns))


def _split(text: str) -> dict[str, str]:
    """The values that are columns now, and the other settings.

    >>> _split('{"commit":"0f9e8d7","optim":"adamw"}')["rest"]
    '{"optim":"adamw"}'
    """
    settings, columns = json.loads(text), {}
    for key in sorted(settings, key=lambda key: key not in _COLUMNS):
        meant = meaning("runs", key)
        if meant and meant.column in _COLUMNS and meant.column not in columns:
            columns[meant.column] = settings.pop(key)
    return {"settings": text, "rest": maps.encode(settings), **columns}
