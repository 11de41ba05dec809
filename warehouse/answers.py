"""Answer a saved question: its rows, and the notes that say what they rest on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ingest.errors import did_you_mean
from warehouse.definitions import stored_inputs
from warehouse.quoting import identifier
from warehouse.saved import SavedQuery, placeholders
from warehouse.session import Relation, Session, sql_errors

if TYPE_CHECKING:
    import polars as pl

# Where the values of a filter are looked for: the first of these views that a question's data comes from.
_FILTERED = {"recipes": "recipe_metrics", "runs": "run_metrics"}


@dataclass
class Answer:
    """Rows held in memory, valid while their session is open."""

    rows: Relation
    notes: list[str] = field(default_factory=list)

    def frame(self) -> "pl.DataFrame":
        with sql_errors():
            frame: pl.DataFrame = self.rows.pl()
        return frame


def ask(session: Session, name: str, given: Mapping[str, object], with_notes: bool = True) -> Answer:
    query = session.question(name)
    values = query.bind(given)
    answer = Answer(_select(session, query, query.answer_sql, values))
    if with_notes:
        answer.notes = _notes(session, query, values, answer.rows)
    return answer


def _select(session: Session, query: SavedQuery, sql: str, values: Mapping[str, object]) -> Relation:
    return session.select(query.typed(sql), {name: values[name] for name in placeholders(sql)})


def _notes(session: Session, query: SavedQuery, values: Mapping[str, object], rows: Relation) -> list[str]:
    session.connection.register("answer", rows)
    notes = []
    if query.notes_sql:
        notes = [note for note, *_ in _select(session, query, query.notes_sql, values).fetchall() if note]
    if not len(rows):
        return _why_empty(session, query, values) or notes or query.field("empty") or ["No rows."]
    if not query.notes_sql and "n_runs" in rows.columns:
        (total,) = session.select("SELECT sum(n_runs) FROM answer").fetchall()[0]
        notes.append(f"Rests on {total or 0:,} run{'' if total == 1 else 's'}.")
    notes += [f"Held fixed: {text}" for text in query.field("fixed")]
    return notes + [f"Left out: {text}" for text in query.field("left out")]


def _why_empty(session: Session, query: SavedQuery, values: Mapping[str, object]) -> list[str]:
    """That there is no data at all, or which filters match nothing, with the nearest values."""
    if not session.snapshot.rows("sources"):
        return ["The warehouse is empty. Load results with: tunehouse ingest PATH, or --examples"]
    tables = [table for table in stored_inputs(query) if table in _FILTERED]
    if not tables:
        return []
    view = _FILTERED[tables[0]]
    columns = session.select(f"SELECT * FROM {view} LIMIT 0").columns
    found = []
    for name, value in values.items():
        if value is not None and name in columns and query.parameters[name].default_text is None:
            distinct = f"SELECT DISTINCT {identifier(name)} AS v FROM {view} WHERE v IS NOT NULL ORDER BY v"
            known = [each for (each,) in session.select(distinct).fetchall()]
            if known and value not in known:
                found.append(f'Nothing in {tables[0]} has {name} "{value}".{_nearest(value, known)}')
    return found


def _nearest(value: object, known: list[Any]) -> str:
    if isinstance(value, str):
        return did_you_mean(value, map(str, known)) or f" There are: {', '.join(map(str, known[:10]))}."
    near = sorted(sorted(known, key=lambda each: abs(each - value))[:3])
    return f" The nearest are: {', '.join(map(str, near))}."
