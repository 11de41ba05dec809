"""Join the readings that show a run, by one rule after another. The surest rule is first."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import product, takewhile

from ingest.vocabulary.folder_names import folder_keys
from warehouse.write.resolve.joining import conflicts
from warehouse.write.resolve.joining.groups import CONSOLE, Group, Reading
from warehouse.write.resolve.joining.growth import grown

Keys = Callable[[Group], Iterable[Hashable]]
Fits = Callable[[Group, Group], bool]
# A key that more groups share than this tells nothing.
_CROWD = 200


def _hashed(paths: Iterable[str]) -> set[str]:
    return {key for path in paths for key in folder_keys(path)[:1]}


_COMMON_NAMES = _hashed(
    ("output", "outputs", "out", "train", "training", "log", "logs", "results", "run", "stdout")
)


def runs(readings: list[Reading]) -> list[Group]:
    evidence = [each for each in readings if each.is_evidence]
    groups = grown([each for each in evidence if each.n_records])
    tracked = {each.tracker_id for each in evidence} - {None}
    groups += [
        Group([each])
        for each in readings
        if (not each.n_records if each.is_evidence else each.tracker_id in tracked and each.is_latest)
    ]
    groups = _join(
        groups, _checkpoints, fits=lambda a, b: not conflicts.facts_differ(a, b), seeks=_has_folder
    )
    groups = _join(groups, _tracker_ids, fits=_is_one_record, seeks=lambda group: True)
    groups = _join(groups, _stems, fits=_is_other_stream, seeks=_has_no_steps, is_sure=False)
    groups = _in_folders(groups)
    groups = _join(groups, output_folders, _resumed_folders, _goes_on_from, _has_folder, is_sure=False)
    groups = _join(groups, _copy_keys, fits=_Copies(readings).fit, seeks=_has_folder)
    groups = _join(groups, _keys_in_copied_folders(groups), fits=_is_elsewhere, seeks=_has_folder)
    groups = _join(groups, _origins, _sought_origins, _is_saved_from, _is_saved_model, is_sure=False)
    return _join_outsiders(groups)


def _join_outsiders(groups: list[Group]) -> list[Group]:
    """Logs and trackers' records, which lie in no run's folder."""
    # Projects use the same names, so a name counts far away only for files that have no run's folder near them.
    homes = {f"{place}/" for group in groups for folder in group.folders for place in _upwards(folder, 4)}

    def is_near(one: Group, other: Group) -> bool:
        places = (f"{each}/" for each in other.folders or other.directories)
        return any(place.startswith(tuple(one.projects)) for place in places)

    def is_in_reach(one: Group, other: Group) -> bool:
        return bool(other.folders) and homes.isdisjoint(one.projects)

    # The keys that a run offers, those that a file seeks, the test of a pair, and whether the rule is sure.
    rules: list[tuple[Keys, Keys, Fits, bool]] = [
        (_runtimes, _near_runtimes, _both(is_near, _has_same_runtime), True),
        (output_folders, named_output, _both(is_near, _agree), False),
        (_names, _sought_names, _both(is_near, _is_namesake), False),
        (_folders, surroundings, _agree, False),
        (_runtimes, _near_runtimes, _both(_has_same_digits, _has_same_runtime), True),
        (output_folders, named_output, _both(is_in_reach, _agree), False),
        (_names, _sought_names, _both(is_in_reach, _is_namesake), False),
        (_neighbourhood, _directories, _open_alike, False),
        (_start_times, _near_start_times, _agree, False),
    ]
    for offered, sought, fits, is_sure in rules:
        groups = _join(groups, offered, sought, fits, is_sure=is_sure)
    return groups


def _both(first: Fits, second: Fits) -> Fits:
    return lambda one, other: first(one, other) and second(one, other)


def _has_folder(group: Group) -> bool:
    return bool(group.folders)


def _agree(one: Group, other: Group) -> bool:
    return not conflicts.differ(one, other)


def _join(
    groups: list[Group],
    offered: Keys,
    sought: Keys | None = None,
    fits: Fits = _agree,
    seeks: Callable[[Group], bool] = lambda group: not group.folders,
    is_sure: bool = True,
) -> list[Group]:
    """Each group that seeks joins the closest that fits, among those with the first of its keys that has any.

    Unless the rule is sure, it joins none where runs of two folders are equally close.
    """
    index: dict[Hashable, list[Group]] = defaultdict(list)
    seekers = [group for group in groups if seeks(group)]
    for group in groups if seekers else ():
        for key in set(offered(group)):
            index[key].append(group)
    for seeker in seekers:
        if seeker.merged_into or not seeks(seeker):
            continue
        found = (
            each.root for key in (sought or offered)(seeker) for each in _few(index.get(key, []), is_sure)
        )
        fitting = [each for each in dict.fromkeys(found) if each is not seeker and fits(seeker, each)]
        ranked = sorted(fitting, key=lambda each: closeness(seeker, each), reverse=True)
        if ranked and (is_sure or len(ranked) == 1 or not _is_a_tie(seeker, *ranked[:2])):
            ranked[0].take(seeker)
    return [group for group in groups if not group.merged_into]


def _few(groups: list[Group], is_sure: bool) -> list[Group]:
    return groups[:_CROWD] if is_sure or len(groups) <= _CROWD else []


def _is_a_tie(seeker: Group, best: Group, second: Group) -> bool:
    is_one_place = best.folders == second.folders and (best.folders or not conflicts.differ(best, second))
    return not is_one_place and closeness(seeker, best)[:-1] == closeness(seeker, second)[:-1]


def closeness(one: Group, other: Group) -> tuple[object, ...]:
    pairs = list(product(one.latest, other.latest))
    runtimes = [abs(a.runtime - b.runtime) for a, b in pairs if a.runtime and b.runtime]
    places = product(one.directories, other.folders or other.directories)
    return (
        not set(named_output(one)).isdisjoint(output_folders(other))
        or not _sought_names(one).isdisjoint(_names(other)),
        any(conflicts.has_same_summary(a, b) for a, b in pairs),
        bool(other.folders),
        -min(runtimes, default=math.inf),
        -min((abs(a - b) for a, b in product(one.starts, other.starts)), default=math.inf),
        any(conflicts.opens_alike(a, b) for a, b in pairs),
        one.has_failed == other.has_failed,
        max(shared_depth(a, b) for a, b in places),
        (-abs(one.ingested - other.ingested), *other.recency),
    )


def shared_depth(one: str, other: str) -> int:
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _in_folders(groups: list[Group]) -> list[Group]:
    """A folder holds as many runs as its files contradict each other."""
    by_folder: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        if group.folders:
            by_folder[group.folders[0]].append(group)
    for inside in by_folder.values():
        found: list[Group] = []
        # The files of a run's end show that it was resumed, so they come before its earlier sessions.
        inside.sort(key=lambda each: (bool(each.finished), each.is_resumed, bool(each.starts), each.recency))
        for group in reversed(inside):
            fitting = [each for each in found if _has_same_runtime(group, each) or _agree(group, each)]
            if len(fitting) > 1:
                fitting = [max(fitting, key=lambda each: closeness(group, each))]
            if fitting:
                fitting[0].take(group)
            else:
                found.append(group)
    return [group for group in groups if not group.merged_into]


def _checkpoints(group: Group) -> list[Hashable]:
    """The files of a checkpoint are written together."""
    return [
        (each.directory, each.ingested)
        for each in group.readings
        if each.folder not in (None, each.directory) and not each.started
    ]


def _tracker_ids(group: Group) -> set[Hashable]:
    return {each.tracker_id for each in group.latest if each.tracker_id}


def _is_one_record(one: Group, other: Group) -> bool:
    """A script may train several times under one tracker's id."""
    return not (conflicts.ends_differ(one, other) or conflicts.shares_a_file(one, other))


def _stems(group: Group) -> list[Hashable]:
    return [each.stem for each in group.latest if each.form == CONSOLE and each.is_only_run]


def _has_no_steps(group: Group) -> bool:
    return not any(each.n_steps or each.runtime or each.folder for each in group.latest)


def _is_other_stream(one: Group, other: Group) -> bool:
    """Standard error has the header and the failure of the run whose steps went to standard output."""
    return {each.path for each in one.latest}.isdisjoint(each.path for each in other.latest)


def _runtimes(group: Group) -> set[int]:
    """Classes as wide as a console's rounding."""
    return {int(1500 * math.log(each.runtime + 1)) for each in group.finished if each.runtime}


def _near_runtimes(group: Group) -> list[int]:
    return [key + offset for key in _runtimes(group) for offset in (0, -1, 1)]


def _has_same_runtime(one: Group, other: Group) -> bool:
    is_same = any(conflicts.has_same_summary(a, b) for a, b in product(one.finished, other.finished))
    return is_same and not (
        conflicts.facts_differ(one, other)
        or conflicts.shares_a_file(one, other)
        or conflicts.starts_differ(one, other)
    )


def _has_same_digits(one: Group, other: Group) -> bool:
    """Far away, a runtime counts only if it is the same to the four digits of a console."""
    printed = [{f"{each.runtime:.4g}" for each in group.finished if each.runtime} for group in (one, other)]
    return not printed[0].isdisjoint(printed[1])


def _resumed_folders(group: Group) -> set[str]:
    own = {key for folder in group.folders for key in folder_keys(folder)}
    return {each.resumed_key for each in group.latest if each.resumed_key} - own


def _goes_on_from(later: Group, earlier: Group) -> bool:
    """Some trainers resume into a new folder."""
    is_elsewhere = bool(earlier.folders) and _is_elsewhere(later, earlier)
    return is_elsewhere and not earlier.finished and not conflicts.facts_differ(later, earlier)


class _Copies:
    """Two folders are one run only if one is a copy of the other: they have the same times and the same configs."""

    def __init__(self, readings: list[Reading]) -> None:
        self._configs: dict[str | None, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
        for each in readings:
            if not each.n_records and not each.last_step:
                self._configs[each.folder][each.form].add(each.first_chain)

    def fit(self, one: Group, other: Group) -> bool:
        if not other.folders or one.folders[0] == other.folders[0] or conflicts.ends_differ(one, other):
            return False
        first, second = self._configs[one.folders[0]], self._configs[other.folders[0]]
        if any(first[form].isdisjoint(second[form]) for form in first.keys() & second.keys()):
            return False
        return any(
            (a.is_timed and a.last_chain in (b.last_chain, *b.holds))
            or (a.form != b.form and conflicts.has_same_summary(a, b))
            for a, b in product(one.latest, other.latest)
            if a.folder and b.folder
        )


def _copy_keys(group: Group) -> set[Hashable]:
    own = [each for each in group.latest if each.folder]
    return {
        *(each.first_chain for each in own if each.is_timed and (each.started or not each.runtime)),
        *(f"{each.runtime:.6g}" for each in own if each.runtime),
    }


def _keys_in_copied_folders(groups: list[Group]) -> Keys:
    """Once one run shows two folders to be copies, so are their other runs, even those without times."""
    originals = {
        folder: group.folders[0] for group in groups if len(group.folders) > 1 for folder in group.folders
    }
    return lambda group: {
        (originals[each.folder], each.sha256)
        for each in group.latest
        if each.n_steps and each.folder in originals
    }


def _is_elsewhere(one: Group, other: Group) -> bool:
    return set(one.folders).isdisjoint(other.folders)


def _is_saved_model(group: Group) -> bool:
    """A model that was saved apart from its run's folder has only the trainer's arguments with it."""
    return bool(group.folders) and not any(each.n_records or each.last_step for each in group.readings)


def _origins(group: Group) -> set[Hashable]:
    if _is_saved_model(group):
        return set()
    return {
        *output_folders(group),
        *group.folders,
        *(each.first_chain for each in group.latest if not each.n_records),
    }


def _sought_origins(group: Group) -> set[Hashable]:
    parents = (folder.rpartition("/")[0] for folder in group.folders)
    return {*named_output(group), *parents, *(each.first_chain for each in group.latest)}


def _is_saved_from(model: Group, run: Group) -> bool:
    is_in_its_own_folder = not set(named_output(model)).isdisjoint(folder_keys(model.folders[0]))
    return bool(run.folders) and not is_in_its_own_folder and _agree(model, run)


def output_folders(group: Group) -> set[str]:
    return {key for keys in (*map(folder_keys, group.folders), *group.output_keys) for key in keys}


def named_output(group: Group) -> list[str]:
    return [keys[-1] for keys in group.output_keys]


def _names(group: Group) -> set[str]:
    """As hashes, which is how the name of an output folder is stored."""
    names = (*group.folders, *(each.run_name for each in group.latest if each.run_name))
    return {*_hashed(names), *(keys[0] for keys in group.output_keys)} - _COMMON_NAMES


def _sought_names(group: Group) -> set[str]:
    """A log is often named after its run."""
    names = (*map(str, _stems(group)), *(each.run_name for each in group.latest if each.run_name))
    return _hashed(names) - _COMMON_NAMES


def _is_namesake(one: Group, other: Group) -> bool:
    """Logs of one name may be those of a sweep, of which one was resumed."""
    return any(each.form != CONSOLE for each in (*one.latest, *other.latest)) and _agree(one, other)


def _folders(group: Group) -> list[str]:
    return group.folders


def _directories(group: Group) -> list[str]:
    return group.directories


def surroundings(group: Group) -> list[str]:
    """The folders that its files lie in, as far up as a tracker's are from the folder that it was started in."""
    return [place for each in group.directories for place in _upwards(each, 3)]


def _upwards(folder: str, levels: int) -> list[str]:
    return [folder.rsplit("/", count)[0] for count in range(levels + 1)]


def _neighbourhood(group: Group) -> list[str]:
    return [place for each in group.folders for place in _upwards(each, 4)[1:]]


def _open_alike(one: Group, other: Group) -> bool:
    return any(conflicts.opens_alike(a, b) for a, b in product(one.latest, other.latest)) and _agree(
        one, other
    )


def _start_times(group: Group) -> set[int]:
    return {int(each // 5) for each in group.starts}


def _near_start_times(group: Group) -> list[int]:
    return [key + offset for key in _start_times(group) for offset in (0, -1, 1)]
