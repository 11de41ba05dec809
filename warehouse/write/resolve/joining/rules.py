"""Join the readings that show a run, by one rule after another. The surest rule is first."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import product

from ingest.vocabulary.folder_names import folder_keys
from warehouse.write.resolve.joining import conflicts, outside
from warehouse.write.resolve.joining.groups import CONSOLE, RECORDING, Group, Reading
from warehouse.write.resolve.joining.growth import grown
from warehouse.write.resolve.joining.matching import (
    agree,
    closeness,
    doubt,
    has_folder,
    has_same_runtime,
    join,
    named_output,
    output_folders,
    stems,
)

# As `torchrun --log-dir` names them, and as scripts do: rank3.log, train.node_1.out, rank_0/log.txt, workerlog.2.
_TORCHRUN = re.compile(r"(.*/[^/]+)(_\w{8}/attempt_\d+/\d+)/std(?:out|err)\.log")
_RANK = re.compile(
    r"(.*(?:(?<![a-z])(?:rank|node|worker|proc)[-_]?|workerlog\.))(\d+)((?:\D[^/]*)?(?:/[^/]*)?)",
    re.IGNORECASE,
)


def launch_of(path: str) -> list[str]:
    """What the paths of the logs of one launch begin with."""
    return [found[1] for pattern in (_TORCHRUN, _RANK) if (found := pattern.fullmatch(path))]


def _logs(groups: list[Group]) -> list[tuple[Reading, int, Group]]:
    """The readings of consoles, each with its place among the runs of its file, counted from the last."""
    logs = [(reading, group) for group in groups for reading in group.readings if reading.form == CONSOLE]
    seen, found = Counter[str](), []
    for log, group in sorted(logs, key=lambda pair: -pair[0].source_line):
        found.append((log, seen[log.path], group))
        seen[log.path] += 1
    return found


def _unite(groups: list[Group]) -> None:
    for group in groups[1:]:
        if group.root is not groups[0].root:
            groups[0].root.take(group.root)


def recorded_together(groups: list[Group]) -> None:
    """The folder of `tunehouse run` has a record and a console for each node."""
    parts = defaultdict(list)
    for group in groups:
        for record in (reading for reading in group.readings if reading.form == RECORDING):
            parts[record.directory, 0].append(group)
    for log, place, group in _logs(groups) if parts else ():
        if (log.directory, 0) in parts:
            log.rank = log.path.rpartition("/")[2]
            parts[log.directory, place].append(group)
    for together in parts.values():
        _unite(together)


def ranks_of_one_launch(groups: list[Group]) -> None:
    """Each process has a log of its own. A sweep over LoRA's rank has none of rank 0, or has logs that differ."""
    launches = defaultdict(list)
    for log, place, group in _logs(groups):
        if found := _TORCHRUN.fullmatch(log.path):
            launches[log.directory.rpartition("/")[0], "", place].append((log, found[2], group))
        elif found := _RANK.fullmatch(log.path):
            launches[found[1], found[3].partition(".")[0], place].append((log, found[2], group))
    for (start, *_), logs in launches.items():
        first, is_sure = Group([max(logs, key=lambda log: log[0].n_records)[0]]), "/attempt_" in start
        is_alike = not any(
            conflicts.ends_differ(first, group) or conflicts.headers_differ(first, group)
            for *_, group in logs
        )
        if is_sure or (is_alike and any(int(rank) == 0 for _, rank, _ in logs)):
            for log, rank, _ in logs:
                log.rank = rank
            _unite([group for *_, group in logs])


def nodes_of_one_launch(groups: list[Group]) -> None:
    """On each node torchrun adds other letters to the launch's name. Their logs end at the same moment."""

    def names(group: Group) -> set[str]:
        return {
            found[1]
            for reading in group.readings
            if reading.rank and (found := _TORCHRUN.fullmatch(reading.path))
        }

    def is_alike(one: Group, other: Group) -> bool:
        return conflicts.share_first_loss(one, other) and not conflicts.headers_differ(one, other)

    def lacks_ranks(*nodes: Group) -> int:
        """By the GPUs that a header states. Without a header it is 0."""
        logs = [log for node in nodes for log in node.consoles]
        stated = max(log.num_gpus or 0 for log in logs)
        return stated and stated - len({log.directory for log in logs})

    def fits(one: Group, other: Group) -> bool:
        pairs = list(product(one.latest, other.latest))
        gaps = [a.last_seen - b.last_seen for a, b in pairs if a.last_seen and b.last_seen]
        # A copy has new times of modification, so they count only for a launch that had more ranks than these.
        if not gaps and lacks_ranks(one) > 0 <= lacks_ranks(one, other) and one.last_step == other.last_step:
            gaps = [a.written - b.written for a, b in pairs]
        return any(abs(gap) < 5 for gap in gaps) and is_alike(one, other)

    def may_fit(one: Group, other: Group) -> bool:
        has_clock = any(log.last_seen for log in one.consoles)
        is_open = lacks_ranks(one, other) >= 0 and (lacks_ranks(one) > 0 or not one.time_from(other.readings))
        return not has_clock and is_open and one.last_step == other.last_step and is_alike(one, other)

    join(groups, names, fits=fits)
    doubt(groups, names, names, may_fit, lambda group: bool(names(group)))


def same_checkpoint(groups: list[Group]) -> None:
    """The files of a checkpoint are written together."""

    def checkpoints(group: Group) -> list[str]:
        return [
            reading.directory
            for reading in group.readings
            if reading.folder not in (None, reading.directory) and not reading.started
        ]

    join(
        groups, checkpoints, fits=lambda one, other: not conflicts.facts_differ(one, other), seeks=has_folder
    )


def same_tracker_id(groups: list[Group]) -> None:
    """Unless a script trained several times under it."""
    join(
        groups,
        lambda group: {reading.tracker_id for reading in group.latest if reading.tracker_id},
        fits=lambda one, other: (
            not (conflicts.ends_differ(one, other) or conflicts.shares_a_file(one, other))
        ),
        seeks=lambda group: True,
    )


def output_and_error(groups: list[Group]) -> None:
    """Standard error has the header and the failure of the run whose steps went to standard output."""
    join(
        groups,
        stems,
        fits=lambda one, other: {reading.path for reading in one.latest}.isdisjoint(
            reading.path for reading in other.latest
        ),
        seeks=lambda group: (
            not any(reading.n_steps or reading.runtime or reading.folder for reading in group.latest)
        ),
        is_sure=False,
    )


def same_folder(groups: list[Group]) -> None:
    """A folder holds as many runs as its files contradict each other."""
    by_folder: dict[str, list[Group]] = defaultdict(list)
    for group in filter(has_folder, groups):
        by_folder[group.folders[0]].append(group)
    for inside in by_folder.values():
        found: list[Group] = []
        # The files of a run's end show that it was resumed, so they come before its earlier sessions.
        inside.sort(
            key=lambda run: (
                bool(run.finished),
                run.is_resumed,
                bool(run.starts),
                _n_records(run) > 0,
                run.recency,
            )
        )
        for group in reversed(inside):
            fitting = [run for run in found if has_same_runtime(group, run) or agree(group, run)]
            if len(fitting) > 1:
                fitting = [max(fitting, key=lambda run: closeness(group, run))]
            if fitting:
                fitting[0].take(group)
            else:
                found.append(group)


def _n_records(group: Group) -> int:
    return sum(reading.n_records for reading in group.readings)


def resumed_before_logging(groups: list[Group]) -> None:
    """A checkpoint is from before a session and its first logged step. A fresh start would have replaced it."""
    early = defaultdict(list)
    for saved in (reading for group in groups for reading in group.readings):
        if saved.form == "state" and saved.last_step and not (saved.n_steps or saved.ending):
            early[saved.folder].append(saved)
    for group in groups if early else ():
        for session in group.latest:
            if session.started and session.first_step and session.folder:
                session.is_resumed |= any(
                    saved.written < session.started
                    and (saved.last_step or 0) < session.first_step
                    and not conflicts.facts_differ(Group([saved]), Group([session]))
                    for saved in early[session.folder]
                )
        group.forget()


def restarted_or_resumed(groups: list[Group]) -> None:
    """Nothing shows whether a run that crashed before it logged a step had saved a checkpoint for the next."""

    def is_bare(group: Group) -> bool:
        has_crashed = any(reading.ending == "crash" for reading in group.latest)
        return has_crashed and not any(reading.n_steps for reading in group.readings)

    def may_fit(crashed: Group, run: Group) -> bool:
        shows_start = any(log.bar and not log.is_resumed for log in run.consoles)
        is_later = run.last_step > 0 and run.recency > crashed.recency
        return is_later and not (shows_start or conflicts.facts_differ(crashed, run))

    def places(group: Group) -> list[str]:
        return [*(group.folders or group.directories), *named_output(group)]

    doubt(groups, lambda group: [*group.folders, *output_folders(group)], places, may_fit, is_bare)


def resumed_elsewhere(groups: list[Group]) -> None:
    """Some trainers resume into a new folder."""

    def resumed_folders(group: Group) -> set[str]:
        own = {key for folder in group.folders for key in folder_keys(folder)}
        return {reading.resumed_key for reading in group.latest if reading.resumed_key} - own

    def goes_on_from(later: Group, earlier: Group) -> bool:
        return (
            _is_elsewhere(later, earlier)
            and not earlier.finished
            and not conflicts.facts_differ(later, earlier)
        )

    join(groups, output_folders, resumed_folders, goes_on_from, has_folder, is_sure=False)


def _is_elsewhere(one: Group, other: Group) -> bool:
    return bool(other.folders) and set(one.folders).isdisjoint(other.folders)


def copied_folder(groups: list[Group]) -> None:
    """Two folders have the same times and the same arguments."""

    def times(group: Group) -> set[Hashable]:
        own = [reading for reading in group.latest if reading.folder]
        return {
            *(
                reading.first_chain
                for reading in own
                if reading.is_timed and (reading.started or not reading.runtime)
            ),
            *(f"{reading.runtime:.6g}" for reading in own if reading.runtime),
        }

    def fits(one: Group, other: Group) -> bool:
        if not _is_elsewhere(one, other) or conflicts.ends_differ(one, other):
            return False
        first, second = _arguments(one), _arguments(other)
        return not (first and second and first.isdisjoint(second)) and any(
            (a.is_timed and b.continues(a)) or (a.form != b.form and conflicts.has_same_summary(a, b))
            for a, b in product(one.latest, other.latest)
            if a.folder and b.folder
        )

    join(groups, times, fits=fits, seeks=has_folder)


def _arguments(group: Group) -> set[int]:
    return {reading.first_chain for reading in group.readings if reading.form == "arguments"}


def copied_while_training(groups: list[Group]) -> None:
    """Checkpoints hold no time. A copy has its original's times, or is younger and not where its arguments say."""

    def is_at_home(group: Group) -> bool:
        return any(set(named_output(group)) & set(folder_keys(folder)) for folder in group.folders)

    def is_copy(copy: Group, run: Group) -> bool:
        pairs = [(a, b) for a, b in product(copy.readings, run.readings) if a.n_steps and b.continues(a)]
        lags = [a.written - b.written for a, b in pairs if a.sha256 == b.sha256]
        is_away = is_at_home(run) and not is_at_home(copy) and min(lags, default=0) > -1
        return bool(pairs) and (0 in lags or is_away) and _is_elsewhere(copy, run) and agree(copy, run)

    join(groups, _arguments, fits=is_copy, seeks=lambda group: has_folder(group) and not group.finished)


def saved_apart(groups: list[Group]) -> None:
    """A model that was saved apart from its run's folder has only the trainer's arguments with it."""

    def is_model(group: Group) -> bool:
        return has_folder(group) and not any(
            reading.n_records or reading.last_step for reading in group.readings
        )

    def origins(group: Group) -> set[Hashable]:
        return set() if is_model(group) else {*output_folders(group), *group.folders, *_arguments(group)}

    def sought(group: Group) -> set[Hashable]:
        return {
            *named_output(group),
            *(folder.rpartition("/")[0] for folder in group.folders),
            *_arguments(group),
        }

    def is_saved_from(model: Group, run: Group) -> bool:
        is_in_its_own_folder = not set(named_output(model)).isdisjoint(folder_keys(model.folders[0]))
        return has_folder(run) and not is_in_its_own_folder and agree(model, run)

    join(groups, origins, sought, is_saved_from, is_model, is_sure=False)


RULES = (
    recorded_together,
    ranks_of_one_launch,
    nodes_of_one_launch,
    same_checkpoint,
    same_tracker_id,
    output_and_error,
    resumed_before_logging,
    same_folder,
    resumed_elsewhere,
    copied_folder,
    copied_while_training,
    saved_apart,
    *outside.RULES,
    restarted_or_resumed,
)


def joined(readings: list[Reading]) -> list[Group]:
    evidence = [reading for reading in readings if reading.is_evidence]
    tracked = {reading.tracker_id for reading in evidence} - {None}
    groups = grown([reading for reading in evidence if reading.n_records])
    groups += [
        Group([reading])
        for reading in readings
        if (not reading.n_records if reading.is_evidence else reading.tracker_id in tracked)
    ]
    for rule in RULES:
        rule(groups)
        groups = [group for group in groups if not group.merged_into]
    return groups
