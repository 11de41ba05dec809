"""Say which of a run's files give its facts, its steps, its events and its ending."""

import math
from collections.abc import Iterator
from typing import Any

from warehouse.write.resolve.joining.groups import CONSOLE, RECORDING, Group, Reading

# Any other form comes after these.
FORMS = {CONSOLE: 0, "state": 1, "results": 2}
_ENDINGS = ("finish", "abort", "out_of_memory", "host_out_of_memory", "stop", "interrupt", "crash")


def _precedence(each: Reading) -> tuple[Any, ...]:
    """The saved files have every digit, where a tracker has seven and the console four."""
    digits = 2 if each.form == CONSOLE else 1 if each.started or not each.folder else 0
    is_checkpoint = digits == 0 and each.folder != each.directory
    kind = (not each.is_latest, digits, is_checkpoint, each.form != "results", not each.is_current)
    lateness = (-(each.last_step or 0), -each.n_records, -each.written if each.ending else 0)
    return *kind, *lateness, len(each.path), each.path, each.source_line, each.last_chain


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
        *(-FORMS.get(each.form, 3), each.form, each.n_records, each.is_current, -len(each.path)),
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
    return min(
        ended,
        key=lambda each: (_ENDINGS.index(str(each.ending)), not each.has_cause, each.form == RECORDING),
        default=None,
    )


def roles(run: Group) -> Iterator[dict[str, Any]]:
    """The run's rows of `log_members`."""
    readings = sorted([*run.readings, *run.descriptions], key=_precedence)
    latest = [each for each in readings if each.is_latest]
    offsets, attempts = {}, 0
    for session in _sessions(max(readings, key=_worth_of_steps), latest):
        offsets[session], attempts = attempts, attempts + session.n_attempts
    told = min(
        latest,
        key=lambda each: (not each.n_records, each.form != CONSOLE, not each.started, each not in offsets),
    )
    ending = _ending([each for each in latest if each not in run.descriptions])
    for place, each in enumerate([*readings, *run.superseded], 1):
        yield {
            "log_key": each.row_key,
            "path": each.path,
            "precedence": place,
            "is_latest": each in latest,
            "is_superseded": each in run.superseded,
            "gives_steps": each in offsets,
            "gives_events": each in latest and each.form == told.form and each.rank in (None, told.rank),
            "is_evidence": each.is_evidence,
            "attempt_offset": offsets.get(each),
            "gives_ending": each is ending,
        }
