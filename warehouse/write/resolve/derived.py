"""Tables that are made from other tables by `queries/derived/`, and stored so that no query pays for them.

A table is empty, and its SQL is not run, while all its inputs are empty. A file whose other inputs only add to
the rows of a few names those in its header: `-- needs: TABLE, ...`, or `-- needs: TABLE and TABLE` for both.

A write joins only the readings that are within reach of its changes, and derives only the runs that it touches.
"""

import hashlib
import re
from functools import cache, cached_property
from graphlib import TopologicalSorter

import polars as pl

from ingest.records import conform
from warehouse.sqlfiles.definitions import Definition, definitions, stored_inputs
from warehouse.store.claims import drop_rows
from warehouse.store.compaction import compact
from warehouse.store.draft import Draft
from warehouse.store.snapshot import Snapshot
from warehouse.store.upgrades import deriving_code
from warehouse.write.resolve import joining, shapes
from warehouse.write.resolve.joining.reach import within_reach
from warehouse.write.resolve.run_ids import follow_merges, remember_runs
from warehouse.write.resolve.selecting import Among, Selector

_NEEDS = re.compile(r"^-- needs: (.*)$", re.MULTILINE)
_RUN = pl.col("run_id")
# In these, the rows of a run follow from its own rows in other tables. Any other table is made whole.
_PER_RUN = {
    *("log_blocks", "log_statements", "log_gpus", "log_facts", "log_attempts", "log_sizes", "log_rates"),
    *("log_runs", "log_run_facts", "run_goodput"),
}
_OF_RUNS = {*_PER_RUN, "log_members", "log_jobs", "log_power"}
# `log_runs` also compares each run with its repeats, which are equal in these at least.
_REPEATS = ["model", "method", "micro_batch_size", "grad_accum", "settings"]
# With more than these, picking the rows gains nothing.
_MOST_READINGS, _MOST_RECORDS = 2_000, 200_000


def derive(draft: Draft) -> None:
    """Make again each derived table whose inputs changed, or all if the code did."""
    with Selector(draft) as selector:
        deriving = _Deriving(draft, selector)
        for definition in _in_order():
            deriving.update(definition)
    follow_merges(draft)
    compact(draft)
    after = draft.snapshot()
    draft.derivations = {each.name: _fingerprint(each, after) for each in _in_order()}
    draft.derived_by = deriving_code()


class _Deriving:
    def __init__(self, draft: Draft, selector: Selector) -> None:
        self._draft, self._selector = draft, selector
        # The runs whose rows may differ from those of the draft's base, in the tables so far. None for all.
        self._touched: frozenset[str] | None = frozenset()
        self._of_runs = cache(self._conditions_of_runs)

    def update(self, definition: Definition) -> None:
        draft, name = self._draft, definition.name
        made_from = draft.derivations.get(name)
        if not any(all(map(draft.parts, tables)) for tables in needs(definition)):
            self._replace(name, pl.DataFrame())
        elif made_from != _fingerprint(definition, draft.snapshot()):
            is_per_run = name in _PER_RUN or (name == "log_jobs" and not draft.parts("job_spans"))
            if (is_per_run or name == "log_members") and made_from != _fingerprint(definition, draft.base):
                self._touched = None
            if name == "log_members":
                self._join(definition)
            elif is_per_run:
                self._derive_runs(definition)
            else:
                self._replace(name, self._rows(definition, {}))

    def _rows(self, definition: Definition, conditions: dict[str, Among]) -> pl.DataFrame:
        rows = self._selector.select(definition, conditions)
        return shapes.as_columns(rows) if definition.name == "log_models" else conform(rows, definition.name)

    def _join(self, definition: Definition) -> None:
        draft, name = self._draft, definition.name
        stored = draft.read(name)
        if self._touched is None or stored.is_empty():
            if stored.height:
                remember_runs(draft, stored, draft.read("run_ids")["log_key"])
            self._touched = None
            self._replace(name, joining.members(self._selector.select(definition, {}), set()))
        elif (near := within_reach(draft, stored)).height:
            old = stored.filter(pl.col("log_key").is_in(near["row_key"].implode()))
            remember_runs(draft, old, near["row_key"])
            rows = self._selector.select(definition, self._conditions(near["source_id"]))
            new = joining.members(rows.join(near, on="row_key", how="semi"), set(stored["run_id"].unique()))
            read_anew = new.filter(pl.col("log_key").is_in(near.filter("is_changed")["row_key"].implode()))
            self._touched = frozenset({*read_anew["run_id"], *_difference(old, new)["run_id"]})
            self._replace_runs(name, self._touched, new)

    def _derive_runs(self, definition: Definition) -> None:
        draft, name = self._draft, definition.name
        others = set(_inputs(definition)) - _OF_RUNS - {"trainer_logs", "log_records"}
        if any(draft.parts(table) != draft.base.parts(table) for table in others):
            self._touched = None
        runs = self._with_repeats(self._touched) if self._touched and name == "log_runs" else self._touched
        if runs is None:
            self._replace(name, self._rows(definition, {}))
        elif runs:
            conditions = self._of_runs(runs)
            if any(map(draft.parts, others)):
                # Their rows have sources of their own.
                conditions = {table: rows for table, rows in conditions.items() if table != "sources"}
            self._replace_runs(name, runs, self._rows(definition, conditions))

    def _with_repeats(self, runs: frozenset[str]) -> frozenset[str]:
        draft = self._draft
        parts = {*draft.parts("log_facts"), *draft.base.parts("log_facts")}
        facts = draft.read("log_facts", ["run_id", *_REPEATS], parts).drop_nulls("model")
        own = facts.filter(_RUN.is_in(list(runs)))
        return runs.union(facts.join(own, on=_REPEATS, how="semi", nulls_equal=True)["run_id"])

    @cached_property
    def _readings(self) -> pl.DataFrame:
        columns = ["row_key", "source_id", "reread_in", "tracker_id", "block_keys", "n_records"]
        return self._draft.read("trainer_logs", columns).with_columns(
            read_in=pl.coalesce("reread_in", "source_id")
        )

    def _conditions_of_runs(self, runs: frozenset[str]) -> dict[str, Among]:
        members = self._draft.read("log_members", ["run_id", "log_key"]).filter(_RUN.is_in(list(runs)))
        own = self._readings.join(members, left_on="row_key", right_on="log_key")
        tracked = self._readings.join(own, on="tracker_id", how="semi")
        conditions = self._conditions(own["read_in"].append(tracked["read_in"]))
        return conditions and conditions | dict.fromkeys(_OF_RUNS, Among("run_id", runs))

    def _conditions(self, source_ids: pl.Series) -> dict[str, Among]:
        """Those that pick what some sources hold, or none if that is too much."""
        own = self._readings.filter(pl.col("read_in").is_in(source_ids.implode()))
        if own.height > _MOST_READINGS or own["n_records"].sum() > _MOST_RECORDS:
            return {}
        sources = Among("source_id", frozenset({*own["source_id"], *own["read_in"]}))
        blocks = frozenset(map(int, " ".join(own["block_keys"].drop_nulls()).split()))
        return {
            "sources": sources,
            "run_files": sources,
            "trainer_logs": Among("row_key", frozenset(own["row_key"])),
            "run_ids": Among("log_key", frozenset(own["row_key"])),
            "log_records": Among("block_key", blocks),
        }

    def _replace_runs(self, name: str, runs: frozenset[str], rows: pl.DataFrame) -> None:
        drop_rows(self._draft, name, _RUN.is_in(list(runs)))
        self._draft.add(name, rows.filter(_RUN.is_in(list(runs))))

    def _replace(self, name: str, rows: pl.DataFrame) -> None:
        """Rows that came out as they were stay in their files, so that no table below is made again for them."""
        draft = self._draft
        is_compared = name in (*_OF_RUNS, "log_models") and (rows.height or draft.parts(name))
        if self._touched is not None and is_compared:
            if (changed := _difference(draft.read(name), rows)).is_empty():
                return
            self._touched = self._touched.union(changed["run_id"] if name in _OF_RUNS else ())
        draft.rewrite(name, draft.parts(name), rows)


def _difference(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([old, new], how="diagonal").unique(keep="none")


def _in_order() -> list[Definition]:
    """Each derived table after those that it reads."""
    derived = definitions("derived")
    order = TopologicalSorter({name: _inputs(definition) for name, definition in derived.items()})
    return [derived[name] for name in order.static_order() if name in derived]


def needs(definition: Definition) -> list[list[str]]:
    """All tables of one of these lists must have rows, for the derived table to have any."""
    stated = _NEEDS.search(definition.text)
    return [tables.split(" and ") for tables in (stated[1].split(", ") if stated else _inputs(definition))]


@cache
def _inputs(definition: Definition) -> list[str]:
    # `sources` changes with every ingest, but never in what it says of a row that is already stored.
    # `run_ids` changes only when the table that reads it is made again.
    return [table for table in stored_inputs(definition) if table not in ("sources", "run_ids")]


def _fingerprint(definition: Definition, snapshot: Snapshot) -> str:
    files = [part.sha256 for table in _inputs(definition) for part in snapshot.parts(table)]
    return hashlib.sha256(repr([deriving_code(), files]).encode()).hexdigest()[:16]
