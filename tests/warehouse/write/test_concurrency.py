"""Several writers and readers at once."""

import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ingest.files.document import Document
from tests.support import ROOT, one, run, tunehouse, write_rows
from warehouse import TunehouseError, Warehouse
from warehouse.store import cleanup
from warehouse.store.lock import writer_lock

pytestmark = pytest.mark.slow


def test_four_writers_lose_nothing(warehouse, tmp_path):
    shared_row = run(model="in every file")
    files = [write_rows(tmp_path / f"{n}.csv", [shared_row, run(model=f"m{n}")]) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda file: tunehouse("ingest", file, "--warehouse", warehouse.path), files))
    assert [result.returncode for result in results] == [0] * 4
    assert one(warehouse, "SELECT count(*), (SELECT sum(rows_duplicate) FROM sources) FROM runs") == (5, 3)
    assert warehouse.check().is_sound


def test_a_second_writer_waits_and_says_so_while_readers_do_not(load, warehouse, tmp_path):
    load([run()])
    command = [sys.executable, "-m", "warehouse", "ingest", write_rows(tmp_path / "b.csv", [run(model="b")])]
    with writer_lock(warehouse.path, None):
        process = subprocess.Popen(
            [*command, "--warehouse", warehouse.path], stderr=subprocess.PIPE, cwd=ROOT
        )
        assert b"Waiting for another writer" in process.stderr.readline()
        assert one(warehouse, "SELECT count(*) FROM runs") == 1
    process.communicate(timeout=120)
    assert one(warehouse, "SELECT count(*) FROM runs") == 2


def test_readers_see_whole_snapshots_during_40_switches_and_cleanups(warehouse, tmp_path, monkeypatch):
    monkeypatch.setenv("TUNEHOUSE_GRACE_SECONDS", "600")
    monkeypatch.setattr(cleanup, "KEPT_SNAPSHOTS", 2)

    def write(number):
        rows = [run(tokens_per_second=number, batch_size=size) for size in (1, 2, 0)]
        warehouse.ingest(write_rows(tmp_path / "r.csv", rows), replace=True)

    def query():
        assert one(
            Warehouse(warehouse.path),
            """SELECT count(*), count(DISTINCT tokens_per_second), count(DISTINCT raw_text)
            FROM runs JOIN sources USING (source_id) JOIN rejects USING (source_id)
            WHERE tokens_per_second = version""",
        ) == (2, 1, 1)

    (tmp_path / "spec.toml").write_text(
        'title = "Two sections"\n'
        '[[section]]\ntitle = "rate"\nsql = "SELECT CAST(max(tokens_per_second) AS INT) AS n FROM runs"\n'
        '[[section]]\ntitle = "version"\nsql = "SELECT max(version) AS n FROM sources"\n'
    )

    def report():
        Warehouse(warehouse.path).report(tmp_path / "spec.toml", tmp_path / "report")
        assert (tmp_path / "report/rate.csv").read_text() == (tmp_path / "report/version.csv").read_text()

    write(1)
    readers = []
    with ThreadPoolExecutor(2) as pool:
        for number in range(2, 42):
            # Each read goes on while the next snapshots are published.
            readers.append(pool.submit(query if number % 5 else report))
            write(number)
            if number % 10 == 0:
                assert all(reader.result() is None for reader in readers)
                # However fast this machine is, the oldest snapshots are now past their grace.
                for manifest in sorted(warehouse.path.glob("snapshots/*/manifest.json"))[:-5]:
                    os.utime(manifest, (0, 0))
    assert all(reader.result() is None for reader in readers)
    assert len(list(warehouse.path.glob("snapshots/*"))) < 10


@pytest.mark.parametrize("change", ["append", "overwrite", "truncate"])
def test_a_file_that_changes_while_it_is_read(warehouse, tmp_path, monkeypatch, change):
    path = write_rows(tmp_path / "r.csv", [run(tokens_per_second=1000 + n) for n in range(100)])
    before, blocks = path.read_bytes(), Document.blocks
    monkeypatch.setattr("ingest.files.document.BLOCK_BYTES", 1024)

    def changing(document):
        for number, block in enumerate(blocks(document)):
            yield block
            if number == 0 and document.sha256:
                after = {"append": before + before[-40:], "overwrite": before.replace(b"109", b"777")}
                path.write_bytes(after.get(change, before[:2000]))

    monkeypatch.setattr(Document, "blocks", changing)
    if change == "append":
        warehouse.ingest(path)
        assert one(warehouse, "SELECT sha256, rows_read FROM sources") == (
            hashlib.sha256(before).hexdigest(),
            100,
        )
    else:
        with pytest.raises(TunehouseError, match="changed while it was read"):
            warehouse.ingest(path)
        assert warehouse.history() == []


def test_where_locks_are_local_another_hosts_write_refuses_ours(load, warehouse, tmp_path, monkeypatch):
    (mounts := tmp_path / "mounts").write_text(
        f"/dev/a / ext4 rw 0 0\nfiler:/x {tmp_path} nfs rw,nolock 0 0\n"
    )
    monkeypatch.setattr("warehouse.store.lock._MOUNTS", mounts)
    with writer_lock(warehouse.path, None):
        (link,) = warehouse.path.glob(".*-writer")
        host = link.readlink()
    link.symlink_to("other-node")
    with pytest.raises(TunehouseError, match="The host other-node is writing"):
        load([run()])
    link.unlink()
    # As a killed writer on this host leaves it.
    link.symlink_to(host)
    assert (load([run()]).added, link.is_symlink()) == ({"runs": 1}, False)
