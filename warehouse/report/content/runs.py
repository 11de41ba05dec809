"""What the page knows of single runs: their names, their step times, and where their facts came from."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from warehouse.report.content.asking import Asker
from warehouse.report.content.model import Record, Report, Result, is_run_column
from warehouse.sqlfiles.definitions import expand
from warehouse.sqlfiles.quoting import literal

# The page holds the steps and facts of this many runs, and this many points of each.
_MOST_DETAILED = 300
_MOST_POINTS = 400
# Of each stretch of steps the slowest is kept, so that no stall is hidden.
_STEPS = f"""
SELECT run_id, step, step_seconds, is_warmup, is_lost, n_logged
FROM (
    SELECT *, row_number() OVER (PARTITION BY run_id, stretch ORDER BY step_seconds DESC, place) AS slowness
    FROM (
        SELECT *, floor((place - 1) * {_MOST_POINTS} / n_logged) AS stretch
        FROM (
            SELECT
                run_id, step, step_seconds, is_warmup, is_lost,
                row_number() OVER (PARTITION BY run_id ORDER BY attempt, step, source_line) AS place,
                count(*) OVER (PARTITION BY run_id) AS n_logged
            FROM steps
            WHERE step_seconds IS NOT NULL AND run_id IN ({{ids}})
        ) AS placed
    ) AS stretches
) AS ranked
WHERE slowness = 1
ORDER BY run_id, place
"""
_FACTS = """
SELECT run_id, name, value, path, is_used
FROM run_facts
WHERE run_id IN ({ids})
ORDER BY run_id, name, is_used DESC, path, value
"""
_SETTINGS = """
SELECT
    run_id,
    step_seconds,
    rate_basis,
    list_concat(
        [{{ each_column(sql=$name || '=' || CAST($column AS TEXT), except=[is_published]) }}],
        list_transform(map_entries(settings), lambda entry: entry.key || '=' || entry.value),
        {{ recorded_facts }},
        ['measured_at=' || substr(CAST(measured_at AS TEXT), 1, 16)]
    ) AS settings
FROM run_metrics
WHERE run_id IN ({ids})
"""
# These say nothing of a run.
_IMPLIED = re.compile(r"(tp|pp|cp|ep|vp|etp)_size=1|fast_moe=0|unnamed_run=.*")


def _names_runs(asker: Asker, result: Result[Any]) -> bool:
    return bool(result.rows) and any(map(is_run_column, result.columns)) and asker.is_shipped("run_list")


def start_runs(asker: Asker, result: Result[Any]) -> None:
    """Begin on `shown_runs`, so that the page need not wait for the answers that are asked for later."""
    if _names_runs(asker, result):
        asker.start_question("run_list")


def shown_runs(asker: Asker, report: Report) -> dict[str, Record]:
    """Every run, if the report names any."""
    is_named = any(_names_runs(asker, result) for result in report.results)
    return {row["run_id"]: row for row in asker.records("run_list", {})} if is_named else {}


def run_settings(asker: Asker, ids: Iterable[str]) -> Iterator[tuple[str, Record, list[str]]]:
    """Each run's id, the figures that `run_list` lacks, and all else that is known of it as `name=value`."""
    if listed := ", ".join(map(literal, ids)):
        rows = asker.session.select(expand(_SETTINGS).sql.replace("{ids}", listed)).fetchall()
        for run_id, step_seconds, rate_basis, facts in rows:
            first: dict[str, str] = {}
            for fact in filter(None, facts):
                first.setdefault(fact.partition("=")[0], fact)
            stated = [fact for fact in first.values() if not _IMPLIED.fullmatch(fact)]
            yield run_id, {"step_seconds": step_seconds, "rate_basis": rate_basis}, stated


def run_details(asker: Asker, runs: Iterable[Record], first: set[str]) -> dict[str, dict[str, Any]]:
    """By id, for runs from logs: those in doubt or in `first`, then the newest."""
    logged = [run for run in runs if run["is_from_log"]]
    logged.sort(key=lambda run: not (run["doubt"] or run["run_id"] in first))
    details: dict[str, dict[str, Any]] = {
        run["run_id"]: {"steps": [], "facts": []} for run in logged[:_MOST_DETAILED]
    }
    for name, sql in {"steps": _STEPS, "facts": _FACTS}.items() if details else ():
        for run_id, *values in asker.session.select(
            sql.format(ids=", ".join(map(literal, details)))
        ).fetchall():
            details[run_id][name].append(values)
    return details
