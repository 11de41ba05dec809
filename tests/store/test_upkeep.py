"""History, rollback, damage, compaction, and a warehouse that is moved, shared or read-only."""

import json
import os
import shutil
import stat

import pytest

from tests.support import one, run, write_rows
from warehouse import TunehouseError, Warehouse
from warehouse.store import cleanup


def listing(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_history_as_of_and_rollback(load, warehouse, cli):
    load([run()], "a.csv")
    load([run(model="wrong")], "b.csv")
    assert [row["rows"] for row in json.loads(cli("history", "--format", "json").stdout)] == [1, 2]
    assert cli("sql", "SELECT count(*) AS n FROM runs", "--as-of", 1, "--format", "csv").stdout == "n\n1\n"
    assert one(Warehouse(warehouse.path, as_of="2999-01-01"), "SELECT count(*) FROM runs") == 2
    assert cli("sql", "FROM runs", "--as-of", "2001-01-01").exit_code == 1
    assert cli("rollback").exit_code == 0
    assert one(warehouse, "SELECT model FROM runs") == "m"
    assert warehouse.ingest().added == {}
    assert load([run(model="wrong")], "b.csv").added == {"runs": 1}


DAMAGE = {
    "is missing": lambda path: path.unlink(),
    "is cut": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "was altered": lambda path: path.write_bytes(path.read_bytes().replace(b"H100", b"A100")),
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_check_names_the_sources_to_ingest_again(load, warehouse, cli, tmp_path, fault):
    load([run()], "a.csv")
    load([run(model="b"), run(model="c")], "b.csv")
    load([run(model="c")], "c.csv")
    assert cli("check").exit_code == 0
    DAMAGE[fault](warehouse.path / warehouse.snapshot().parts("runs")[1].path)
    result = cli("check")
    assert (result.exit_code, fault in result.stdout) == (1, True)
    assert warehouse.check().sources_to_ingest == [str(tmp_path / "b.csv")]
    cli("check", "--repair")
    assert warehouse.sql("SELECT model FROM runs ORDER BY 1").to_series().to_list() == ["c", "m"]
    warehouse.ingest(tmp_path / "b.csv")
    assert warehouse.sql("SELECT model FROM runs ORDER BY 1").to_series().to_list() == ["b", "c", "m"]
    assert warehouse.check().is_sound


@pytest.mark.parametrize("lost", ["sources-*.parquet", "memory.json", "rejects-*.parquet"])
def test_the_ledger_can_be_lost_too(load, warehouse, tmp_path, lost):
    load([run(), run(num_gpus=0)], "a.csv")
    next(warehouse.path.glob(f"snapshots/*/{lost}")).unlink()
    assert warehouse.check(repair=True).sources_to_ingest == (
        [] if lost == "memory.json" else [str(tmp_path / "a.csv")]
    )
    warehouse.ingest()
    assert one(warehouse, "SELECT count(*), (SELECT count(*) FROM rejects WHERE is_latest) FROM runs") == (
        1,
        1,
    )
    assert one(warehouse, "SELECT count(*) = count(DISTINCT source_id) FROM sources")
    assert warehouse.check().is_sound


def test_a_lost_manifest_is_not_taken_for_an_empty_warehouse(load, warehouse):
    load([run()])
    load([run(model="b")])
    (warehouse.path / "manifest.json").unlink()
    with pytest.raises(TunehouseError, match=r"Copy manifest\.json"):
        load([run(model="c")])
    shutil.copy(warehouse.path / "snapshots/000002/manifest.json", warehouse.path)
    assert one(warehouse, "SELECT count(*) FROM runs") == 2


@pytest.mark.parametrize(
    "command", [["ingest", "--examples"], ["status"], ["rollback"], ["check", "--repair"]]
)
def test_a_newer_format_is_refused_untouched(load, warehouse, cli, command):
    load([run()])
    manifest = warehouse.path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2, "news": 1}))
    before = listing(warehouse.path)
    result = cli(*command)
    assert (result.exit_code, "Upgrade Tunehouse" in result.stderr) == (1, True)
    assert listing(warehouse.path) == before


def test_small_ingests_are_compacted_and_old_files_wait_for_their_grace(load, warehouse, monkeypatch):
    monkeypatch.setattr(cleanup, "KEPT_SNAPSHOTS", 3)
    for number in range(1, 13):
        load([run(tokens_per_second=number)])
    assert len(warehouse.snapshot().parts("runs")) <= 4
    assert len(warehouse.history()) == 12
    monkeypatch.setenv("TUNEHOUSE_GRACE_SECONDS", "0")
    load([run(tokens_per_second=13)])
    assert [snapshot.number for snapshot in warehouse.history()] == [11, 12, 13]
    on_disk = {str(path.relative_to(warehouse.path)) for path in warehouse.path.glob("snapshots/*/*.parquet")}
    assert on_disk <= {path for snapshot in warehouse.history() for path in snapshot.files()}
    assert one(warehouse, "SELECT sum(tokens_per_second) FROM runs") == 91


def test_a_moved_warehouse_works_even_in_an_odd_folder(load, warehouse, tmp_path):
    load([run()], "a.csv")
    moved = Warehouse(shutil.move(warehouse.path, tmp_path / "it's model=x [1]*"))
    moved.ingest(write_rows(tmp_path / "b.csv", [run(model="b")]))
    moved.remove(tmp_path / "a.csv")
    assert moved.query("fastest")["model"].to_list() == ["b"]
    assert moved.check().is_sound


def test_queries_write_nothing_to_a_read_only_warehouse(load, warehouse, monkeypatch, write_shell_file):
    load([run()])
    # The tests may run as root, whom no permission stops.
    monkeypatch.setattr("warehouse.shell_file.write", write_shell_file)
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)
    before = listing(warehouse.path)
    assert warehouse.query("fastest").height == 1
    assert warehouse.check().is_sound
    assert listing(warehouse.path) == before


def test_a_groups_folder_stays_open_to_the_group_whatever_the_umask(
    load, warehouse, monkeypatch, write_shell_file
):
    monkeypatch.setattr("warehouse.shell_file.write", write_shell_file)
    warehouse.path.mkdir()
    warehouse.path.chmod(0o2770)
    umask = os.umask(0o077)
    try:
        load([run()])
    finally:
        os.umask(umask)
    wanted = stat.S_IRGRP | stat.S_IWGRP
    assert [path for path in warehouse.path.rglob("*") if path.stat().st_mode & wanted != wanted] == []
