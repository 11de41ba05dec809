"""Bring in what another warehouse holds. Its files become sources of this one, below that warehouse's own path."""

import hashlib
import tempfile
from pathlib import Path

import polars as pl

from ingest.errors import TunehouseError
from ingest.schema import TABLES
from warehouse.store.claims import KEYED, Claims, as_edits, drop_rows, recount
from warehouse.store.damage import damage
from warehouse.store.draft import Draft
from warehouse.store.snapshot import Snapshot, held
from warehouse.store.state import IngestState
from warehouse.write.load.result import FileResult
from warehouse.write.resolve.joining import FOREIGN
from warehouse.write.resolve.rereading import Counts
from warehouse.write.transaction import drafting

_SOURCE, _RUN = pl.col("source_id"), pl.col("run_id")
# What is the same for one version of a file in every warehouse that it was merged into.
_ORIGIN = ["sha256", "ingested_at", "version", "written_at"]
_MOMENT = "%F %T%.6f"


def merged_from(name: str) -> str:
    """How the reason of an exclusion that came with a warehouse ends."""
    return f" (from {name})"


def merge(draft: Draft, state: IngestState, name: str, snapshot: Snapshot, counts: Counts) -> FileResult:
    for part in (part for parts in snapshot.tables.values() for part in parts):
        if fault := damage(snapshot, part):
            raise TunehouseError(
                f"{name}/{part.path} {fault}. Run `tunehouse check` on that warehouse. Nothing was changed."
            )
    # A draft in another folder brings an earlier format up to date, and leaves that warehouse as it is.
    with tempfile.TemporaryDirectory() as scratch, drafting(snapshot, Path(scratch)) as theirs:
        ids, result = _add_sources(draft, theirs, name), FileResult(name, "warehouse")
        for table in KEYED:
            rows = _ours(pl.concat([theirs.read(table), theirs.read(held(table))]), ids)
            loaded, read = _add_rows(draft, table, rows, list(ids.values()))
            counts.added[table] += loaded
            result.rows_loaded += loaded
            result.rows_duplicate += read - loaded
        drop_rows(draft, "rejects", _SOURCE.is_in(list(ids.values())))
        draft.add("rejects", _ours(theirs.read("rejects"), ids))
        recount(draft)
        # As earlier runs whose files are gone, they stay as they are there, or find themselves here.
        draft.add("log_members", theirs.read("log_members").with_columns(_RUN + FOREIGN))
        draft.derivations.pop("log_members", None)
        _add_exclusions(draft, theirs, name, since=state.merged.get(name, {}).get("last_exclusion", ""))
        last = theirs.read("exclusions")["excluded_at"].dt.to_string(_MOMENT).max()
    state.merged[name] = {"last_exclusion": str(last or ""), "checksum": snapshot.checksum()}
    return result


def _add_sources(draft: Draft, theirs: Draft, name: str) -> dict[str, str]:
    """Returns our id for each source that is taken. One that is here already, by another way, is not."""
    sources, ours = theirs.read("sources").remove("is_example"), draft.read("sources")
    elsewhere = ours.filter(~pl.col("path").str.starts_with(f"{name}/"))
    sources = sources.join(elsewhere, on=_ORIGIN, how="anti", nulls_equal=True)
    ids = {
        source_id: hashlib.sha256(f"{name}\0{source_id}\0{when}".encode()).hexdigest()[:12]
        for source_id, when in sources["source_id", "ingested_at"].iter_rows()
    }
    drop_rows(draft, "sources", _SOURCE.is_in(list(ids.values())))
    draft.add(
        "sources", _ours(sources, ids).with_columns(path=f"{name}/" + pl.col("path").str.strip_prefix("/"))
    )
    return ids


def _ours(rows: pl.DataFrame, ids: dict[str, str]) -> pl.DataFrame:
    return rows.filter(_SOURCE.is_in(list(ids))).with_columns(
        pl.col("^(source_id|reread_in)$").replace_strict(ids, default=None, return_dtype=pl.String)
    )


def _add_rows(draft: Draft, table: str, rows: pl.DataFrame, source_ids: list[str]) -> tuple[int, int]:
    """Put them in the place of those that these sources brought before. Returns how many are new, and all."""
    if rows.is_empty():
        return 0, 0
    claims, name = Claims(draft, table, [rows]), TABLES[table].id_column
    edits = claims.arriving.with_columns(
        order=pl.col("place"),
        reread_in=rows["reread_in"].fill_null(rows["source_id"]),
        id=rows[name] if name else pl.lit(None, pl.String),
    )
    shown = claims.settle(claims.all.filter(_SOURCE.is_in(source_ids))["place"], as_edits(edits))
    return shown.join(claims.shown, on="row_key", how="anti").height, rows.height


def _add_exclusions(draft: Draft, theirs: Draft, name: str, since: str) -> None:
    """Only those that are new since the last merge, so that `include` lasts."""
    excluded = theirs.read("exclusions").filter(pl.col("excluded_at").dt.to_string(_MOMENT) > since)
    # One that it got from here has the time of ours.
    excluded = excluded.join(draft.read("exclusions"), on="excluded_at", how="anti")
    excluded = excluded.with_columns(pl.col("reason") + merged_from(name))
    is_logged = _RUN.is_in(theirs.read("log_members", ["run_id"])["run_id"].implode())
    rows = theirs.read("runs", ["run_id", "row_key"]).join(excluded, on="run_id", how="semi")
    here = draft.read("runs", ["run_id", "row_key"]).join(rows, on="row_key", suffix="_there")
    own_id = (
        pl.when(is_logged).then(_RUN + FOREIGN).otherwise(_RUN.replace(here["run_id_there"], here["run_id"]))
    )
    lost = rows.join(here, on="row_key", how="anti")
    excluded = excluded.join(lost, on="run_id", how="anti").with_columns(run_id=own_id)
    if (new := excluded.join(draft.read("exclusions"), on="run_id", how="anti")).height:
        draft.add("exclusions", new)
