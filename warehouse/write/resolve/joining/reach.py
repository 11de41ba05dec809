"""Which readings a write can bring into other runs, so that only those are joined again.

Every rule joins readings that lie in one place or in a place inside it, or that share one of the values of `_keys`.
A new rule that looks further must add its key here.
"""

from collections.abc import Callable, Iterator

import polars as pl

from ingest.vocabulary.folder_names import folder_keys, project_of
from warehouse.store.draft import Draft
from warehouse.write.resolve.joining.groups import CONSOLE, RECORDING, stem_of
from warehouse.write.resolve.joining.matching import upwards
from warehouse.write.resolve.joining.outside import TABLE
from warehouse.write.resolve.joining.rules import launch_of

_COLUMNS = [
    *("row_key", "source_id", "reread_in", "log_form", "levels_up", "shows_run", "n_records", "tracker_id"),
    *("first_chain", "runtime_seconds", "run_name", "output_keys", "resumed_keys"),
]
_SOURCE, _PLACE, _PATH, _TRACKER = map(pl.col, ("source_id", "place", "path", "tracker_id"))


def within_reach(draft: Draft, members: pl.DataFrame) -> pl.DataFrame:
    """The `row_key` and `source_id` of each, also of those that were taken out, and whether it `is_changed`."""
    read_in = pl.coalesce("reread_in", "source_id").alias("source_id")
    logs, sources, files = (_changed(draft, table) for table in ("trainer_logs", "sources", "run_files"))
    changed = pl.concat([logs.select(read_in), sources.select(_SOURCE), files.select(_SOURCE)]).to_series()
    paths = pl.concat([draft.read("sources", ["source_id", "path"]), sources["source_id", "path"]])
    readings = (
        pl.concat([draft.read("trainer_logs", _COLUMNS), logs[_COLUMNS]])
        .with_columns(read_in)
        .join(paths, on="source_id")
        .with_columns(is_changed=_SOURCE.is_in(changed.implode()))
    )
    # A tracker may call a run deleted in a file that is no part of it.
    is_tracked = _TRACKER.is_in(_TRACKER.filter(pl.col("is_changed")).implode()).fill_null(False)
    return linked(readings.with_columns(is_changed=pl.col("is_changed") | is_tracked), members)


def linked(readings: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """The readings that a chain of keys links to a changed one."""
    readings = readings.with_columns(place=_places(readings))
    keys = pl.concat(_keys(readings, members))
    places, count = readings.filter("is_changed")["place"].unique(), 0
    while places.len() > count:
        shared = keys.filter(_PLACE.is_in(places.implode()))["key"]
        places, count = keys.filter(pl.col("key").is_in(shared.implode()))["place"].unique(), places.len()
    near = readings.filter(_SOURCE.is_in(_SOURCE.filter(_PLACE.is_in(places.implode())).implode()))
    return near["row_key", "source_id", "is_changed"]


def _changed(draft: Draft, table: str) -> pl.DataFrame:
    """The rows that only the draft has, or only its base."""
    parts = set(draft.parts(table)).symmetric_difference(draft.base.parts(table))
    rows = draft.read(table, parts=parts)
    return rows.unique(keep="none") if len(parts) > 1 else rows


def _places(readings: pl.DataFrame) -> pl.Series:
    """A run's folder, or else the folder that training was started in. A table of steps may be in one beside that."""
    parts, form, levels = _PATH.str.split("/"), pl.col("log_form"), pl.col("levels_up")
    is_in_folder, is_table = (
        levels.is_not_null() & (form != RECORDING),
        (form == CONSOLE) & _PATH.str.contains(TABLE),
    )
    above = pl.when(is_in_folder).then(levels).otherwise(0) + is_table.fill_null(False)
    place = parts.list.head((parts.list.len() - 1 - above).clip(0)).list.join("/")
    rows = readings.select(place=place, is_in_folder=is_in_folder)
    projects = {folder: project_of(folder) for folder in rows.remove("is_in_folder")["place"].unique()}
    return rows.select(pl.when("is_in_folder").then(_PLACE).otherwise(_PLACE.replace(projects))).to_series()


def _keys(readings: pl.DataFrame, members: pl.DataFrame) -> Iterator[pl.DataFrame]:
    def keyed(rows: pl.DataFrame, key: pl.Expr) -> pl.DataFrame:
        return rows.select(_PLACE, key=key.cast(pl.String)).drop_nulls().with_columns(pl.col("key").hash())

    def worked_out(rows: pl.DataFrame, value: pl.Expr, keys: Callable[..., list[str]]) -> pl.DataFrame:
        distinct = rows.select(_PLACE, value=value).drop_nulls().unique()
        pairs = [(place, key) for place, given in distinct.iter_rows() for key in keys(given)]
        return keyed(pl.DataFrame(pairs, {"place": pl.String, "key": pl.String}, orient="row"), pl.col("key"))

    def name(path: str) -> list[str]:
        return folder_keys(path)[:1]

    places, logs = set(readings["place"].unique()), readings.filter(log_form=CONSOLE)
    yield worked_out(
        readings, _PLACE, lambda place: [*places.intersection(upwards(place, place.count("/"))), *name(place)]
    )
    yield worked_out(readings, pl.col("run_name"), name)
    yield worked_out(logs, _PATH, lambda path: [*name(stem_of(path)), *launch_of(path)])
    yield worked_out(
        readings, pl.col("runtime_seconds"), lambda seconds: [f"{seconds:.4g}", f"{seconds:.6g}"]
    )
    yield from (
        keyed(readings, pl.col(column).str.extract(r"^(\S+)")) for column in ("output_keys", "resumed_keys")
    )
    yield keyed(readings, _TRACKER)
    # Many runs have equal descriptions, such as their model's config.
    is_own = pl.col("shows_run") | (pl.col("n_records") > 0) | pl.col("runtime_seconds").is_not_null()
    yield keyed(readings.filter(is_own), pl.col("first_chain"))
    yield keyed(
        readings["row_key", "place"].join(members, left_on="row_key", right_on="log_key"), pl.col("run_id")
    )
