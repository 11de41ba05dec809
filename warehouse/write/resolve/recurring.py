"""An undated run that fails, runs and fails again gives the same row twice. The second is a new run."""

import polars as pl

from ingest.normalise.rows.keys import hexadecimal, scoped
from ingest.records import Batch
from ingest.schema import TABLES
from warehouse.store.draft import Draft
from warehouse.store.snapshot import held

_CONFIGURATION = ["path", *(each.name for each in TABLES["runs"].own_columns if each.role == "config")]
_SOURCE, _KEY, _RAN = pl.col("source_id"), pl.col("row_key"), pl.col("is_valid")


class Recurrences:
    def __init__(self, draft: Draft, sources: pl.DataFrame) -> None:
        self._draft, self._sources = draft, sources.select("source_id", "path", "version")
        self._parts = {name: list(draft.parts(name)) for name in ("runs", held("runs"))}
        self._paths: dict[str, str] = {}
        self._outcomes: pl.DataFrame | None = None

    def watch(self, source_id: str, path: str) -> None:
        """This source is new content at a known path."""
        self._paths[source_id] = path

    def told_apart(self, batch: Batch) -> pl.DataFrame:
        """The rows, with a key of its own for each that repeats a stored row after the opposite outcome."""
        rows = batch.rows
        if batch.table != "runs" or not self._paths:
            return rows
        undated = rows.with_row_index("place").filter(
            _SOURCE.is_in(list(self._paths)), pl.col("measured_at").is_null()
        )
        if undated.is_empty() or (changed := self._last_outcomes()).is_empty():
            return rows
        last = (
            undated.with_columns(path=_SOURCE.replace_strict(self._paths))
            .join(changed, on=_CONFIGURATION, nulls_equal=True, maintain_order="left")
            # A file that still holds the other outcome has this one anew only if it has it once more.
            .filter((_RAN.n_unique().over(_CONFIGURATION) == 1) | (pl.len().over("path", "row_key") > 1))
            .group_by(_CONFIGURATION)
            .last()
        )
        is_again = (pl.col("last_ran") != _RAN) & pl.col("keys").list.contains(_KEY)
        if (places := last.filter(is_again)["place"].sort()).is_empty():
            return rows
        keys = rows[places].select(scoped(_KEY, _SOURCE)).to_series()
        return rows.with_columns(
            rows["row_key"].clone().scatter(places, keys),
            rows["run_id"].clone().scatter(places, hexadecimal(keys)),
        )

    def _last_outcomes(self) -> pl.DataFrame:
        """For each configuration of a file that has both run and failed there: how its newest run ended."""
        if self._outcomes is None:
            several = self._sources.filter(pl.col("version").max().over("path") > 1)
            columns = ["source_id", "source_line", "row_key", "is_valid", *_CONFIGURATION[1:]]
            stored = pl.concat(
                self._draft.read(name, columns, parts if several.height else [])
                for name, parts in self._parts.items()
            )
            self._outcomes = (
                stored.join(several, on="source_id")
                .sort("version", "source_line")
                .group_by(_CONFIGURATION)
                .agg(last_ran=_RAN.last(), keys=_KEY, has_both=_RAN.n_unique() > 1)
                .filter("has_both")
            )
        return self._outcomes
