"""Give each run the files that only describe it: configs, headers, and descriptions of the system."""

import shlex
from collections import Counter, defaultdict

from ingest.vocabulary.folder_names import project_of
from warehouse.write.resolve.joining import conflicts
from warehouse.write.resolve.joining.groups import CONSOLE, RECORDING, Group, Reading
from warehouse.write.resolve.joining.matching import output_folders, shared_depth, upwards

Index = dict[tuple[str, object], list[Group]]
# A trainer saves a model's config and its arguments within this time, and no training takes less.
_SAVING_SECONDS = 5
# A tracker is started at most this long before the training.
_START_SECONDS = 600


def add_descriptions(readings: list[Reading], runs: list[Group]) -> None:
    taken = {reading for run in runs for reading in run.readings}
    index = _index(runs, has_covers=any(reading.covers for reading in readings))
    records = defaultdict(list)
    for record in (reading for reading in readings if reading.form.startswith(RECORDING)):
        records[record.directory].append(record)
        taken.add(record)
    for run in runs:
        run.descriptions += [log.bar for log in run.consoles if log.bar]
        # A recorded command may train several times.
        recorded = (record for place in run.directories for record in records.get(place, ()))
        run.descriptions += [record for record in recorded if record not in run.readings]
    files = [
        reading
        for reading in readings
        if not reading.is_evidence and reading.part_of is None and reading not in taken
    ]
    counts = Counter(place[:2] for place in {(file.directory, file.form, file.path) for file in files})
    for file in files:
        for run in _described(file, _candidates(file, index, counts[file.directory, file.form] == 1)):
            run.descriptions.append(file)
    for run in runs:
        _choose_weights(run)


def _choose_weights(run: Group) -> None:
    """An adapter beside a whole model was merged into it, or is left from an earlier run, with its model card."""
    files = {(reading.directory, reading.form): reading for reading in (*run.readings, *run.descriptions)}
    if not (
        both := [place for place, form in files if form == "adapter" and (place, "model config") in files]
    ):
        return
    stale = set()
    # The checkpoints that hold its own steps show what it trained.
    saved = {
        reading.directory
        for reading in run.readings
        if reading.n_steps and reading.folder != reading.directory
    }
    kinds = {
        form
        for place, form in files
        if form in ("adapter", "model config") and place in saved.difference(both)
    }
    for place in both:
        adapter, model = files[place, "adapter"], files[place, "model config"]
        arguments, card = files.get((place, "arguments")), files.get((place, "model card"))
        before = model.written - _SAVING_SECONDS
        # A model that was merged from the adapter is younger than the arguments.
        is_older = adapter.written < before and arguments and arguments.written > before
        if kinds == {"model config"} or (is_older and not kinds):
            stale |= {adapter.sha256, card and card.written < before and card.sha256}
        elif not kinds and abs(adapter.written - model.written) < _SAVING_SECONDS and not _states_method(run):
            run.doubts = [
                "its adapter may be left from an earlier run. "
                f"If it trained the whole model: tunehouse remove {shlex.quote(adapter.path)}"
            ]
    run.descriptions = [reading for reading in run.descriptions if reading.sha256 not in stale]


def _states_method(run: Group) -> bool:
    readings = (*run.readings, *run.descriptions)
    return any(
        reading.method and reading.form not in ("adapter", "model config", "model card")
        for reading in readings
    )


def _index(runs: list[Group], has_covers: bool) -> Index:
    index: Index = defaultdict(list)
    for run in runs:
        keys: set[tuple[str, object]] = {("output", key) for key in output_folders(run)}
        keys |= {("folder", folder) for folder in run.folders or run.directories}
        keys |= {("output folder", folder) for folder in run.folders}
        keys |= {("checkpoint", directory) for directory in run.directories}
        if run.starts and not any(reading.tracker_id for reading in run.readings):
            keys |= {("started", place) for folder in run.directories for place in upwards(folder, 6)}
        for reading in run.readings:
            if reading.form == CONSOLE and reading.is_only_run:
                keys.add(("stem", reading.stem))
            if has_covers:
                keys |= {
                    ("under", reading.path.rsplit("/", count)[0])
                    for count in range(1, reading.path.count("/"))
                }
        for key in keys:
            index[key].append(run)
    return index


def _candidates(file: Reading, index: Index, is_alone: bool) -> list[Group]:
    if file.covers:
        return index.get(("under", f"{file.folder}/{file.covers}"), [])
    if file.folder:
        # A checkpoint may be left from an earlier run, and an adapter may be saved in a folder below its run's.
        in_checkpoint = file.folder != file.directory and index.get(("checkpoint", file.directory))
        above = file.origin == "recorded" and index.get(("output folder", file.folder.rpartition("/")[0]))
        return in_checkpoint or index.get(("folder", file.folder)) or above or []
    if file.form == "bar":
        # Standard error may also have the bar of other work, which took another time.
        return [
            run
            for run in index.get(("stem", file.stem), [])
            if run.frameworks == {file.framework}
            and all(
                reading.runtime / 2 - 60 <= file.timed_ticks <= 1.01 * reading.runtime + 1
                for reading in run.finished
                if reading.runtime
            )
        ]
    if file.form == CONSOLE and (streams := index.get(("stem", file.stem))):
        # The header of a run that has since logged steps in this file describes no other.
        return [run for run in streams if all(reading.path != file.path for reading in run.readings)]
    if file.output_keys and (named := index.get(("output", file.output_keys[-1]))):
        depths = [max(shared_depth(file.directory, place) for place in run.directories) for run in named]
        deepest = max(depths)
        return [run for run, depth in zip(named, depths, strict=True) if depth == deepest]
    if file.started:
        near = index.get(("started", project_of(file.directory)), [])
        later = [run for run in near if 0 <= min(run.starts) - file.started <= _START_SECONDS]
        return later if len(later) == 1 else []
    # Of several configs in one folder, nothing says which was used.
    beside = index.get(("folder", file.directory), []) if is_alone else []
    named_otherwise = [run for run in beside if file.output_keys and run.output_keys]
    return [
        run
        for run in beside
        if (run.folders or (len(beside) == 1 and file.form != CONSOLE))
        and (run not in named_otherwise or file.output_keys[0] in output_folders(run))
    ]


def _described(file: Reading, runs: list[Group]) -> list[Group]:
    """A config is of all runs that it fits. What a run writes is of one: the nearest in place, and then in time."""
    is_output = file.folder is not None or file.form == CONSOLE
    # A config that contradicts its only run has merely been overridden, or edited since.
    if file.covers or (len(runs) == 1 and not is_output):
        return runs
    fitting = [run for run in runs if not conflicts.facts_differ(Group([file]), run)]
    if is_output and len(fitting) > 1:
        return [
            max(
                fitting,
                key=lambda run: (file.directory in run.directories, -run.time_from([file]), run.recency),
            )
        ]
    return fitting
