"""Readings that another continues: a run's earlier checkpoints, and the copies of its files."""

from collections import defaultdict
from collections.abc import Iterator

from warehouse.write.resolve.joining.groups import Group, Reading


def _places(reading: Reading) -> Iterator[object]:
    """Where a reading with the same records is of the same run. Runs with one seed have the same losses."""
    if reading.folder:
        yield "folder", reading.folder
    elif reading.is_timed:
        yield "anywhere"
    else:
        # The times of a progress bar are in no chain, but they are in the checksum.
        yield reading.sha256, None if reading.n_timed else reading.directory


def _may_continue(later: Reading, earlier: Reading) -> bool:
    if later.source_id == earlier.source_id:
        return False
    labels = ((later.job_id, earlier.job_id), (later.output_keys, earlier.output_keys))
    return not any(one and other and one != other for one, other in labels)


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
        found = (
            group
            for place in _places(reading)
            for group in holders.get((place, reading.last_chain), ())
            if _may_continue(group.readings[0], reading)
        )
        if group := next(found, None):
            reading.is_latest = False
            group.readings.append(reading)
            continue
        groups.append(group := Group([reading]))
        for place in _places(reading):
            for chain in {reading.last_chain, *reading.holds}:
                holders[place, chain].append(group)
    return groups
