"""Tables that are made from other tables by `queries/derived/`, and stored so that no query pays for them."""

import hashlib
from graphlib import TopologicalSorter

import polars as pl

from ingest.pieces import conform
from warehouse.definitions import definitions, stored_inputs, views, with_inputs
from warehouse.session import Session, sql_errors
from warehouse.store.draft import PART_ROWS, Draft


def derive(draft: Draft) -> None:
    """Make again each derived table whose SQL or inputs changed."""
    derived = definitions("derived")
    inputs = {name: stored_inputs(definition) for name, definition in derived.items()}
    for name in TopologicalSorter(inputs).static_order():
        if name not in derived:
            continue
        files = [part.sha256 for table in inputs[name] for part in draft.parts(table)]
        texts = [views()[each].text for each in with_inputs(derived[name].reads) if each in views()]
        fingerprint = hashlib.sha256(repr([derived[name].text, texts, files]).encode()).hexdigest()[:16]
        if draft.derivations.get(name) != fingerprint and (files or draft.parts(name)):
            _make(draft, name, derived[name].sql)
            draft.derivations[name] = fingerprint


def _make(draft: Draft, name: str, sql: str) -> None:
    draft.rewrite(name, draft.parts(name), pl.DataFrame())
    with sql_errors(f"Cannot make {name}: "), Session(draft.snapshot()) as session:
        # Past this, DuckDB spills to disk.
        session.connection.execute("SET memory_limit = '400MB'; SET preserve_insertion_order = false")
        session.prepare(sql)
        for batch in session.connection.sql(sql).to_arrow_reader(PART_ROWS):
            draft.add(name, conform(pl.DataFrame(batch), name))
