"""Tables that are made from other tables by `queries/derived/`, and stored so that no query pays for them.

A table is empty, and its SQL is not run, while all its inputs are empty. A file whose other inputs only add to
the rows of a few names those in its header: `-- needs: TABLE, ...`. Work that SQL would hide is finished by a Python
function of the query's rows: `-- then: module.function`.
"""

import hashlib
import re
from collections.abc import Iterable
from graphlib import TopologicalSorter
from importlib import import_module

import duckdb
import polars as pl

from ingest.records import conform
from ingest.schema import TABLES
from warehouse.engine.session import Session, sql_errors
from warehouse.sqlfiles.definitions import Definition, definitions, stored_inputs, views, with_inputs
from warehouse.store.draft import PART_ROWS, Draft
from warehouse.store.upgrades import deriving_code

# Past this, DuckDB spills to disk.
_MEMORY_LIMIT = "300MB"
_THEN = re.compile(r"^-- then: (warehouse[\w.]+)\.(\w+)$", re.MULTILINE)
_NEEDS = re.compile(r"^-- needs: (.*)$", re.MULTILINE)


def derive(draft: Draft) -> None:
    """Make again each derived table whose SQL or inputs changed."""
    derived = definitions("derived")
    inputs = {name: _inputs(definition) for name, definition in derived.items()}
    for name in TopologicalSorter(inputs).static_order():
        if name not in derived:
            continue
        if not any(draft.parts(table) for table in needs(derived[name])):
            if draft.parts(name):
                draft.rewrite(name, draft.parts(name), pl.DataFrame())
            draft.derivations.pop(name, None)
            continue
        files = [part.sha256 for table in (*inputs[name], "kept_ids") for part in draft.parts(table)]
        fingerprint = hashlib.sha256(repr([_code_of(derived[name]), files]).encode()).hexdigest()[:16]
        if draft.derivations.get(name) != fingerprint:
            with sql_errors(f"Cannot make {name}: "):
                _make(draft, derived[name])
            draft.derivations[name] = fingerprint
    draft.derived_by = deriving_code()


def _code_of(definition: Definition) -> list[str]:
    read = [views()[each].sql for each in with_inputs(definition.reads) if each in views()]
    # Shipped facts and a finishing function may change where the SQL does not.
    return [deriving_code(), definition.sql, *read]


def needs(definition: Definition) -> list[str]:
    """The tables of which one must have rows, for the derived table to have any."""
    stated = _NEEDS.search(definition.text)
    return stated[1].split(", ") if stated else _inputs(definition)


def _inputs(definition: Definition) -> list[str]:
    # `sources` changes with every ingest, but never in what it says of a row that is already stored.
    return [table for table in stored_inputs(definition) if table != "sources"]


def _make(draft: Draft, definition: Definition) -> None:
    name, sql = definition.name, definition.sql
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
        if then := _THEN.search(definition.text):
            frames: Iterable[pl.DataFrame] = [getattr(import_module(then[1]), then[2])(rows.pl())]
        else:
            frames = map(pl.DataFrame, rows.to_arrow_reader(PART_ROWS))
        for frame in frames:
            draft.add(name, _with_kept_ids(draft, definition, conform(frame, name)))


def _with_kept_ids(draft: Draft, definition: Definition, rows: pl.DataFrame) -> pl.DataFrame:
    """Ids are put back in the table that makes them. The tables made from that one pass them on."""
    made = (TABLES[name] for name in _inputs(definition) if TABLES[name].kind == "derived")
    if (
        not draft.parts("kept_ids")
        or "run_id" not in rows.columns
        or any("run_id" in each.columns for each in made)
    ):
        return rows
    kept = draft.read("kept_ids").filter(~pl.col("run_id").is_in(rows["run_id"].implode()))
    return rows.with_columns(pl.col("run_id").replace(kept["made_id"], kept["run_id"]))
