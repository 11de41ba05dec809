"""The rules for logs and trackers' records, which lie in no run's folder."""

import math
import re
from collections.abc import Callable, Hashable
from itertools import product

from ingest.vocabulary.folder_names import project_of
from warehouse.write.resolve.joining import conflicts
from warehouse.write.resolve.joining.groups import CONSOLE, RECORDING, SITTING_SECONDS, Group
from warehouse.write.resolve.joining.matching import (
    agree,
    candidates,
    has_same_runtime,
    join,
    named_output,
    output_folders,
    own_names,
    sought_names,
    upwards,
)

TABLE = r"(?i)\.(jsonl|ndjson|csv|tsv)(\.\w+)?$"


def _is_near(one: Group, other: Group) -> bool:
    return any(f"{place}/".startswith(tuple(one.projects)) for place in other.folders or other.directories)


def _in_reach(groups: list[Group]) -> Callable[[Group, Group], bool]:
    """Projects use the same names, so a name counts far away only for files that have no run's folder near them."""
    homes = {f"{place}/" for group in groups for folder in group.folders for place in upwards(folder, 4)}

    def fits(one: Group, other: Group) -> bool:
        # A name such as `outputs` needs the first loss too.
        is_telling = bool(own_names(other)) or conflicts.share_first_loss(one, other)
        is_homeless = bool(other.folders) and homes.isdisjoint(one.projects)
        return (_is_near(one, other) or (is_homeless and is_telling)) and agree(one, other)

    return fits


def written_while_recorded(groups: list[Group]) -> None:
    """The output folder that a recording names is its own, if the files there were written during it."""

    def fits(one: Group, other: Group) -> bool:
        spans = [
            (reading.started or 0, reading.last_seen or 0)
            for reading in one.latest
            if reading.form == RECORDING
        ]
        is_during = any(start <= other.recency[-1] <= end + 2 for start, end in spans)
        return is_during and bool(other.folders) and agree(one, other)

    join(groups, output_folders, named_output, fits, is_sure=False)


def _runtimes(group: Group) -> set[str]:
    """To the four digits of a console."""
    return {f"{reading.runtime:.4g}" for reading in group.finished if reading.runtime}


def same_runtime_nearby(groups: list[Group]) -> None:
    """It comes early, since a run's last log may be all that shows that it was resumed."""
    join(groups, _runtimes, fits=lambda one, other: _is_near(one, other) and has_same_runtime(one, other))


def names_the_folder(groups: list[Group]) -> None:
    """By its `output_dir`."""
    join(groups, output_folders, named_output, _in_reach(groups), is_sure=False)


def same_name(groups: list[Group]) -> None:
    """But logs of one name may be those of a sweep, of which one was resumed."""
    is_in_reach = _in_reach(groups)

    def fits(one: Group, other: Group) -> bool:
        return any(reading.form != CONSOLE for reading in (*one.latest, *other.latest)) and is_in_reach(
            one, other
        )

    join(groups, own_names, sought_names, fits, is_sure=False)


def inside_the_folder(groups: list[Group]) -> None:
    """As far down as a tracker's files are from the folder that it was started in."""

    def surroundings(group: Group) -> list[str]:
        return [place for directory in group.directories for place in upwards(directory, 3)]

    join(groups, lambda group: group.folders, surroundings, is_sure=False)


def same_runtime_anywhere(groups: list[Group]) -> None:
    """Far away it may be chance, so this comes after the names."""
    join(groups, _runtimes, fits=has_same_runtime)


def _above(group: Group) -> list[str]:
    return [place for folder in group.folders for place in upwards(folder, 4)[1:]]


def _started_in(group: Group) -> list[str]:
    return [project.removesuffix("/") for project in group.projects]


def same_first_loss(groups: list[Group]) -> None:
    """For a log in a folder above the run's. One in `logs/` waits for the runtime, if there will be one to match."""

    def fits(log: Group, saved: Group) -> bool:
        is_open = not saved.finished or saved.is_resumed or not set(log.directories).isdisjoint(_above(saved))
        is_alike = conflicts.share_first_loss(log, saved)
        return is_open and is_alike and agree(log, saved)

    join(groups, _above, _started_in, fits, is_sure=False)


def same_last_step(groups: list[Group]) -> None:
    """A notebook may share nothing with the checkpoint beside it but the number of steps."""

    def fits(log: Group, saved: Group) -> bool:
        return log.last_step == saved.last_step > 0 and not saved.consoles and agree(log, saved)

    join(groups, _above, lambda group: group.directories, fits, is_sure=False)


def only_folder_without_log(groups: list[Group]) -> None:
    """A log that has only a header, as a tracker keeps of a notebook, is of the one run with that batch."""

    def fits(log: Group, saved: Group) -> bool:
        return bool(saved.signatures) and not saved.consoles and not conflicts.facts_differ(log, saved)

    def is_header(group: Group) -> bool:
        is_bare = not any(reading.n_steps or reading.runtime or reading.folder for reading in group.latest)
        return is_bare and bool(group.signatures) and not group.has_failed

    join(groups, _above, _started_in, fits, is_header, is_sure=False)


def table_of_steps(groups: list[Group]) -> None:
    """A loop may print its steps and save them too, at another interval."""

    def is_table(group: Group) -> bool:
        return all(reading.form == CONSOLE and re.search(TABLE, reading.path) for reading in group.readings)

    def fits(table: Group, run: Group) -> bool:
        # The runs of a sweep, each in its folder, have one length and may have one first loss.
        is_beside = not set(table.directories).isdisjoint(run.directories)
        is_alike = conflicts.share_first_loss(table, run)
        ends_alike = 0 < 0.95 * run.last_step <= table.last_step <= 1.05 * run.last_step
        return not is_table(run) and (is_alike or (is_beside and ends_alike))

    def places(group: Group) -> list[str]:
        return [place for directory in group.directories for place in upwards(directory, 1)]

    join(groups, places, fits=fits, seeks=is_table, is_sure=False)


def continued_in_another_log(groups: list[Group]) -> None:
    """A log that begins in the middle goes on from the one unfinished log with its header that got that far."""

    def places(group: Group) -> list[str]:
        return [*(project_of(log.directory) for log in group.consoles), *named_output(group)]

    def unfinished(group: Group) -> list[Hashable]:
        headers = {None, *(log.settings for log in group.consoles)}
        return [] if group.finished else list(product({*places(group), *_above(group)}, headers))

    def sought(group: Group) -> list[Hashable]:
        return [(place, log.settings) for place in places(group) for log in group.consoles]

    def begins_late(group: Group) -> bool:
        # A log whose steps go back in it counts as resumed too.
        return all(log.is_resumed and (log.first_step or log.n_attempts == 1) for log in group.consoles)

    def fits(later: Group, earlier: Group) -> bool:
        first, interval = _beginning(later)
        if first and _end(earlier):
            is_reached = _beginning(earlier)[0] < first <= _end(earlier) + interval
        else:
            # Steps without numbers leave only the headers to go by.
            is_reached = not later.signatures.isdisjoint(earlier.signatures)
        if not is_reached:
            return False
        pairs = product(later.consoles, earlier.consoles)
        is_in_order = all((a.last_seen or math.inf) > (b.last_seen or 0) for a, b in pairs)
        has_stepped = any((log.bar or log).n_steps for log in earlier.consoles)
        is_alike = not conflicts.headers_differ(later, earlier) and agree(later, earlier)
        is_apart = later.folders and earlier.folders and set(later.folders).isdisjoint(earlier.folders)
        return has_stepped and is_in_order and is_alike and not (earlier.finished or is_apart)

    def is_sure(later: Group, earlier: Group) -> bool:
        """It takes headers, or a log that was rotated, as from train.log to train.log.1."""
        first, pairs = _beginning(later)[0], list(product(later.consoles, earlier.consoles))
        is_rotated = _end(earlier) < first and any(b.path.startswith(f"{a.stem}.") for a, b in pairs)
        is_older = later.recency[-1] < min(reading.written for reading in earlier.readings) - SITTING_SECONDS
        has_headers = later.signatures and earlier.signatures
        return bool(first and _end(earlier) and (is_rotated or has_headers) and not is_older)

    logs = sorted((group for group in groups if group.consoles), key=_beginning)
    for later, fitting in candidates(logs, unfinished, sought, fits, begins_late):
        if len(fitting) == 1 and is_sure(later, fitting[0]):
            fitting[0].take(later)
        else:
            later.may_be = later.may_be or fitting[:2]


def _end(group: Group) -> int:
    return max(group.last_step, *(log.bar.last_step or 0 for log in group.consoles if log.bar), 0)


def _beginning(group: Group) -> tuple[int, float]:
    """The first step in its logs, or 0 if they have no numbers, and the steps from one logged step to the next."""
    logs = (log.bar or log for log in group.consoles)
    spans = ((log.first_step or 0, log.last_step or 0, log.n_steps) for log in logs if log.n_steps)
    first, last, count = min(spans, default=(0, 0, 0))
    return first, max(1, (last - first) / max(1, count - 1))


RULES = (
    written_while_recorded,
    same_runtime_nearby,
    names_the_folder,
    same_name,
    inside_the_folder,
    same_runtime_anywhere,
    same_first_loss,
    same_last_step,
    only_folder_without_log,
    table_of_steps,
    continued_in_another_log,
)
