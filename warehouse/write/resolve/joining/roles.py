"""Name each run, and say which of its files give its facts, its steps, its events and its ending."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import polars as pl

from ingest.records import polars_schema
from warehouse.write.resolve.joining import rules
from warehouse.write.resolve.joining.groups import CONSOLE, Group, Reading
from warehouse.write.resolve.joining.lenders import lend

# Ids rest on this order. Any other form comes after these.
_FORMS = {CONSOLE: 0, "state": 1, "results": 2}
_ENDINGS = ("finish", "abort", "out_of_memory", "host_out_of_memory", "interrupt", "crash")


def members(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of `log_members`."""
    rows = rows.sort("path", "version", "source_line", "row_key")
    readings = [Reading(*row) for row in rows[[each.name for each in fields(Reading)[:-1]]].iter_rows()]
    newest = {(each.path, each.tracker_id): each.version for each in readings}
    for each in readings:
        each.is_latest = each.is_evidence or each.version == newest[each.path, each.tracker_id]
    runs = [run for run in rules.runs(readings) if any(each.is_evidence for each in run.readings)]
    lend(readings, runs)
    made = [row | {"run_id": run_id} for run, run_id in _named(runs) for row in _roles(run)]
    return pl.DataFrame(made, polars_schema("log_members"))


def _named(runs: list[Group]) -> Iterator[tuple[Group, str]]:
    """A run is named after the first that was seen of it, so that no later file changes its id."""

    def seniority(each: Reading) -> tuple[Any, ...]:
        return (
            each.ingested,
            _FORMS.get(each.form, 3),
            not each.n_records,
            not each.n_steps,
            each.path,
            each.row_key,
        )

    openers = [(min((each for each in run.readings if each.is_evidence), key=seniority), run) for run in runs]
    used = set()
    for opener, run in sorted(
        openers, key=lambda pair: (pair[0].ingested, pair[0].path, pair[0].source_line)
    ):
        name = str(opener.first_chain)
        if name in used:
            name += f":{opener.source_id}:{opener.source_line}"
        while name in used:
            name += "+"
        used.add(name)
        yield run, hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()[:16]


def _precedence(each: Reading) -> tuple[Any, ...]:
    """The saved files have every digit, where a tracker has seven and the console four."""
    digits = 2 if each.form == CONSOLE else 1 if each.started or not each.folder else 0
    is_checkpoint = digits == 0 and each.folder != each.directory
    lateness = (-each.ingested, -(each.last_step or 0), -each.n_records)
    return (
        not each.is_latest,
        digits,
        is_checkpoint,
        each.form != "results",
        *lateness,
        each.path,
        each.row_key,
    )


def _worth_of_steps(each: Reading) -> tuple[Any, ...]:
    """Steps are worth most if their times are exact to a hundredth, and then if they count tokens."""
    exactness = min(math.floor(math.log10(each.timed_ticks + 1)), 2)
    has_rate = each.n_timed > 0
    return (
        *(
            each.is_latest,
            has_rate,
            exactness,
            has_rate and each.counts_tokens,
            each.form != CONSOLE and each.has_clock,
        ),
        *(each.n_timed, each.has_clock, each.n_steps, each.form == "state", each.is_evidence),
        # A key depends on where the folder lies, so it is the last resort.
        *(-_FORMS.get(each.form, 3), each.form, each.n_records, each.path, -each.row_key),
    )


def _sessions(best: Reading, readings: list[Reading]) -> list[Reading]:
    """With the files of the same kind that hold the steps before or after a resumption, in their order."""
    found = {best.first_step: best}
    for each in sorted(readings, key=_worth_of_steps, reverse=True):
        is_session = each.is_resumed or best.is_resumed
        if each.form == best.form and each.is_latest and is_session and each.first_step and best.first_step:
            found.setdefault(each.first_step, each)
    return sorted(found.values(), key=lambda each: (each.started or 0, each.first_step or 0))


def _ending(readings: list[Reading]) -> Reading | None:
    """A failure is forgotten once a later session has gone on from a checkpoint."""
    resumed = [each for each in readings if each.is_resumed and each.first_step]

    def is_overtaken(failed: Reading) -> bool:
        same_record = [
            each for each in readings if failed.tracker_id and each.tracker_id == failed.tracker_id
        ]
        began = max(each.first_step or 0 for each in (failed, *same_record))
        is_unplaced = not began and any(each.is_resumed for each in (failed, *same_record))
        return not is_unplaced and any((each.first_step or 0) > began for each in resumed)

    ended = [each for each in readings if each.ending and (each.ending == "finish" or not is_overtaken(each))]
    return min(ended, key=lambda each: (_ENDINGS.index(str(each.ending)), not each.has_cause), default=None)


def _roles(run: Group) -> Iterator[dict[str, Any]]:
    for each in run.lenders:
        each.is_latest = True
    readings = sorted([*run.readings, *run.lenders], key=_precedence)
    latest = [each for each in readings if each.is_latest]
    offsets, attempts = {}, 0
    for session in _sessions(max(readings, key=_worth_of_steps), latest):
        offsets[session], attempts = attempts, attempts + session.n_attempts
    told = min(
        latest,
        key=lambda each: (not each.n_records, each.form != CONSOLE, not each.started, each not in offsets),
    )
    ending = _ending(latest)
    for place, each in enumerate(readings, 1):
        yield {
            "log_key": each.row_key,
            "path": each.path,
            "precedence": place,
            "is_latest": each.is_latest,
            "gives_steps": each in offsets,
            "gives_events": each.is_latest and each.form == told.form,
            "is_evidence": each.is_evidence,
            "attempt_offset": offsets.get(each),
            "gives_ending": each is ending,
        }
