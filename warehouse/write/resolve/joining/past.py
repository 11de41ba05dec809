"""Give the readings of deleted and overwritten files back to their runs.

Each earlier run looks for itself among the runs on disk. If it is there, it adds what only its past files said.
If another run has taken its place, it stays as it was, and shares with that run the files that did not change.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from warehouse.write.resolve.joining import conflicts
from warehouse.write.resolve.joining.groups import SITTING_SECONDS, Group, Reading

Index = dict[Hashable, list[Group]]


def with_past(runs: list[Group], earlier: dict[str, list[Reading]]) -> tuple[list[Group], dict[str, Group]]:
    """All runs, and the one that each earlier run with past readings has become."""
    n_past = {
        run_id: sum(not reading.is_current for reading in members) for run_id, members in earlier.items()
    }
    index: Index = defaultdict(list)
    for run in runs if any(n_past.values()) else ():
        _enter(index, run, run.readings)
    heirs, taken = {}, set[int]()
    # A run may have shared files that are gone by now. They are of the one that has lost more.
    for run_id in sorted(filter(n_past.get, earlier), key=lambda old: (-n_past[old], old)):
        members = earlier[run_id]
        if heir := _restored(members, _homes(members, index), taken):
            heirs[run_id] = heir
            _enter(index, heir, [reading for reading in heir.readings if not reading.is_current])
            taken.update(reading.row_key for reading in members if not reading.is_current)
    return [run for run in dict.fromkeys([*runs, *heirs.values()]) if not run.merged_into], heirs


def _signs(reading: Reading) -> Iterator[Hashable]:
    """What the files of one run have in common, wherever they lie."""
    yield from [reading.tracker_id] if reading.tracker_id else ()
    yield from [f"{reading.runtime:.4g} {reading.final_loss or 0:.3g}"] if reading.runtime else ()


def _proofs(reading: Reading) -> Iterator[Hashable]:
    """What only the same reading has, also in another warehouse."""
    yield reading.row_key
    if reading.n_steps or reading.runtime:
        yield reading.last_chain, None if reading.is_timed else (reading.sha256, reading.written)


def _enter(index: Index, run: Group, readings: list[Reading]) -> None:
    """A reading that was there before is found only by proof: it was then seen to be of its own run."""
    for reading in readings:
        chains = ((reading.form, chain) for chain in {reading.last_chain, *reading.holds})
        for key in (*_proofs(reading), *(() if reading.earlier_ids else (*chains, *_signs(reading)))):
            index[key].append(run)


def _homes(members: list[Reading], index: Index) -> list[Group]:
    """The runs on disk that have something of an earlier run, the one with the most first."""
    has_records = any(reading.n_records for reading in members)
    shares = Counter[Group]()
    for reading in members:
        keys = list(_proofs(reading))
        # Equal arguments alone tell only of a run that left nothing else.
        if not reading.is_current and reading.is_evidence and (reading.n_records or not has_records):
            keys += [(reading.form, reading.last_chain), *_signs(reading)]
        for run in dict.fromkeys(run.root for key in keys for run in index.get(key, ())):
            shares[run] += 1 + reading.n_records
    return [run for run, _ in shares.most_common()]


def _restored(members: list[Reading], homes: list[Group], taken: set[int]) -> Group | None:
    keys = {reading.row_key for reading in members}
    members = [replace(reading, is_latest=reading.was_latest) for reading in members]
    past = [reading for reading in members if reading.is_evidence and not reading.is_current]

    def beyond(run: Group) -> list[Reading]:
        """The past readings that say more than a run's."""
        return [reading for reading in past if not any(other.continues(reading) for other in run.readings)]

    def lost_to(run: Group) -> list[Reading]:
        return [reading for reading in beyond(run) if reading.row_key not in taken]

    others = [home for home in homes if _is_another(Group(lost_to(home)), home, keys)]
    run, *parts = [home for home in homes if home not in others] or [Group([])]
    lost = lost_to(run)
    if not (lost or run.readings):
        return None
    # What it shares with other runs: their past readings, and the files that they wrote again as they were.
    elsewhere = {
        reading.row_key for home in others if lost for reading in home.readings if reading.is_current
    }
    shared = [reading for reading in members if reading.row_key in elsewhere]
    shared += [reading for reading in beyond(run) if reading.row_key in taken]
    whole = Group([*run.readings, *lost])
    added = lost + [
        reading
        for reading in shared
        if not conflicts.differ(Group([replace(reading, is_latest=True)]), whole)
    ]
    run.superseded += [reading for reading in past if reading not in added and reading.row_key not in taken]
    for reading in (reading for reading in added if reading.n_records):
        longer = (member for member in (*run.readings, *added) if member.is_latest and member is not reading)
        reading.is_latest &= not any(other.continues(reading) for other in longer)
    run.take(Group(added))
    # The files that held these together may be the ones that are gone.
    for part in parts if past else ():
        if all(reading.row_key in keys for reading in part.readings) and not conflicts.differ(part, run):
            run.take(part)
    chains = {reading.last_chain for reading in run.readings}
    described = [
        reading for reading in members if not reading.is_evidence and reading.part_of in (None, *chains)
    ]
    run.superseded += [
        reading
        for reading in members
        if not (reading.is_evidence or reading.is_current or reading in described)
    ]
    present = [reading for reading in described if reading.is_current and added]
    _add_descriptions(run, [reading for reading in described if not reading.is_current], present)
    return run


def _is_another(lost: Group, home: Group, keys: set[int]) -> bool:
    """Whether a run on disk contradicts an earlier one's past readings. What was there with them does not count."""
    if not lost.latest:
        return False
    ended = max((reading.written for reading in lost.finished), default=None)
    began_again = ended and any(
        reading.n_steps and reading.written > ended + SITTING_SECONDS for reading in home.latest
    )
    if began_again and not (home.finished or home.is_resumed):
        return True
    read = max(reading.last_read for reading in lost.readings)
    news = Group(
        [reading for reading in home.readings if reading.row_key not in keys or reading.last_read > read]
    )
    is_tracked = any(a.tracker_id and a.tracker_id == b.tracker_id for a in lost.latest for b in home.latest)
    differ = conflicts.ends_differ if is_tracked else conflicts.differ
    return bool(news.readings) and differ(lost, news) and differ(lost, home)


def _add_descriptions(run: Group, past: list[Reading], present: list[Reading]) -> None:
    """A description gives way to its file's new version, unless that was written after the run."""
    own = [*run.readings, *run.descriptions]
    read, written = (
        max(reading.last_read for reading in run.readings),
        max(reading.written for reading in run.readings),
    )
    for old in sorted(past, key=lambda reading: reading.last_read):
        new = next(
            (
                reading
                for reading in own
                if (reading.path, reading.form, reading.tracker_id) == (old.path, old.form, old.tracker_id)
            ),
            None,
        )
        if old.part_of is not None:
            is_needed = any(
                not reading.is_current and reading.last_chain == old.part_of for reading in run.readings
            )
        elif new is None:
            is_needed = not any(reading.continues(old) for reading in own)
        else:
            is_later = new.last_read > read or new.written > written + SITTING_SECONDS
            # These are corrected by hand.
            is_edited = bool(old.covers) or old.form == "model card"
            is_needed = (
                is_later
                and new in run.descriptions
                and new.is_current
                and not (is_edited or new.continues(old))
            )
            run.descriptions = [reading for reading in run.descriptions if not (is_needed and reading is new)]
        (run.descriptions if is_needed else run.superseded).append(replace(old, is_latest=True))
        own += [old] if is_needed else []
    run.descriptions += [
        new for new in present if all((reading.path, reading.form) != (new.path, new.form) for reading in own)
    ]
