"""History, rollback, removal, damage, compaction, and a warehouse that is moved."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support import one, run, write_rows
from warehouse import TunehouseError, Warehouse
from warehouse.cli import cli as commands
from warehouse.store import cleanup
from warehouse.store.snapshot import FORMAT


def listing(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["sources-*.parquet", "state.json", "rejects-*.parquet"])
def test_the_ledger_can_be_lost_too(load, warehouse, tmp_path, lost):
    load([run(), run(num_gpus=0)], "a.csv")
    next(warehouse.path.glob(f"snapshots/*/{lost}")).unlink()
    assert warehouse.check(repair=True).sources_to_ingest == (
        [] if lost == "state.json" else [str(tmp_path / "a.csv")]
    )
    warehouse.ingest()
    assert one(warehouse, "SELECT count(*), (SELECT count(*) FROM rejects WHERE is_latest) FROM runs") == (
        1,
        1,
    )
    assert one(warehouse, "SELECT count(*) = count(DISTINCT source_id) FROM sources")
    assert warehouse.check().is_sound


@pytest.mark.slow
def test_the_commands_that_check_names_bring_the_rows_back(examples, cli, warehouse):
    shutil.copytree(examples.path, warehouse.path)
    (warehouse.path / warehouse.snapshot().parts("runs")[0].path).unlink()
    for command in cli("check").stdout.partition("To get them back: ")[2].split(";"):
        cli(*command.split()[1:])
    assert one(warehouse, "SELECT count(*) FROM runs") == 134


@pytest.mark.slow
def test_lost_exclusions_are_told(load, cli, warehouse):
    load([run()])
    warehouse.exclude(one(warehouse, "SELECT run_id FROM runs"), reason="a bad node")
    next(warehouse.path.glob("snapshots/*/exclusions-*")).unlink()
    assert "exclude them again" in cli("check", "--repair").stdout


@pytest.mark.parametrize("flags", [[], ["--repair"]])
def test_rows_that_fail_a_check_are_not_sound_after_a_repair(load, cli, warehouse, flags):
    load([run()])
    manifest = json.loads((warehouse.path / "manifest.json").read_text())
    manifest["tables"]["runs"] *= 2
    (warehouse.path / "manifest.json").write_text(json.dumps(manifest))
    result = cli("check", *flags)
    assert (result.exit_code, "runs_are_unique" in result.stdout, "repair" in result.stdout) == (
        1,
        True,
        False,
    )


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
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": FORMAT + 1, "news": 1}))
    before = listing(warehouse.path)
    result = cli(*command)
    assert (result.exit_code, "Upgrade Tunehouse" in result.stderr) == (1, True)
    assert listing(warehouse.path) == before


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_moved_warehouse_works_even_in_an_odd_folder(load, warehouse, tmp_path):
    load([run()], "a.csv")
    moved = Warehouse(shutil.move(warehouse.path, tmp_path / "it's model=x [1]*"))
    moved.ingest(write_rows(tmp_path / "b.csv", [run(model="b")]))
    moved.remove(tmp_path / "a.csv")
    assert moved.query("fastest")["model"].to_list() == ["b"]
    assert moved.check().is_sound


@pytest.mark.slow
def test_a_wrong_grace_is_told_and_deletes_nothing(load, warehouse, monkeypatch, caplog):
    monkeypatch.setattr(cleanup, "KEPT_SNAPSHOTS", 2)
    for grace in ("1d", "-1", "nan"):
        monkeypatch.setenv("TUNEHOUSE_GRACE_SECONDS", grace)
        load([run(model=grace)])
        assert f'"{grace}", which is not a number' in caplog.text
    assert len(warehouse.history()) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "left"),
    [("*.csv", "bc"), ("**/*.csv", ""), ("*/b.csv", "ac"), ("s?b", "ac"), ("[1]", "ab")],
)
def test_remove_reads_a_glob_as_ingest_does(load, warehouse, tmp_path, pattern, left):
    for model, name in zip("abc", ["in/a.csv", "in/sub/b.csv", "in/[1]/c.csv"], strict=True):
        load([run(model=model)], name)
    warehouse.remove(tmp_path / "in" / pattern)
    assert "".join(warehouse.sql("SELECT model FROM runs ORDER BY 1").to_series()) == left


def test_remove_takes_back_the_glob_that_was_ingested(warehouse, tmp_path):
    write_rows(tmp_path / "a.csv", [run()])
    warehouse.ingest(tmp_path / "*.csv")
    assert warehouse.remove(tmp_path / "*.csv").removed == {"runs": 1}


def test_an_empty_name_is_not_the_current_folder(load, cli, warehouse, tmp_path, monkeypatch):
    load([run()])
    monkeypatch.chdir(tmp_path)
    assert cli("remove", "").exit_code == 2
    assert "No source is at" in cli("remove", "other.csv").stderr
    assert one(warehouse, "SELECT count(*) FROM runs") == 1


@pytest.mark.slow
def test_remove_counts_what_the_views_lose(examples, cli, warehouse):
    shutil.copytree(examples.path, warehouse.path)
    # The file shows one job several times.
    assert cli("remove", "example:slurm_job.txt").stdout == "Removed 1 file: 1 job.\n"
    assert cli("remove", "example:").stdout.endswith(" files: 134 runs, 1 launch, 41 recipes.\n")


@pytest.mark.parametrize("command", ["remove x", "include x", "rollback", "check", "check --repair"])
def test_a_misspelt_warehouse_is_told_and_not_made(cli, warehouse, command):
    assert "never been written" in cli(*command.split()).output
    assert not warehouse.path.exists()


@pytest.mark.parametrize(
    "address", ["ftp://host/x", "hdfs://b", "https://me:pw@host/w", Path("ftp://host/x")]
)
def test_an_address_is_not_a_folder(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TunehouseError, match="cannot be at an address") as refusal:
        Warehouse(address)
    assert "pw" not in str(refusal.value)
    monkeypatch.setenv("TUNEHOUSE_DIR", str(address))
    for flags in ([], ["--warehouse", str(address)]):
        result = CliRunner().invoke(commands, ["ingest", "--examples", *flags], catch_exceptions=False)
        assert (result.exit_code, "cannot be at an address" in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []
    assert Warehouse("./ftp:/x").path == tmp_path / "ftp:/x"
