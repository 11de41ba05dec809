"""Which readings of logs, output folders and trackers are one run.

A reading is a run as one version of a file shows it. `queries/derived/joining/log_members.sql` lists the readings.
Those of the files on disk are joined as if nothing had been ingested before. The others then go where they were.
"""

import hashlib
from collections import Counter, defaultdict
from dataclasses import MISSING, fields

import polars as pl

from ingest.records import polars_schema
from warehouse.write.resolve.joining.descriptions import add_descriptions
from warehouse.write.resolve.joining.groups import Group, Reading
from warehouse.write.resolve.joining.past import with_past
from warehouse.write.resolve.joining.roles import FORMS, roles
from warehouse.write.resolve.joining.rules import joined

# It ends the id that a run has in a warehouse that is being merged into this one.
FOREIGN = "+"


def members(rows: pl.DataFrame, taken: set[str]) -> pl.DataFrame:
    """The rows of `log_members`. A new run gets none of the ids that are `taken`."""
    rows = rows.sort("path", "last_read", "source_line", "last_chain")
    readings = [
        Reading(*row)
        for row in rows[[field.name for field in fields(Reading) if field.default is MISSING]].iter_rows()
    ]
    bars = {(bar.source_id, bar.part_of): bar for bar in readings if bar.part_of is not None}
    for reading in readings if bars else ():
        reading.bar = bars.get((reading.source_id, reading.last_chain))
    # Only damage leaves a run's reading neither on disk nor in an earlier run.
    present = [
        reading
        for reading in readings
        if reading.is_current or (reading.is_evidence and not reading.earlier_ids)
    ]
    runs = [run for run in joined(present) if any(reading.is_evidence for reading in run.readings)]
    add_descriptions(present, runs)
    earlier: dict[str, list[Reading]] = defaultdict(list)
    for reading in readings:
        for run_id in reading.earlier_ids:
            earlier[run_id].append(reading)
    runs, heirs = with_past(runs, earlier)
    ids = _ids(runs, earlier, heirs, taken.union(earlier))
    about = {run: {"run_id": ids[run], "doubt": _doubt(run, ids)} for run in runs}
    return pl.DataFrame(
        [row | about[run] for run in runs for row in roles(run)], polars_schema("log_members")
    )


def _doubt(run: Group, ids: dict[Group, str]) -> str | None:
    """What the files do not decide, and how the user can."""
    others = [other for other in dict.fromkeys(group.root for group in run.may_be) if other in ids]
    doubts = run.doubts
    if others and run not in others:
        named = " or ".join(f"{ids[other]} ({_name(other)})" for other in others)
        doubts = [
            f"it may be the same run as {named}. If so: tunehouse exclude {ids[run]} --reason doubled",
            *doubts,
        ]
    return "; ".join(doubts) or None


def _name(run: Group) -> str:
    return min(run.folders or [reading.path for reading in run.readings]).rpartition("/")[2]


def _ids(
    runs: list[Group], earlier: dict[str, list[Reading]], heirs: dict[str, Group], used: set[str]
) -> dict[Group, str]:
    """An id goes to the run that has most of what it had. Of several, a run keeps the oldest."""
    shares: dict[str, Counter[Group]] = defaultdict(Counter)
    for run in runs:
        for reading in run.readings:
            for run_id in reading.earlier_ids:
                shares[run_id][run] += 1 + reading.n_records
    heirs = {run_id: share.most_common(1)[0][0] for run_id, share in shares.items()} | heirs
    ids: dict[Group, str] = {}
    for old in sorted(
        heirs, key=lambda old: (FOREIGN in old, min(reading.ingested for reading in earlier[old]), old)
    ):
        if (run_id := old.removesuffix(FOREIGN)) == old or run_id not in used:
            used.add(ids.setdefault(heirs[old].root, run_id))
    openers = {run: min(run.readings, key=_seniority) for run in runs if run not in ids}
    for run, opener in sorted(openers.items(), key=lambda pair: (pair[1].path, pair[1].source_line)):
        name, rest = str(opener.first_chain), f":{opener.source_id}:{opener.source_line}"
        while (run_id := hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()[:16]) in used:
            name, rest = name + rest, "+"
        used.add(run_id)
        ids[run] = run_id
    return ids


def _seniority(reading: Reading) -> tuple[object, ...]:
    """A new run is named after its first reading in this order, so that the same files get the same id anywhere."""
    return (
        not reading.is_evidence,
        FORMS.get(reading.form, 3),
        not reading.n_records,
        not reading.n_steps,
        reading.path,
    )
