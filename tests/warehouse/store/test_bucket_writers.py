"""Several machines write to one bucket at once, and some are killed."""

import multiprocessing
import os
import random
import time

import pytest

from tests.support import run, write_rows
from warehouse import Warehouse
from warehouse.engine import shell_file

WRITERS = 4
WRITES = int(os.environ.get("TUNEHOUSE_TEST_WRITES", 3))
PROCESSES = multiprocessing.get_context("spawn")


def write(address, folder, writer):
    """A write is acknowledged by a file. After a kill, the one in hand is given up."""
    os.environ["XDG_CACHE_HOME"] = str(folder / f"cache-{writer}")
    shell_file.write = lambda snapshot: None
    for batch in range(writer * 1000 + 1, writer * 1000 + 1 + WRITES):
        if not (path := folder / f"{batch}.csv").exists():
            Warehouse(address).ingest(write_rows(path, [run(batch_size=batch)]))
            path.with_suffix(".done").touch()


@pytest.mark.slow
def test_every_acknowledged_row_is_there_once(machine, tmp_path):
    reader, chance = machine("reader"), random.Random(0)

    def start(writer):
        (process := PROCESSES.Process(target=write, args=(reader.address, tmp_path, writer))).start()
        return process

    def acknowledged():
        return {int(path.stem) for path in tmp_path.glob("*.done")}

    processes, kills, seen = [start(writer) for writer in range(WRITERS)], 0, set()
    while any(process.is_alive() for process in processes):
        done = acknowledged()
        batches = reader.sql("SELECT batch_size FROM runs")["batch_size"].to_list()
        assert len(set(batches)) == len(batches)
        assert set(batches) >= done | seen
        seen = set(batches)
        if len(done) > 5 * kills:
            victim, kills = chance.randrange(WRITERS), kills + 1
            processes[victim].kill()
            processes[victim].join()
            processes[victim] = start(victim)
        time.sleep(0.2)
    assert [process.exitcode for process in processes] == [0] * WRITERS
    batches = reader.sql("SELECT batch_size FROM runs")["batch_size"].to_list()
    assert len(set(batches)) == len(batches)
    assert set(batches) >= acknowledged()
    assert (kills > 0, len(acknowledged()) >= WRITERS * WRITES - kills, reader.check().is_sound) == (
        True,
    ) * 3
