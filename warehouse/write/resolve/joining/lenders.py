"""Give each run the files that only describe it: configs, headers, and descriptions of the system."""

from collections import defaultdict
from collections.abc import Iterator

from warehouse.write.resolve.joining import conflicts
from warehouse.write.resolve.joining.groups import CONSOLE, Group, Reading
from warehouse.write.resolve.joining.rules import output_folders, shared_depth

Index = dict[tuple[str, object], list[Group]]


def lend(readings: list[Reading], runs: list[Group]) -> None:
    taken = {each for run in runs for each in run.readings}
    index = _index(runs, has_covers=any(each.covers for each in readings))
    versions: dict[object, list[Reading]] = defaultdict(list)
    parts = {}
    for each in sorted(readings, key=lambda each: each.version):
        if each.part_of is not None:
            parts[each.path, each.part_of] = each
        elif not each.is_evidence and each not in taken:
            versions[each.path, each.form, each.origin, each.tracker_id, *each.output_keys].append(each)
    for run in runs:
        run.lenders += [part for each in run.latest if (part := parts.get((each.path, each.last_chain)))]
    neighbours = defaultdict(set)
    for each, *_ in versions.values():
        neighbours[each.directory, each.form].add(each.path)
    for file in versions.values():
        is_alone = len(neighbours[file[0].directory, file[0].form]) == 1
        for run, version in _borrowers(file, _candidates(file[-1], index, is_alone)):
            run.lenders.append(version)


def _index(runs: list[Group], has_covers: bool) -> Index:
    index: Index = defaultdict(list)
    for run in runs:
        keys: set[tuple[str, object]] = {("output", key) for key in output_folders(run)}
        keys |= {("folder", folder) for folder in run.folders or run.directories}
        keys |= {("output folder", folder) for folder in run.folders}
        keys |= {("checkpoint", directory) for directory in run.directories}
        for each in run.readings:
            if each.form == CONSOLE and each.is_only_run:
                keys.add(("stem", each.stem))
            if has_covers:
                keys |= {
                    ("under", each.path.rsplit("/", count)[0]) for count in range(1, each.path.count("/"))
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
    if file.form == CONSOLE and (streams := index.get(("stem", file.stem))):
        # The header of a run that has since logged steps in this file lends nothing to another.
        return [run for run in streams if all(each.path != file.path for each in run.readings)]
    if file.output_keys and (named := index.get(("output", file.output_keys[-1]))):
        depths = [max(shared_depth(file.directory, each) for each in run.directories) for run in named]
        deepest = max(depths)
        return [run for run, depth in zip(named, depths, strict=True) if depth == deepest]
    # Of several configs in one folder, nothing says which was used.
    beside = index.get(("folder", file.directory), []) if is_alone else []
    named_otherwise = [run for run in beside if file.output_keys and run.output_keys]
    return [
        run
        for run in beside
        if (run.folders or (len(beside) == 1 and file.form != CONSOLE))
        and (run not in named_otherwise or file.output_keys[0] in output_folders(run))
    ]


def _borrowers(versions: list[Reading], runs: list[Group]) -> Iterator[tuple[Group, Reading]]:
    """Each run with the version of the file that is about it."""
    newest = versions[-1]
    if newest.covers:
        yield from ((run, newest) for run in runs)
        return
    is_output = newest.folder is not None or newest.form == CONSOLE
    later: Group | None = None
    for run in sorted(runs, key=lambda each: each.recency, reverse=True):
        # A config that contradicts its only run has merely been overridden, or edited since.
        is_only = len(runs) == 1 and not is_output
        fitting = [each for each in versions if is_only or not conflicts.facts_differ(Group([each]), run)]
        current = [each for each in fitting if each.ingested <= run.ingested]
        if not is_output:
            chosen = current[-1:] or fitting[:1]
        elif later is None:
            chosen = fitting[-1:]
        else:
            # A later run has written the file anew, unless this one was ingested before.
            chosen = current[-1:] if run.ingested < later.ingested else []
        for version in chosen:
            later = run
            yield run, version
