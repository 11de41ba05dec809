"""Tables that are made from other tables by `queries/derived/`, and stored so that no query pays for them.

A table is empty, and its SQL is not run, while all its inputs are empty. A file whose other inputs only add to
the rows of a few names those in its header: `-- needs: TABLE, ...`.
"""

import hashlib
import re
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from graphlib import TopologicalSorter

import duckdb
import polars as pl

from ingest.errors import TunehouseError
from ingest.records import conform
from warehouse.engine.session import Session, sql_errors
from warehouse.sqlfiles.definitions import Definition, definitions, stored_inputs
from warehouse.store.draft import PART_ROWS, Draft
from warehouse.store.upgrades import deriving_code
from warehouse.write.resolve import joining, shapes
from warehouse.write.resolve.run_ids import follow_merges, remember_runs

# Past this, DuckDB spills to disk.
_MEMORY_LIMIT = "300MB"
# Work that SQL would hide is finished in Python: these turn the rows of a table's query into its own.
_FINISHING_STEPS = {"log_members": joining.members, "log_models": shapes.as_columns}
_NEEDS = re.compile(r"^-- needs: (.*)$", re.MULTILINE)


def derive(draft: Draft) -> None:
    """Make again each derived table whose inputs changed, or all if the code did."""
    with ExitStack() as stack:
        # One connection serves all tables, and most writes need none.
        session = cache(lambda: stack.enter_context(Session(draft.snapshot())))
        for definition in _in_order():
            name = definition.name
            if not any(draft.parts(table) for table in needs(definition)):
                draft.rewrite(name, draft.parts(name), pl.DataFrame())
                draft.derivations.pop(name, None)
                continue
            files = [part.sha256 for table in _inputs(definition) for part in draft.parts(table)]
            fingerprint = hashlib.sha256(repr([deriving_code(), files]).encode()).hexdigest()[:16]
            if draft.derivations.get(name) != fingerprint:
                if name == "log_members":
                    remember_runs(draft)
                with sql_errors(f"Cannot make {name}: "):
                    _make(session(), draft, definition)
                draft.derivations[name] = fingerprint
    follow_merges(draft)
    draft.derived_by = deriving_code()


def _in_order() -> list[Definition]:
    """Each derived table after those that it reads."""
    derived = definitions("derived")
    order = TopologicalSorter({name: _inputs(definition) for name, definition in derived.items()})
    return [derived[name] for name in order.static_order() if name in derived]


def needs(definition: Definition) -> list[str]:
    """The tables of which one must have rows, for the derived table to have any."""
    stated = _NEEDS.search(definition.text)
    return stated[1].split(", ") if stated else _inputs(definition)


def _inputs(definition: Definition) -> list[str]:
    # `sources` changes with every ingest, but never in what it says of a row that is already stored.
    # `run_ids` changes only when the table that reads it is made again.
    return [table for table in stored_inputs(definition) if table not in ("sources", "run_ids")]


def _make(session: Session, draft: Draft, definition: Definition) -> None:
    name = definition.name
    session.move_to(draft.snapshot())
    session.connection.execute(f"SET memory_limit = '{_MEMORY_LIMIT}'; SET preserve_insertion_order = false")
    try:
        rows = session.select_shipped(definition.sql, {})
    except TunehouseError as error:
        if not isinstance(error.__cause__, duckdb.OutOfMemoryException):
            raise TunehouseError(f"Cannot make {name}: {error}") from error
        # A median holds all its values, and cannot spill.
        session.connection.execute("RESET memory_limit")
        rows = session.select_shipped(definition.sql, {})
    draft.rewrite(name, draft.parts(name), pl.DataFrame())
    if finish := _FINISHING_STEPS.get(name):
        frames: Iterable[pl.DataFrame] = [finish(rows.pl())]
    else:
        frames = map(pl.DataFrame, rows.to_arrow_reader(PART_ROWS))
    for frame in frames:
        draft.add(name, conform(frame, name))
