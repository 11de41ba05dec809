"""The answers to a report's saved questions: each is worked out once, and several at a time."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import duckdb

from warehouse.ask.answers import ask
from warehouse.engine.session import Session, sql_errors
from warehouse.sqlfiles.questions import SavedQuery
from warehouse.text.formats import distinct_names

_PICKED_VERDICTS = ("any", "confirmed", "unconfirmed", "ran then failed")
# Beyond this many runs, one query keeps every core busy.
_MOST_RUNS = 1_000_000
_MOST_AT_ONCE = 4


@dataclass(frozen=True)
class Rows:
    columns: list[str]
    rows: list[tuple[Any, ...]]
    notes: list[str]


@dataclass(frozen=True)
class Call:
    query: str
    given: Mapping[str, Any]
    with_notes: bool = False
    why_empty: bool = False


class _Branch(Session):
    """Another connection to a session's database. Branches share its views, and take turns in making them."""

    def __init__(self, trunk: Session, lock: AbstractContextManager[bool]) -> None:
        vars(self).update(vars(trunk), questions=trunk.questions, _columns={})
        self._lock = lock
        self.connection = trunk.connection.cursor()
        self.connection.execute("SET enable_progress_bar = false")

    def __exit__(self, *_: object) -> None:
        """The files that the trunk holds stay open."""
        self.connection.close()

    def make_views(self, names: Iterable[str], is_bound: bool = False) -> None:
        with self._lock:
            super().make_views(names, is_bound)

    def _make_macro(self, query: SavedQuery, inside: tuple[str, ...] = ()) -> None:
        with self._lock:
            super()._make_macro(query, inside)


class Answers:
    """Most of a question's time goes to binding and planning, which DuckDB does on one core."""

    def __init__(self, session: Session, is_many: bool) -> None:
        self.session = session
        self._started: dict[str, Future[Rows]] = {}
        self._a_comparison: Call | None = None
        self._fixed: dict[str, bool] = {}
        self._pool: ThreadPoolExecutor | None = None
        if is_many and type(session) is Session and session.snapshot.rows("runs") <= _MOST_RUNS:
            cores = os.cpu_count() or 1
            session.connection.execute(f"SET threads = least(4, 1 + {cores} // {2 * _MOST_AT_ONCE})")
            self._trunk, self._lock = session, threading.RLock()
            self._branches: list[Session] = []
            self.session = _Branch(session, self._lock)
            self._pool = ThreadPoolExecutor(min(cores, _MOST_AT_ONCE))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            for branch in self._branches:
                with suppress(duckdb.Error):
                    branch.connection.interrupt()
            self._pool.shutdown()

    def start(self, call: Call) -> None:
        """Begin on an answer that will be needed."""
        if self._pool and self.session.question(call.query).is_shipped:
            self._future(self._shortcut(call)[0])

    def get(self, call: Call) -> Rows:
        asked, is_kept = self._shortcut(call)
        answer = self._future(asked).result()
        if is_kept is None:
            return answer
        kept = [row for row in answer.rows if is_kept(dict(zip(answer.columns, row, strict=True)))]
        return replace(answer, rows=kept, notes=[])

    def _future(self, call: Call) -> Future[Rows]:
        # Sections are asked first, so the answer that is kept has its notes if anything needs them.
        key = repr((call.query, self.session.question(call.query).bind(call.given)))
        if key not in self._started:
            if self._pool and self.session.question(call.query).is_shipped:
                self._branches.append(_Branch(self._trunk, self._lock))
                self._started[key] = self._pool.submit(_on_branch, self._branches[-1], call)
            else:
                done: Future[Rows] = Future()
                done.set_result(_ask(self.session, call))
                self._started[key] = done
        return self._started[key]

    def _shortcut(self, call: Call) -> tuple[Call, Callable[[dict[str, Any]], bool] | None]:
        """Another call whose answer holds this one's, and which of its rows those are."""
        question = self.session.question(call.query)
        values = question.bind(call.given)
        if not question.is_shipped:
            return call, None
        # The alerts ask several times for some of the rows of one history.
        if call.query == "regressions" and not call.with_notes and values["verdict"] in _PICKED_VERDICTS:
            least, usual = (float(str(bound["threshold_pct"])) for bound in (values, question.bind({})))
            if least == usual or (least > usual and values["verdict"] == "unconfirmed"):
                every = {"verdict": "any", "threshold_pct": usual, "latest": False, "is_open": None}
                picks = partial(_is_picked, values, 0 if least == usual else least)
                return replace(call, given={**call.given, **every}), picks
        # A comparison takes 0.3 s to plan, and finds nothing along a column in which all runs agree.
        if call.query == "compare" and not call.why_empty:
            if self._a_comparison and self._is_fixed(str(values["axis"])):
                return self._a_comparison, lambda _: False
            self._a_comparison = self._a_comparison or call
        return call, None

    def _is_fixed(self, axis: str) -> bool:
        if axis not in self._fixed:
            distinct = f"SELECT DISTINCT {axis} FROM run_metrics LIMIT 2"
            is_column = axis in self.session.columns("run_metrics")
            self._fixed[axis] = is_column and len(self.session.select(distinct)) < 2
        return self._fixed[axis]


def _is_picked(asked: Mapping[str, object], least_pct: float, row: dict[str, Any]) -> bool:
    return (
        asked["verdict"] in ("any", row["verdict"])
        and (row["is_latest"] or not asked["latest"])
        and asked["is_open"] in (None, row["is_open"])
        and (not least_pct or abs(row["ratio"] - 1) >= least_pct / 100 - 1e-12)
    )


def _ask(session: Session, call: Call) -> Rows:
    answer = ask(session, call.query, call.given, call.with_notes, call.why_empty)
    with sql_errors():
        return Rows(distinct_names(answer.rows.columns), answer.rows.fetchall(), answer.notes)


def _on_branch(branch: Session, call: Call) -> Rows:
    with branch:
        return _ask(branch, call)
