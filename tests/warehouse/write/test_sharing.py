"""A warehouse that is read-only, and one that a group writes, under the permissions of real users.

No permission stops root, so a child process takes other user ids. Those may be unable to read Python's own
files, so each scenario is first rehearsed as root, which loads all that it needs.
"""

import multiprocessing
import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import duckdb
import pytest

from tests.support import one, run, write_rows
from warehouse import TunehouseError, Warehouse
from warehouse.engine import shell_file
from warehouse.sqlfiles import definitions
from warehouse.sqlfiles import questions as saved
from warehouse.store import cleanup

pytestmark = pytest.mark.slow
IS_ROOT = os.geteuid() == 0
ANN, BOB, GROUP = 60_001, 60_002, 60_003


@contextmanager
def user(uid):
    os.setgroups([GROUP])
    os.setresgid(uid, uid, 0)
    os.setresuid(uid, uid, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


def nobody_else(uid):
    return nullcontext()


def _perform(scenario, top):
    if IS_ROOT:
        # The project's folder may be closed to them too.
        saved.FOLDER = definitions.FOLDER = shutil.copytree(saved.FOLDER, top / "queries")
    for name, acting_as in [("rehearsal", nobody_else), ("real", user)][: 1 + IS_ROOT]:
        os.umask(0o022)
        (top / name).mkdir()
        files = [write_rows(top / name / f"{n}.csv", [run(tokens_per_second=n)]) for n in range(1, 7)]
        found = scenario(top / name, files, acting_as)
    return found


def perform(scenario):
    # pytest's own folders are closed to other users.
    with (
        tempfile.TemporaryDirectory() as top,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child,
    ):
        os.chmod(top, 0o755)
        return child.submit(_perform, scenario, Path(top)).result(timeout=600)


def attempt(work):
    try:
        work()
    except TunehouseError as error:
        return str(error)
    return "done"


def read_only(folder, files, acting_as):
    Warehouse(folder / "first").ingest(files[0])
    # After a move, a reader that could write would mend tunehouse.duckdb.
    warehouse = Warehouse(shutil.move(folder / "first", folder / "moved"))
    before = sorted(warehouse.path.rglob("*"))
    for path in [warehouse.path, *before]:
        if not path.is_symlink():
            path.chmod(path.stat().st_mode & ~0o222)
    with acting_as(ANN):
        reads = warehouse.query("fastest").height, warehouse.status()["runs"], warehouse.check().is_sound
        writes = [attempt(lambda: warehouse.ingest(files[1])), attempt(warehouse.rollback)]
    return reads, writes, sorted(warehouse.path.rglob("*")) == before


def test_a_read_only_warehouse_answers_and_refuses_writes():
    reads, writes, is_unchanged = perform(read_only)
    assert (reads, is_unchanged) == ((1, 1, True), True)
    assert [each.endswith("Permission denied. Nothing was changed.") for each in writes] == [True, True]


def group(folder, files, acting_as):
    os.environ["TUNEHOUSE_GRACE_SECONDS"], cleanup.KEPT_SNAPSHOTS = "0", 2
    told = []
    warehouse = Warehouse(folder / "warehouse", notify=told.append)
    warehouse.path.mkdir()
    os.chown(warehouse.path, 0, GROUP)
    warehouse.path.chmod(0o2770)
    # A cache that both can read spares each write the seconds of making it.
    if not (cache := folder.parent / "cache" / "tunehouse").exists():
        cache.mkdir(parents=True)
        shutil.copyfile(template := shell_file.template(), cache / template.name)
    os.environ["XDG_CACHE_HOME"] = str(cache.parent)
    os.umask(0o077)
    # Each compacts the other's files, and deletes the other's snapshots.
    for file, uid in zip(files, [ANN, BOB] * 3, strict=True):
        with acting_as(uid):
            warehouse.ingest(file)
    with acting_as(ANN):
        warehouse.remove(files[5])
    with acting_as(BOB), duckdb.connect(warehouse.path / "tunehouse.duckdb") as stock:
        sql = "SELECT sum(tokens_per_second) FROM runs"
        totals = one(warehouse, sql), stock.sql(sql).fetchall()[0][0]
    (warehouse.path / warehouse.snapshot().parts("runs")[0].path).chmod(0)
    with acting_as(BOB):
        repair = attempt(lambda: warehouse.check(repair=True))
    return told, totals, repair, [snapshot.number for snapshot in warehouse.history()]


@pytest.mark.skipif(not IS_ROOT, reason="only root can act as two users")
def test_a_group_shares_a_warehouse_whatever_the_umask():
    told, totals, repair, snapshots = perform(group)
    assert (told, totals, snapshots) == ([], (15, 15), [6, 7])
    # A file that one user cannot read is not dropped for all.
    assert "not damaged" in repair
