"""Whatever fails, and whenever, the warehouse is in its old state or its new one, and the next command works."""

import errno
import multiprocessing
import os
import shutil
import signal
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, nullcontext
from pathlib import Path

import duckdb
import polars as pl
import pytest

from tests.support import run, write_rows
from tests.warehouse.write.faults import full_disk, injected
from warehouse import TunehouseError, Warehouse
from warehouse.engine import shell_file
from warehouse.store import cleanup
from warehouse.store.damage import damage
from warehouse.write import checks

pytestmark = pytest.mark.slow
# What is done, and the rates that the warehouse then holds. Before, it holds 1 to 4, in four files.
WORK = {
    "ingest with compaction": (
        lambda warehouse, folder: warehouse.ingest(folder / "new.csv"),
        [1, 2, 3, 4, 5],
    ),
    "ingest": (lambda warehouse, folder: warehouse.ingest(folder / "4.csv", replace=True), [1, 2, 3, 6]),
    "remove": (lambda warehouse, folder: warehouse.remove(folder / "2.csv"), [1, 3, 4]),
}
OLD = [1, 2, 3, 4]
# All work is published by the same code, so only the first is struck at every operation.
STRIDES = {"ingest with compaction": 1, "ingest": 5, "remove": 5}
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "tests.warehouse.write.preload"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for rate in OLD:
        Warehouse(folder / "before").ingest(write_rows(folder / f"{rate}.csv", [run(tokens_per_second=rate)]))
    write_rows(folder / "new.csv", [run(tokens_per_second=rate) for rate in (1, 5, "fast")])
    write_rows(folder / "4.csv", [run(tokens_per_second=6)])
    return folder


@pytest.fixture(autouse=True)
def cleanup_on_every_write(monkeypatch, write_shell_file):
    monkeypatch.setenv("TUNEHOUSE_GRACE_SECONDS", "0")
    monkeypatch.setattr(cleanup, "KEPT_SNAPSHOTS", 3)
    # They change no file, and take a third of a write's time.
    monkeypatch.setattr(checks, "failed_checks", lambda *_: [])


def state(warehouse):
    """The stored rates, read without our views; every snapshot that is listed must be whole."""
    for snapshot in warehouse.history():
        assert [part for parts in snapshot.tables.values() for part in parts if damage(snapshot, part)] == []
    files = [warehouse.path / part.path for part in warehouse.snapshot().parts("runs")]
    return sorted(pl.read_parquet(files, columns=["tokens_per_second"]).to_series())


def copy(folder, target):
    shutil.rmtree(target, ignore_errors=True)
    return Warehouse(shutil.copytree(folder / "before", target), notify=lambda text: None)


def recovers(warehouse, folder, name):
    work, new = WORK[name]
    assert state(warehouse) in (OLD, new)
    if state(warehouse) == OLD:
        work(warehouse, folder)
    else:
        warehouse.rollback(warehouse.snapshot().number)
    assert state(warehouse) == new


@pytest.mark.parametrize("name", WORK)
def test_each_file_operation_fails_in_turn(folder, tmp_path, name):
    work, new = WORK[name]
    for at in range(1, 500, STRIDES[name]):
        code = (errno.ENOSPC, errno.EIO)[at % 2]

        def fail(code=code):
            raise OSError(code, os.strerror(code))

        warehouse, expected = copy(folder, tmp_path / "w"), new
        with injected(warehouse.path, at, fail) as fault:
            try:
                work(warehouse, folder)
            except TunehouseError:
                expected = OLD
        assert state(warehouse) == expected, at
        if fault.count < at:
            break
        if at % 3 == 0:
            recovers(warehouse, folder, name)
    assert 20 < at < 490


def _killed(path, folder, name, at):
    cleanup.KEPT_SNAPSHOTS, checks.failed_checks = 3, lambda *_: []
    with injected(path, at, lambda: os.kill(os.getpid(), signal.SIGKILL), counts_reads=False):
        WORK[name][0](Warehouse(path), folder)


@pytest.mark.parametrize("name", WORK)
def test_the_process_is_killed_at_each_file_operation(folder, tmp_path, name):
    for at in range(1, 500, STRIDES[name]):
        warehouse = copy(folder, tmp_path / "w")
        process = PROCESSES.Process(target=_killed, args=(warehouse.path, folder, name, at))
        process.start()
        process.join(120)
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
        recovers(warehouse, folder, name)
    assert 15 < at < 490
    assert state(warehouse) == WORK[name][1]


def _on_a_full_disk(path, folder, name, room, only_in_duckdb):
    """Whether the work was stored, and what the user was told."""
    told, connect, limit = [], duckdb.connect, ExitStack()

    def fill_the_disk_first(database, **options):
        if str(database).endswith(shell_file.NAME) and Path(database).is_relative_to(path):
            limit.enter_context(full_disk(room))
        return connect(database, **options)

    with limit, nullcontext() if only_in_duckdb else full_disk(room):
        duckdb.connect = fill_the_disk_first
        try:
            WORK[name][0](Warehouse(path, notify=told.append), folder)
        except TunehouseError as error:
            return False, str(error)
    return True, "".join(told)


def test_the_disk_is_really_full(
    folder, tmp_path, monkeypatch, write_shell_file, name="ingest with compaction"
):
    """The kernel refuses the bytes, whoever writes them: Python, Polars or DuckDB."""
    monkeypatch.setattr(shell_file, "write", write_shell_file)
    new, outcomes = WORK[name][1], []
    # This fills the user's cache while there is room.
    copy(folder, tmp_path / "w").status()
    # DuckDB writes last, into a copy of a large file. So the disk also fills just after that copy.
    for room, only_in_duckdb in [(0, False), (2**10, False), (2**16, False), (0, True), (2**16, True)]:
        warehouse = copy(folder, tmp_path / "w")
        with ProcessPoolExecutor(1, PROCESSES) as child:
            work = child.submit(_on_a_full_disk, warehouse.path, folder, name, room, only_in_duckdb)
            is_stored, told = work.result(timeout=120)
        outcomes.append(is_stored)
        assert state(warehouse) == (new if is_stored else OLD)
        assert (
            told.startswith("The change is stored") or not told
            if is_stored
            else "Nothing was changed" in told
        )
        if not is_stored:
            WORK[name][0](warehouse, folder)
        assert warehouse.status()["runs"] == len(new)
        with duckdb.connect(warehouse.path / shell_file.NAME, read_only=True) as stock:
            assert stock.sql("SELECT sum(tokens_per_second) FROM runs").fetchall() == [(sum(new),)]
    assert outcomes == [False, False, True, True, True]


def test_a_first_ingest_that_fails_anywhere_leaves_an_empty_warehouse(folder, tmp_path):
    def fail():
        raise OSError(errno.EIO, "Input/output error")

    for at in range(1, 500, 2):
        warehouse = Warehouse(tmp_path / str(at), notify=lambda text: None)
        with injected(warehouse.path, at, fail) as fault:
            try:
                warehouse.ingest(folder / "1.csv")
            except TunehouseError:
                assert warehouse.history() == []
        warehouse.ingest(folder / "1.csv")
        assert state(warehouse) == [1]
        if fault.count < at:
            break
    assert at > 10
