"""Tell which of a question's filters match nothing in the warehouse, and the nearest values that do."""

from collections.abc import Iterator, Mapping
from typing import Any

from ingest.errors import did_you_mean
from ingest.schema import TABLES
from ingest.vocabulary.names import chip_of
from warehouse.engine.session import Session
from warehouse.sqlfiles.definitions import descriptions_of, views, with_inputs
from warehouse.sqlfiles.parameters import Parameter
from warehouse.sqlfiles.questions import SavedQuery
from warehouse.sqlfiles.quoting import identifier

# What users call the rows that a filter picks from, and the views that hold them, the quickest first.
_SUBJECTS = {
    "runs": ("stored.runs", "run_metrics"),
    "recipes": ("stored.recipes", "recipe_metrics"),
    "jobs": ("jobs", "job_metrics", "_job_models"),
    "launches": ("launches",),
    "goodput": ("goodput",),
}
# Filters that take more than the values of their column.
_ACCEPTED = {("job_metrics", "state"): "unnest([state, lower(state), outcome])"}


def unmatched_filters(session: Session, query: SavedQuery, values: Mapping[str, object]) -> list[str]:
    filters = {name: value for name, value in values.items() if _is_filter(query.parameters[name], value)}
    reads = _reads(session, query) if filters else []
    notes = []
    for parameter, value in filters.items():
        # The `baseline` of a comparison is a value of the column that its axis names.
        like = query.parameters[parameter].like
        name = "gpu_model" if like and values.get(like) == "gpu_model" else parameter
        known: dict[str, set[Any]] = {}
        for subject, found in _values(session, reads, name):
            if value in found:
                break
            known.setdefault(subject, set()).update(each for each in found if _is_like(each, value))
        else:
            if subjects := [subject for subject in known if known[subject]]:
                present = sorted(set().union(*known.values()))
                nearest = (name == "gpu_model" and _variants(str(value), present)) or _nearest(value, present)
                notes.append(f'Nothing in {" or ".join(subjects)} has {name} "{value}".{nearest}')
    return notes


def _is_filter(parameter: Parameter, value: object) -> bool:
    """A required number describes a configuration, which need never have run. `false` may stand for NULL."""
    if value is None or parameter.is_any or parameter.default_text is not None or parameter.choices:
        return False
    return parameter.type == "TEXT" or (parameter.type == "INTEGER" and not parameter.is_required)


def _is_like(known: object, value: object) -> bool:
    return isinstance(known, str if isinstance(value, str) else int | float)


def _reads(session: Session, query: SavedQuery) -> list[str]:
    """The views and tables behind a question, and behind the questions that it calls."""
    called = [] if query.is_shipped else session.called(query.typed(query.answer_sql))
    return [*with_inputs(query.reads), *(name for other in called for name in _reads(session, other))]


def _values(session: Session, reads: list[str], column: str) -> Iterator[tuple[str, set[Any]]]:
    """A column's values in each place that has it."""
    for subject, relations in _SUBJECTS.items():
        for relation in relations if any(name in reads for name in relations) else ():
            if _has(session, relation, column):
                distinct = (
                    f"SELECT DISTINCT {_ACCEPTED.get((relation, column), identifier(column))} FROM {relation}"
                )
                yield subject, {each for (each,) in session.select_here(distinct).fetchall()}


def _has(session: Session, relation: str, column: str) -> bool:
    if relation in views():
        # Binding a view is slow, and needless for a name that is nowhere in it or in what it reads.
        is_named = any(
            column in (views()[name].sql if name in views() else descriptions_of(name))
            for name in with_inputs([relation])
        )
        return is_named and column in session.columns(relation)
    columns = TABLES[relation.removeprefix("stored.")].columns
    return column in columns and columns[column].type != "map"


def _variants(card: str, known: list[str]) -> str:
    if not (others := [each for each in known if chip_of(each) == chip_of(card)]):
        return ""
    reading = " A GPU name without a form factor means the SXM version." if "-SXM" in card else ""
    return f"{reading} Did you mean {' or '.join(others)}?"


def _nearest(value: Any, known: list[Any]) -> str:
    if isinstance(value, str):
        more = f", and {len(known) - 10:,} more" if len(known) > 10 else ""
        return did_you_mean(value, known) or f" There are: {', '.join(known[:10])}{more}."
    near = sorted(sorted(known, key=lambda each: abs(each - value))[:3])
    return f" The nearest are: {', '.join(map(str, near))}."
