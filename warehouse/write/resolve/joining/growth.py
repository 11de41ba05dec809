"""Readings that another continues: a run's earlier checkpoints, and the copies of its files."""

from collections import defaultdict
from itertools import tee

from warehouse.write.resolve.joining.groups import CONSOLE, Group, Reading


def _place(reading: Reading) -> object:
    """Where a reading with the same records may be of the same run."""
    if reading.folder:
        return "folder", reading.folder
    return "anywhere" if reading.is_timed or reading.form == CONSOLE else reading.sha256


def _is_surely_part(earlier: Reading, later: Reading) -> bool:
    """Runs with one seed have the same losses, so it takes one folder, or the same times too."""
    has_times = (earlier.bar or earlier).n_timed > 0
    is_copy = earlier.sha256 == later.sha256 and (has_times or earlier.directory == later.directory)
    is_timed = earlier.is_timed and (earlier.n_steps or earlier.ending or not has_times)
    return bool(earlier.folder or is_timed or is_copy or later.keeps_time_with(earlier))


def _may_continue(later: Reading, earlier: Reading) -> bool:
    if later.source_id == earlier.source_id:
        return False
    labels = ((later.job_id, earlier.job_id), (later.output_keys, earlier.output_keys))
    is_in_time = later.keeps_time_with(earlier) is not False
    return is_in_time and not any(one and other and one != other for one, other in labels)


def grown(readings: list[Reading]) -> list[Group]:
    """A group for each reading that no other continues, with those that it continues."""
    groups: list[Group] = []
    holders: dict[tuple[object, int], list[Group]] = defaultdict(list)
    order = sorted(
        readings,
        key=lambda reading: (
            -reading.n_records,
            -reading.size_bytes,
            not reading.tracker_id,
            len(reading.path),
            reading.path,
        ),
    )
    for reading in order:
        held_by = holders.get((_place(reading), reading.last_chain), ())
        found, others = tee(group for group in held_by if _may_continue(group.readings[0], reading))
        if group := next((group for group in found if _is_surely_part(reading, group.readings[0])), None):
            reading.is_latest = False
            group.readings.append(reading)
            continue
        groups.append(group := Group([reading], may_be=list(others)[:2]))
        for chain in {reading.last_chain, *reading.holds}:
            holders[_place(reading), chain].append(group)
    return groups
