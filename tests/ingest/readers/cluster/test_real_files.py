"""Real output of Slurm from 2016 to 2026, and real launch logs, against answers worked out elsewhere."""

import csv
from datetime import datetime

import pytest

from ingest.errors import TunehouseError
from ingest.readers.cluster.slurm.hostlists import count_hosts
from tests.support import one, shared
from warehouse import Warehouse

NO_HEADER = "public/slurm/sacct/parsable2_noheader_32node_no_gpu_tres.txt"


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("real"))
    result = warehouse.ingest(shared("public/slurm"), shared("samples/slurm"), shared("samples/launch"))
    assert (result.rows_rejected, result.skipped, len(result.failed)) == (0, {}, 1)
    with warehouse.session() as session:
        yield session


def jobs(session, file, columns):
    return session.select(
        f"SELECT {columns} FROM job_metrics JOIN sources USING (source_id) WHERE path LIKE ? ORDER BY job_id",
        [f"%{file}%"],
    ).fetchall()


@pytest.mark.parametrize(
    ("file", "columns", "expected"),
    [
        (
            "five_snapshots",
            "job_id, state, num_gpus, runtime_seconds, queue_seconds, ended_at",
            [("160875", "COMPLETED", 1, 32, 20, datetime(2025, 6, 15, 17, 4, 8))],
        ),
        (
            "llm_2048gpu",
            "job_id, num_gpus, runtime_seconds",
            [("201729", 1024, 79396), ("201844", 256, 87356)],
        ),
        ("json_slurm_21", "num_gpus, state, runtime_seconds", [(1, "REQUEUED", 86301)]),
        ("json_slurm_22", "num_gpus, num_nodes, job_id", [(16, 4, "20247445_100")]),
        ("details_8node", "num_gpus, runtime_seconds, ended_at, is_finished", [(64, 192744, None, False)]),
        ("pending_2020", "state, started_at, ended_at, queue_seconds", [("PENDING", None, None, None)]),
        ("requeued_pending", "num_gpus, started_at, gpu_hours", [(4, None, 0)]),
        ("oneline", "state, started_at", [("RUNNING", datetime(2016, 3, 4, 12, 9, 53)), ("PENDING", None)]),
        ("array_two", "job_id, raw_job_id", [("1668211_1", "1668212"), ("1668211_2", "1668211")]),
        ("details_timeout", "state, runtime_seconds, num_gpus", [("TIMEOUT", 4 * 86400 + 11, None)]),
        ("group_with_space", "account, state, exit_code", [("acct-204000", "FAILED", "1:0")]),
        ("energy_padded", "job_id, energy_joules, runtime_seconds", [("38113", 20543125, 2102)]),
        ("default_cancelled", "job_id, state, job_name", [("1410269", "CANCELLED", None)]),
        ("array_step_2020", "job_id", []),
    ],
)
def test_the_jobs_of_a_file(real, file, columns, expected):
    assert jobs(real, file, columns) == expected


def test_steps_are_not_jobs(real):
    states = [state for (state,) in jobs(real, "1186rows", "state")]
    expected = {
        "FAILED": 259,
        "CANCELLED": 24,
        "COMPLETED": 18,
        "REQUEUED": 2,
        "OUT_OF_MEMORY": 2,
        "TIMEOUT": 1,
    }
    assert {state: states.count(state) for state in states} == expected
    hours = sum(hours for (hours,) in jobs(real, "llm_2048gpu", "gpu_hours"))
    assert hours == pytest.approx((1024 * 79396 + 256 * 87356) / 3600)


def test_a_table_with_cut_values(real):
    rows = jobs(real, "typed_gpu_truncated", "job_id, num_gpus, runtime_seconds")
    assert (len(rows), rows[0]) == (13, ("60298211", 4, 14391))


@pytest.mark.slow
@pytest.mark.parametrize(("version", "seconds"), [("23_2_6", 83853331), ("23_11_5", 102228976)])
def test_an_energy_of_minus_two_is_unknown(warehouse, version, seconds):
    warehouse.ingest(shared(f"public/slurm/sacct/json_slurm_{version}.json"))
    assert one(warehouse, "SELECT num_gpus, energy_joules, ended_at, runtime_seconds FROM jobs") == (
        (2, None, None, seconds)
    )


@pytest.mark.slow
def test_a_file_without_a_header_needs_its_fields_named(warehouse):
    with pytest.raises(TunehouseError, match="--columns JobID,"):
        warehouse.ingest(shared(NO_HEADER))
    names = "JobID,JobName,Partition,QOS,State,ExitCode,Elapsed,Timelimit,NNodes,AllocTRES,Submit,Start,End"
    warehouse.ingest(shared(NO_HEADER), columns=names)
    assert one(warehouse, "SELECT num_nodes, num_gpus, runtime_seconds, queue_seconds FROM job_metrics") == (
        (32, None, 1222, 9)
    )


def test_the_launches(real):
    columns = "job_id, num_gpus, micro_batch_size, grad_accum, global_batch_size, learning_rate, problem"
    assert real.select(f"SELECT {columns} FROM launches ORDER BY job_id").fetchall() == [
        ("1038301", 64, 8, 4, 2048, 2e-5, None),
        (None, 2, 8, 4, 64, None, None),
    ]


def test_host_lists():
    with open(shared("public/expected/hostlists.tsv")) as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [count_hosts(row["hostlist"]) for row in rows] == [len(row["hosts"].split()) for row in rows] != []


@pytest.mark.slow
def test_the_examples_have_a_job_and_a_launch(examples):
    assert one(examples, "SELECT state, num_gpus, runtime_seconds FROM jobs") == ("COMPLETED", 1, 32)
    assert one(examples, "SELECT num_gpus, global_batch_size, problem FROM launches") == (64, 2048, None)
