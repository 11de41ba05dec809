"""What shows that two groups of readings are different runs."""

import math
from collections.abc import Sequence
from itertools import product

from warehouse.write.resolve.joining.groups import CONSOLE, RECORDING, Group, Reading

# A tracker may take this long to start after another.
_START_SECONDS = 600
# A file server's clock may be this far off.
_CLOCK_SECONDS = 2


def is_same_figure(one: float, other: float) -> bool:
    """To the four digits, or the four decimals, that a console prints."""
    return math.isclose(one, other, rel_tol=1.1e-3, abs_tol=1.1e-4)


def has_same_summary(one: Reading, other: Reading) -> bool:
    if not (one.runtime and other.runtime):
        return False
    is_exact = CONSOLE not in (one.form, other.form)
    is_same_loss = not (one.final_loss and other.final_loss) or is_same_figure(
        one.final_loss, other.final_loss
    )
    # A tracker keeps seven digits. Each node prints the runtime by its own clock.
    tolerance = 2e-7 * one.runtime + 1e-4 if is_exact else max(6e-4 * one.runtime, min(0.01 * one.runtime, 1))
    return is_same_loss and abs(one.runtime - other.runtime) <= tolerance


def opens_alike(one: Reading, other: Reading) -> bool:
    return bool(one.first_loss and other.first_loss and is_same_figure(one.first_loss, other.first_loss))


def share_first_loss(one: Group, other: Group) -> bool:
    return any(opens_alike(a, b) for a, b in product(one.latest, other.latest))


def facts_differ(one: Group, other: Group) -> bool:
    if one.frameworks and other.frameworks and one.frameworks.isdisjoint(other.frameworks):
        return True
    return any(_lists_differ(*pair) for pair in product(one.signatures, other.signatures))


def _lists_differ(one: Sequence[str | None], other: Sequence[str | None]) -> bool:
    return any(first and second and first != second for first, second in zip(one, other, strict=True))


def headers_differ(one: Group, other: Group) -> bool:
    return facts_differ(one, other) or any(
        _lists_differ([a.settings, *a.sizes], [b.settings, *b.sizes])
        for a, b in product(one.consoles, other.consoles)
    )


def ends_differ(one: Group, other: Group) -> bool:
    """Both finished, and not as one. A finished run may be resumed for more steps."""
    pairs = [(a, b) for a, b in product(one.finished, other.finished) if a.runtime and b.runtime]
    is_extended = _extends(one, other) or _extends(other, one)
    return bool(pairs) and not (is_extended or any(has_same_summary(a, b) for a, b in pairs))


def _extends(later: Group, earlier: Group) -> bool:
    return (
        any(reading.is_resumed for reading in later.finished)
        and (later.last_step or math.inf) > earlier.last_step
    )


def shares_a_file(one: Group, other: Group) -> bool:
    """A reader has told apart the runs of its file, though it cannot know that one resumes another."""
    return any(
        a.source_id == b.source_id and (a.form == CONSOLE or not (a.is_resumed or b.is_resumed))
        for a, b in product(one.latest, other.latest)
        if a.is_evidence and b.is_evidence
    )


def _are_two_starts(a: Reading, b: Reading, folders: list[str]) -> bool:
    if a.form != b.form:
        if not (a.started and b.started):
            return False
        gap = max(a.started, b.started) - min(a.last_seen or a.started, b.last_seen or b.started)
        return gap > _START_SECONDS
    if a.tracker_id and b.tracker_id:
        return a.tracker_id != b.tracker_id
    # A tracker, or the trainer itself, may keep a copy of the console apart from the job's log.
    is_kept = [bool(reading.tracker_id) or reading.directory in folders for reading in (a, b)]
    is_alike = opens_alike(a, b) or has_same_summary(a, b) or not (a.n_steps and b.n_steps)
    return not (a.form == CONSOLE and any(is_kept) and a.directory != b.directory and is_alike)


def starts_differ(one: Group, other: Group) -> bool:
    folders = one.folders + other.folders
    return any(_are_two_starts(a, b, folders) for a, b in product(one.fresh_starts, other.fresh_starts))


def _pair_differs(a: Reading, b: Reading, is_resumed: bool) -> bool:
    if a.form == b.form and a.form != CONSOLE and a.settings and b.settings and a.settings != b.settings:
        return True
    is_numbered = a.first_step and b.first_step
    is_same_step = a.first_step == b.first_step if is_numbered else not is_resumed
    return bool(is_same_step and a.first_loss and b.first_loss and not opens_alike(a, b))


def _starts_after(fresh: Group, resumed: Group) -> bool:
    later = [reading.started for reading in resumed.latest if reading.is_resumed and reading.started]
    return bool(later and fresh.starts) and not fresh.is_resumed and min(fresh.starts) > max(later) + 5


def _precedes_recording(files: Group, recorded: Group) -> bool:
    """The variants of a sweep may write one output folder in turn."""
    starts = [reading.started for reading in recorded.latest if reading.form == RECORDING and reading.started]
    is_before = bool(starts) and files.recency[-1] < min(starts) - _CLOCK_SECONDS
    return is_before and not recorded.is_resumed


def differ(one: Group, other: Group) -> bool:
    if (
        facts_differ(one, other)
        or ends_differ(one, other)
        or shares_a_file(one, other)
        or starts_differ(one, other)
        or _precedes_recording(one, other)
        or _precedes_recording(other, one)
    ):
        return True
    if is_resumed := one.is_resumed or other.is_resumed:
        if _starts_after(one, other) or _starts_after(other, one):
            return True
    elif (one.has_failed and other.finished) or (other.has_failed and one.finished):
        return True
    names = [{keys[0] for keys in group.output_keys} for group in (one, other)]
    if all(names) and names[0].isdisjoint(names[1]):
        return True
    return any(_pair_differs(a, b, is_resumed) for a, b in product(one.latest, other.latest))
