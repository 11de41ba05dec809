"""Tables that are made from other tables by `queries/derived/`, and stored so that no query pays for them.

A file's header may say `-- needs: TABLE, ...`. Its table is then empty, and its SQL is not run, while all of
those are.
"""

import hashlib
from graphlib import TopologicalSorter

import duckdb
import polars as pl

from ingest.pieces import conform
from warehouse.definitions import Definition, definitions, stored_inputs, views, with_inputs
from warehouse.session import Session, sql_errors
from warehouse.store.draft import PART_ROWS, Draft

# Past this, DuckDB spills to disk.
_MEMORY_LIMIT = "300MB"


def derive(draft: Draft) -> None:
    """Make again each derived table whose SQL or inputs changed."""
    derived = definitions("derived")
    # `sources` changes with every ingest, but never in what it says of a row that is already stored.
    inputs = {
        name: [table for table in stored_inputs(definition) if table != "sources"]
        for name, definition in derived.items()
    }
    for name in TopologicalSorter(inputs).static_order():
        if name not in derived:
            continue
        if not any(draft.parts(table) for table in _needs(derived[name]) or inputs[name]):
            if draft.parts(name):
                draft.rewrite(name, draft.parts(name), pl.DataFrame())
            draft.derivations.pop(name, None)
            continue
        files = [part.sha256 for table in inputs[name] for part in draft.parts(table)]
        texts = [views()[each].text for each in with_inputs(derived[name].reads) if each in views()]
        fingerprint = hashlib.sha256(repr([derived[name].text, texts, files]).encode()).hexdigest()[:16]
        if draft.derivations.get(name) != fingerprint:
            with sql_errors(f"Cannot make {name}: "):
                _make(draft, name, derived[name].sql)
            draft.derivations[name] = fingerprint


def _needs(definition: Definition) -> list[str]:
    lines = (line.removeprefix("needs: ") for line in definition.prose if line.startswith("needs: "))
    return [table for line in lines for table in line.split(", ")]


def _make(draft: Draft, name: str, sql: str) -> None:
    with Session(draft.snapshot()) as session:
        connection = session.connection
        connection.execute(f"SET memory_limit = '{_MEMORY_LIMIT}'; SET preserve_insertion_order = false")
        session.prepare(sql)
        try:
            rows = connection.sql(sql).materialize()
        except duckdb.OutOfMemoryException:
            # A median holds all its values, and cannot spill.
            connection.execute("RESET memory_limit")
            rows = connection.sql(sql).materialize()
        draft.rewrite(name, draft.parts(name), pl.DataFrame())
        for batch in rows.to_arrow_reader(PART_ROWS):
            draft.add(name, conform(pl.DataFrame(batch), name))
