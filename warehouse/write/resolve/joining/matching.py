"""How a rule joins groups of readings: by a key that they share, a test of the pair, and their closeness."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import product, takewhile

from ingest.vocabulary.folder_names import folder_keys
from warehouse.write.resolve.joining import conflicts
from warehouse.write.resolve.joining.groups import CONSOLE, Group

Keys = Callable[[Group], Iterable[Hashable]]
# A key that more groups share than this tells nothing.
_CROWD = 200
_COMMON_NAMES = (
    "output",
    "outputs",
    "out",
    "train",
    "training",
    "log",
    "logs",
    "results",
    "run",
    "stdout",
    "console",
)
_COMMON_KEYS = {folder_keys(name)[0] for name in _COMMON_NAMES}


def agree(one: Group, other: Group) -> bool:
    return not conflicts.differ(one, other)


def has_folder(group: Group) -> bool:
    return bool(group.folders)


def join(
    groups: list[Group],
    offered: Keys,
    sought: Keys | None = None,
    fits: Callable[[Group, Group], bool] = agree,
    seeks: Callable[[Group], bool] = lambda group: not group.folders,
    is_sure: bool = True,
) -> None:
    """Each group that seeks joins the closest that fits, among those with the first of its keys that has any.

    Unless the rule is sure, it joins none where runs of two folders are equally close, and is left in doubt.
    """
    for seeker, fitting in candidates(groups, offered, sought or offered, fits, seeks, is_sure):
        ranked = sorted(fitting, key=lambda group: closeness(seeker, group), reverse=True)
        if ranked and (is_sure or len(ranked) == 1 or not _is_a_tie(seeker, *ranked[:2])):
            ranked[0].take(seeker)
        elif ranked:
            seeker.may_be = seeker.may_be or ranked[:2]


def doubt(
    groups: list[Group],
    offered: Keys,
    sought: Keys,
    fits: Callable[[Group, Group], bool],
    seeks: Callable[[Group], bool],
) -> None:
    """Each group that seeks may be a part of those that fit. Of two that fit each other, one says so."""
    for seeker, fitting in candidates(groups, offered, sought, fits, seeks):
        seeker.may_be = seeker.may_be or [group for group in fitting if seeker not in group.may_be][:2]


def candidates(
    groups: list[Group],
    offered: Keys,
    sought: Keys,
    fits: Callable[[Group, Group], bool],
    seeks: Callable[[Group], bool],
    is_sure: bool = True,
) -> Iterator[tuple[Group, list[Group]]]:
    """Each group that still seeks when its turn comes, with those that have one of its keys and fit."""
    index: dict[Hashable, list[Group]] = defaultdict(list)
    seekers = [group for group in groups if seeks(group)]
    for group in groups if seekers else ():
        for key in set(offered(group)):
            index[key].append(group)
    for seeker in seekers:
        if seeks(seeker) and not seeker.merged_into:
            found = dict.fromkeys(
                group.root for key in sought(seeker) for group in _few(index.get(key, []), is_sure)
            )
            yield seeker, [group for group in found if group is not seeker and fits(seeker, group)]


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
        or not sought_names(one).isdisjoint(own_names(other)),
        any(conflicts.has_same_summary(a, b) for a, b in pairs),
        bool(other.folders),
        -min(runtimes, default=math.inf),
        -min((abs(a - b) for a, b in product(one.starts, other.starts)), default=math.inf),
        any(conflicts.opens_alike(a, b) for a, b in pairs),
        one.has_failed == other.has_failed,
        max(shared_depth(a, b) for a, b in places),
        (-one.time_from(other.readings), *other.recency),
    )


def shared_depth(one: str, other: str) -> int:
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def upwards(folder: str, levels: int) -> list[str]:
    return [folder.rsplit("/", count)[0] for count in range(levels + 1)]


def output_folders(group: Group) -> set[str]:
    return {key for keys in (*map(folder_keys, group.folders), *group.output_keys) for key in keys}


def named_output(group: Group) -> list[str]:
    return [keys[-1] for keys in group.output_keys]


def stems(group: Group) -> list[Hashable]:
    return [reading.stem for reading in group.latest if reading.form == CONSOLE and reading.is_only_run]


def own_names(group: Group) -> set[str]:
    """As hashes, which is how the name of an output folder is stored."""
    names = (*group.folders, *(reading.run_name for reading in group.latest if reading.run_name))
    return _hashed(names) | {keys[0] for keys in group.output_keys} - _COMMON_KEYS


def sought_names(group: Group) -> set[str]:
    """A log is often named after its run."""
    names = (*map(str, stems(group)), *(reading.run_name for reading in group.latest if reading.run_name))
    return _hashed(names)


def has_same_runtime(one: Group, other: Group) -> bool:
    is_same = any(conflicts.has_same_summary(a, b) for a, b in product(one.finished, other.finished))
    return is_same and not (
        conflicts.facts_differ(one, other)
        or conflicts.shares_a_file(one, other)
        or conflicts.starts_differ(one, other)
    )


def _hashed(paths: Iterable[str]) -> set[str]:
    return {key for path in paths for key in folder_keys(path)[:1]} - _COMMON_KEYS
