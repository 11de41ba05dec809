"""The rules for logs and trackers' records, which lie in no run's folder."""

import re
from collections.abc import Callable
from itertools import product

from warehouse.write.resolve.joining import conflicts
from warehouse.write.resolve.joining.groups import CONSOLE, RECORDING, Group
from warehouse.write.resolve.joining.matching import (
    agree,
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
    return lambda one, other: (
        (_is_near(one, other) or (bool(other.folders) and homes.isdisjoint(one.projects)))
        and agree(one, other)
    )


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
        is_alike = any(conflicts.opens_alike(a, b) for a, b in product(log.latest, saved.latest))
        return is_open and is_alike and agree(log, saved)

    join(groups, _above, _started_in, fits, is_sure=False)


def same_last_step(groups: list[Group]) -> None:
    """A notebook may share nothing with the checkpoint beside it but the number of steps."""

    def fits(log: Group, saved: Group) -> bool:
        has_console = any(reading.form == CONSOLE for reading in saved.latest)
        return log.last_step == saved.last_step > 0 and not has_console and agree(log, saved)

    join(groups, _above, lambda group: group.directories, fits, is_sure=False)


def only_folder_without_log(groups: list[Group]) -> None:
    """A log that has only a header, as a tracker keeps of a notebook, is of the one run with that batch."""

    def fits(log: Group, saved: Group) -> bool:
        has_console = any(reading.form == CONSOLE for reading in saved.latest)
        return bool(saved.signatures) and not has_console and not conflicts.facts_differ(log, saved)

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
        is_alike = any(conflicts.opens_alike(a, b) for a, b in product(table.latest, run.latest))
        ends_alike = 0 < 0.95 * run.last_step <= table.last_step <= 1.05 * run.last_step
        return not is_table(run) and (is_alike or (is_beside and ends_alike))

    def places(group: Group) -> list[str]:
        return [place for directory in group.directories for place in upwards(directory, 1)]

    join(groups, places, fits=fits, seeks=is_table, is_sure=False)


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
)
