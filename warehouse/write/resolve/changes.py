"""Say how stored runs changed when their files were read again, or their derived SQL changed."""

import polars as pl

from ingest.records import polars_schema
from ingest.schema import RUN_TABLES, TABLES
from warehouse.store.snapshot import Snapshot
from warehouse.text.counting import counted
from warehouse.text.rounding import rounded

_COMPARED = [
    column.name for column in TABLES["runs"].own_columns if column.role != "note" or column.name == "problem"
]
_EXAMPLES, _COLUMNS_SHOWN = 3, 4


def changes_between(before: Snapshot, after: Snapshot) -> list[str]:
    """Lines for the user; none if every run that was there is as it was."""
    if not any(map(before.parts, RUN_TABLES)):
        return []
    both = _runs(before, after).join(
        _runs(after, before).with_columns(is_there=True), on="run_id", how="left", suffix=" now"
    )
    differs = {
        name: pl.col(name).ne_missing(pl.col(f"{name} now")) & pl.col("is_there") for name in _COMPARED
    }
    changed = pl.any_horizontal(differs.values())
    counts = (
        both.select(
            *(differ.sum().alias(name) for name, differ in differs.items()),
            changed=changed.sum(),
            gone=pl.col("is_there").null_count(),
        )
        .collect(engine="streaming")
        .row(0, named=True)
    )
    lines = [f"Gone, or now part of another run: {counted(counts['gone'], 'run')}."] if counts["gone"] else []
    if not counts["changed"]:
        return lines
    columns = sorted(filter(counts.get, _COMPARED), key=lambda name: -counts[name])
    lines.append(f"Changed {counted(counts['changed'], 'stored run')}, in {', '.join(columns)}.")
    for run in both.filter(changed).head(_EXAMPLES).collect(engine="streaming").iter_rows(named=True):
        differences = [
            f"{name} {_shown(run[name], name)} to {_shown(run[f'{name} now'], name)}"
            for name in columns
            if run[name] != run[f"{name} now"]
        ]
        lines.append(f"  {run['run_id']}: {'; '.join(differences[:_COLUMNS_SHOWN])}")
    return lines


def _shown(value: object, name: str) -> str:
    return "unknown" if value is None else rounded(value, name)[:80]


def _runs(snapshot: Snapshot, other: Snapshot) -> pl.LazyFrame:
    """The runs of the files that the other snapshot does not have too."""
    schema = pl.Schema({name: polars_schema("runs")[name] for name in ("run_id", *_COMPARED)})
    frames = [
        pl.scan_parquet(snapshot.root / part.path, glob=False, hive_partitioning=False)
        for table in RUN_TABLES
        for part in snapshot.parts(table)
        if part not in other.parts(table)
    ]
    return pl.concat([schema.to_frame().lazy(), *frames], how="diagonal").select(schema.names())
