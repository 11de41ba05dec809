"""Answer a saved question: its rows, and the notes that say what they rest on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ingest.errors import TunehouseError, UsageError
from warehouse.ask.hints.gpu_variants import gpu_variants
from warehouse.ask.hints.missing_mfu import missing_mfu
from warehouse.ask.hints.unknown_ignored import unknown_ignored
from warehouse.ask.hints.unmatched_filters import unmatched_filters
from warehouse.ask.model_file import with_model_file
from warehouse.engine.session import Relation, Session, sql_errors
from warehouse.sqlfiles.includes import placeholders
from warehouse.sqlfiles.questions import SavedQuery

if TYPE_CHECKING:
    import polars as pl

EMPTY_WAREHOUSE = "The warehouse is empty. Load results with: tunehouse ingest PATH, or --examples"


@dataclass
class Answer:
    """Rows held in memory, valid while their session is open."""

    rows: Relation
    notes: list[str] = field(default_factory=list)

    def frame(self) -> "pl.DataFrame":
        with sql_errors():
            frame: pl.DataFrame = self.rows.pl()
        return frame


def ask(
    session: Session, name: str, given: Mapping[str, object], with_notes: bool = True, why_empty: bool = True
) -> Answer:
    """Without notes, the answer still has those on filters that match nothing.

    To find out why an answer is empty costs as much again, and a caller that knows can do without.
    """
    query = session.question(name)
    values = query.bind(with_model_file(query, given))
    session.require_read_only(query)
    rows = _select(session, query, query.answer_sql, values)
    is_empty = not len(rows)
    if is_empty and not why_empty:
        return Answer(rows)
    reasons = _reasons_for_no_rows(session, query, values) if is_empty else []
    # A question that can be given any model needs no runs, and has its own reasons.
    needs_runs = "parameters" not in values or values.get("model") is None
    if is_empty and needs_runs and not session.snapshot.rows("sources"):
        return Answer(rows, [EMPTY_WAREHOUSE] if with_notes else [])
    unmatched = unmatched_filters(session, query, values) + unknown_ignored(session, query, values)
    if not with_notes:
        return Answer(rows, unmatched)
    if is_empty:
        if unmatched:
            # A model that nobody measured can still be predicted.
            reasons = unmatched + [note for note in reasons if "tunehouse query predict" in note]
        why = reasons or _own_notes(session, query, values, rows) or query.field("empty")
        return Answer(rows, (why or ["No rows."]) + missing_mfu(session, values))
    notes = unmatched + gpu_variants(session, given, rows.columns) + _own_notes(session, query, values, rows)
    notes += missing_mfu(session, values)
    if not query.notes_sql and "n_runs" in rows.columns:
        total = sum(count or 0 for (count,) in rows.project("TRY_CAST(n_runs AS BIGINT)").fetchall())
        notes.append(f"Based on {total:,} run{'' if total == 1 else 's'}.")
    notes += [f"Held fixed: {text}" for text in query.field("fixed")]
    return Answer(rows, notes + [f"Left out: {text}" for text in query.field("left out")])


def _select(session: Session, query: SavedQuery, sql: str, values: Mapping[str, object]) -> Relation:
    typed, used = query.typed(sql), {name: values[name] for name in placeholders(sql)}
    if query.is_shipped:
        return session.select_shipped(typed, used)
    from warehouse.ask.hints.unknown_names import name_hints

    try:
        with name_hints(session, sql):
            return session.select(typed, used)
    except TunehouseError as error:
        if str(error).startswith(str(query.path)):
            raise
        raise TunehouseError(f"{query.path}: {error}") from error


def _own_notes(
    session: Session, query: SavedQuery, values: Mapping[str, object], rows: Relation
) -> list[str]:
    if not query.notes_sql:
        return []
    session.name_rows("answer", rows)
    return [str(note) for note, *_ in _select(session, query, query.notes_sql, values).fetchall() if note]


def _reasons_for_no_rows(session: Session, query: SavedQuery, values: Mapping[str, object]) -> list[str]:
    """What the question itself says. A row is a note, and whether it tells of a mistake in a parameter."""
    found = _select(session, query, query.empty_sql, values).fetchall() if query.empty_sql else []
    if mistakes := [str(note) for note, *is_mistake in found if note and any(is_mistake[:1])]:
        raise UsageError("\n".join(mistakes))
    return [str(note) for note, *_ in found if note]
