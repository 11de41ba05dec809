"""Say which of a run's files give its facts, its steps, its events and its ending."""

import math
from collections.abc import Iterator
from typing import Any

from warehouse.write.resolve.joining.groups import CONSOLE, RECORDING, Group, Reading

# Any other form comes after these.
FORMS = {CONSOLE: 0, "state": 1, "results": 2}
_ENDINGS = ("finish", "abort", "out_of_memory", "host_out_of_memory", "stop", "interrupt", "crash")


def _precedence(reading: Reading) -> tuple[Any, ...]:
    """The saved files have every digit, where a tracker has seven and the console four."""
    digits = 2 if reading.form == CONSOLE else 1 if reading.started or not reading.folder else 0
    is_checkpoint = digits == 0 and reading.folder != reading.directory
    kind = (not reading.is_latest, digits, is_checkpoint, reading.form != "results", not reading.is_current)
    lateness = (-(reading.last_step or 0), -reading.n_records, -reading.written if reading.ending else 0)
    return *kind, *lateness, len(reading.path), reading.path, reading.source_line, reading.last_chain


def _worth_of_steps(reading: Reading) -> tuple[Any, ...]:
    """Steps are worth most if their times are exact to a hundredth, and then if they count tokens."""
    exactness = min(math.floor(math.log10(reading.timed_ticks + 1)), 2)
    has_rate = reading.n_timed > 0
    return (
        *(
            reading.is_latest,
            has_rate,
            exactness,
            has_rate and reading.counts_tokens,
            reading.form != CONSOLE and reading.has_clock,
        ),
        *(reading.n_timed, reading.has_clock, reading.n_steps, reading.form == "state", reading.is_evidence),
        *(
            -FORMS.get(reading.form, 3),
            reading.form,
            reading.n_records,
            reading.is_current,
            -len(reading.path),
        ),
    )


def _sessions(best: Reading, readings: list[Reading]) -> list[Reading]:
    """With the files of the same kind that hold the steps before or after a resumption, in their order."""
    found = {best.first_step: best}
    for reading in sorted(readings, key=_worth_of_steps, reverse=True):
        is_session = reading.is_resumed or best.is_resumed
        if (
            reading.form == best.form
            and reading.is_latest
            and is_session
            and reading.first_step
            and best.first_step
        ):
            found.setdefault(reading.first_step, reading)
    return sorted(found.values(), key=lambda group: (group.started or 0, group.first_step or 0))


def _ending(readings: list[Reading]) -> Reading | None:
    """A failure is forgotten once a later session has gone on from a checkpoint."""
    resumed = [reading for reading in readings if reading.is_resumed and reading.first_step]

    def is_overtaken(failed: Reading) -> bool:
        same_record = [
            reading for reading in readings if failed.tracker_id and reading.tracker_id == failed.tracker_id
        ]
        began = max(reading.first_step or 0 for reading in (failed, *same_record))
        is_unplaced = not began and any(reading.is_resumed for reading in (failed, *same_record))
        return not is_unplaced and any((reading.first_step or 0) > began for reading in resumed)

    ended = [
        reading
        for reading in readings
        if reading.ending and (reading.ending == "finish" or not is_overtaken(reading))
    ]
    return min(
        ended,
        key=lambda reading: (
            _ENDINGS.index(str(reading.ending)),
            not reading.has_cause,
            reading.form == RECORDING,
        ),
        default=None,
    )


def roles(run: Group) -> Iterator[dict[str, Any]]:
    """The run's rows of `log_members`."""
    readings = sorted([*run.readings, *run.descriptions], key=_precedence)
    latest = [reading for reading in readings if reading.is_latest]
    offsets, attempts = {}, 0
    for session in _sessions(max(readings, key=_worth_of_steps), latest):
        offsets[session], attempts = attempts, attempts + session.n_attempts
    told = min(
        latest,
        key=lambda reading: (
            not reading.n_records,
            reading.form != CONSOLE,
            not reading.started,
            reading not in offsets,
        ),
    )
    ending = _ending([reading for reading in latest if reading not in run.descriptions])
    for place, reading in enumerate([*readings, *run.superseded], 1):
        yield {
            "log_key": reading.row_key,
            "path": reading.path,
            "precedence": place,
            "is_latest": reading in latest,
            "is_superseded": reading in run.superseded,
            "gives_steps": reading in offsets,
            "gives_events": reading in latest
            and reading.form == told.form
            and reading.rank in (None, told.rank),
            "is_evidence": reading.is_evidence,
            "attempt_offset": offsets.get(reading),
            "gives_ending": reading is ending,
        }
