"""The store follows the code: mended readers and mended derived SQL reach the rows that are stored."""

import json
import shutil
from dataclasses import replace

import polars as pl
import pytest

from ingest import pipeline, version
from tests.ingest.readers.training.writers import megatron, megatron_header
from tests.support import FIXTURES, one, run, write_as_format_1
from warehouse import TunehouseError, Warehouse
from warehouse.sqlfiles.definitions import definitions
from warehouse.store import upgrades

pytestmark = pytest.mark.slow

HEADER = "model,batch_size,tokens_per_second\n"
NIGHTS = {
    "overwritten.csv": ["o,1,100\n", "o,1,110\n", "o,1,120\n"],
    "appended.csv": ["a,1,200\n", "a,1,200\na,1,210\n", "a,1,200\na,1,210\na,1,220\n"],
    "rolling.csv": ["r,1,300\n", "r,2,310\nr,1,300\n", "r,3,320\nr,2,310\n"],
}
HISTORY = """
    SELECT run_id, is_excluded, version, ingested_at, tokens_per_second
    FROM run_metrics JOIN sources USING (source_id) WHERE model IN ('o', 'a', 'r') ORDER BY 5
"""
IDS = "SELECT run_id, is_excluded FROM run_metrics ORDER BY 1"


@pytest.fixture
def old(warehouse, tmp_path):
    """Three nights, two logs and three exclusions, as the release of format 1 stored them."""
    folder = shutil.copytree(FIXTURES / "hf_tiny", tmp_path / "in" / "hf_tiny").parent
    (folder / "megatron.log").write_text(megatron_header() + megatron(2))
    nights = [
        line
        for night in range(3)
        for line in (
            *(
                f"Path({str(folder / name)!r}).write_text({HEADER + each[night]!r})"
                for name, each in NIGHTS.items()
            ),
            f"warehouse.ingest({str(folder)!r})",
        )
    ]
    chosen = "SELECT run_id FROM runs WHERE tokens_per_second IN (110, 310) OR framework LIKE 'megatron%'"
    write_as_format_1(
        warehouse.path, *nights, f"warehouse.exclude(*warehouse.sql({chosen!r})['run_id'], reason='x')"
    )
    assert one(warehouse, "SELECT count(*), (SELECT count(*) FROM exclusions) FROM runs") == (11, 3)
    return warehouse


def test_a_bare_ingest_mends_the_rows_of_a_changed_reader_and_loses_no_history(old, monkeypatch):
    ids, history, steps = old.sql(IDS).rows(), old.sql(HISTORY), one(old, "SELECT count(*) FROM steps")
    without_files = Warehouse(shutil.copytree(old.path, old.path.with_name("copy")))
    assert without_files.check(repair=True).is_sound
    assert (without_files.sql(IDS).rows(), one(without_files, "SELECT count(*) FROM steps")) == (ids, steps)

    result = old.ingest()
    assert (result.added, result.needs_attention) == ({}, False)
    assert (old.sql(IDS).rows(), old.sql(HISTORY).rows()) == (ids, history.rows())
    assert list(old.ingest().summary_lines())[-1] == "Nothing new."

    def mended(rows, table, *rest, keyed=pipeline.keyed):
        is_runs = table == "runs"
        return keyed(rows.with_columns(pl.col("tokens_per_second") + 1) if is_runs else rows, table, *rest)

    monkeypatch.setattr(pipeline, "keyed", mended)
    monkeypatch.setattr(version, "checksum_of", lambda *folders: "mended")
    result = old.ingest()
    assert result.changes[0] == "Changed 6 stored runs, in tokens_per_second."
    now = old.sql(HISTORY)
    assert now["tokens_per_second"].to_list() == [100, 110, 121, 201, 211, 221, 300, 311, 321]
    assert now.drop("tokens_per_second").equals(history.drop("tokens_per_second"))
    assert old.sql(IDS).rows() == ids
    assert old.check().is_sound


@pytest.mark.parametrize("command", [["ingest"], ["check", "--repair"]])
def test_mended_derived_sql_is_applied_and_told_though_no_file_is_new(
    load, warehouse, cli, monkeypatch, command
):
    load(megatron_header() + megatron(2), "train.log")
    run_id = one(warehouse, "SELECT run_id FROM runs WHERE step_seconds = 2")
    runs = definitions("derived")["log_runs"]
    text = runs.text.replace(runs.body, f"SELECT * REPLACE (3.0 AS step_seconds) FROM ({runs.body}\n)")
    monkeypatch.setitem(definitions("derived"), "log_runs", replace(runs, text=text))
    monkeypatch.setattr(upgrades, "checksum_of", lambda *folders: "mended")
    assert f"{run_id}: step_seconds 2" in cli(*command).output
    assert one(warehouse, "SELECT run_id, step_seconds FROM runs") == (run_id, 3)


@pytest.mark.parametrize(
    "command", [["ingest", "--replace"], ["check", "--repair"], ["remove", "/"], ["rollback"]]
)
def test_a_table_of_a_later_release_is_read_past_and_never_written(load, warehouse, cli, command):
    load([run()])
    path = warehouse.path / "manifest.json"
    manifest = json.loads(path.read_text())
    manifest["tables"]["later"] = manifest["tables"]["runs"]
    path.write_text(json.dumps(manifest | {"derived_by": "a later release"}))
    assert one(warehouse, "SELECT count(*) FROM runs") == 1
    assert "newer release (later)" in cli(*command).stderr
    with pytest.raises(TunehouseError, match="Upgrade Tunehouse"):
        load([run(model="b")])
    assert len(warehouse.history()) == 1
