"""Snapshots become one row for each attempt, whatever their forms and their order."""

from datetime import datetime

import pytest

from tests.ingest.readers.cluster.cases import ingested_cases
from tests.ingest.readers.cluster.records import fixed_width, job, sacct, sacct_json, scontrol, write
from warehouse import Warehouse

NO_TIMES = {"Submit": None, "Start": None, "End": None}
REQUEUED = {"State": "REQUEUED", "Submit": "2026-03-02T06:00:00", "Start": "2026-03-02T08:00:00"}
REQUEUED |= {"End": "2026-03-02T09:00:00", "Elapsed": "01:00:00"}
PENDING = {"State": "PENDING", "Start": "Unknown", "End": "Unknown", "Elapsed": "00:00:00"}
DONE = (None, "COMPLETED", 7200)


def pending(**changes):
    return scontrol(state="PENDING", runtime="00:00:00", start="23:00:00", **changes)


def running(**changes):
    return scontrol(state="RUNNING", runtime="00:30:00", end="23:00:00", **changes)


# Each is the files of job N, and its rows as cluster, state and runtime.
CASES = {
    "polled": (
        lambda n: [pending(id=n), running(id=n), scontrol(id=n, state="COMPLETING"), scontrol(id=n)],
        [DONE],
    ),
    "still running": (lambda n: [pending(id=n), running(id=n)], [(None, "RUNNING", 1800)]),
    "with and without times": (lambda n: [running(id=n), fixed_width(job(JobID=n, **NO_TIMES))], [DONE]),
    "submit here, start there": (lambda n: [pending(id=n), sacct(job(JobID=n, Submit=None))], [DONE]),
    "local time and UTC": (lambda n: [scontrol(id=n), sacct_json(job_id=n)], [("east", "COMPLETED", 7200)]),
    "cut by --truncate": (
        lambda n: [sacct(job(JobID=n)), sacct(job(JobID=n, Start="2026-03-02T11:00:00", Elapsed="01:00:00"))],
        [DONE],
    ),
    "requeued": (
        lambda n: [
            running(id=n, submit="06:00:00", start="08:00:00"),
            pending(id=n),
            sacct(job(JobID=n, **REQUEUED), job(JobID=n)),
        ],
        [(None, "REQUEUED", 3600), DONE],
    ),
    "requeued and waiting": (
        lambda n: [pending(id=n), sacct(job(JobID=n, **REQUEUED | {"Submit": None}))],
        [(None, "REQUEUED", 3600), (None, "PENDING", 0)],
    ),
    "requeued, without times": (
        lambda n: [sacct(job(JobID=n, **REQUEUED | NO_TIMES), job(JobID=n, **NO_TIMES)), scontrol(id=n)],
        [(None, "REQUEUED", 3600), DONE],
    ),
    "requeued and running, without times": (
        lambda n: [
            sacct(
                job(JobID=n, **REQUEUED | NO_TIMES),
                job(JobID=n, State="RUNNING", Elapsed="00:10:00", **NO_TIMES),
            )
        ],
        [(None, "REQUEUED", 3600), (None, "RUNNING", 600)],
    ),
    "two clusters": (
        lambda n: [sacct(job(JobID=n, Cluster="a"), job(JobID=n, Cluster="b")), running(id=n)],
        [("a", "COMPLETED", 7200), ("b", "COMPLETED", 7200)],
    ),
    "an unnamed cluster": (
        lambda n: [sacct(job(JobID=n, Cluster="a")), scontrol(id=n, submit="09:10:11", start="10:00:07")],
        [("a", "COMPLETED", 7200), DONE],
    ),
    "a task by each of its ids": (
        lambda n: [
            sacct(job(JobID=f"{n}_3")),
            sacct(job(JobID=None, JobIDRaw=n + 1)),
            running(id=n + 1, array=f" ArrayJobId={n} ArrayTaskId=3"),
        ],
        [DONE],
    ),
    "an array that drains": (
        lambda n: [
            sacct(job(JobID=f"{n}_[1-2%1]", **PENDING)),
            sacct(job(JobID=f"{n}_1"), job(JobID=f"{n}_[2%1]", **PENDING)),
            sacct(job(JobID=f"{n}_2")),
        ],
        [DONE, DONE],
    ),
}
NUMBERS = {name: 100 + 10 * index for index, name in enumerate(CASES)}


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    return ingested_cases(tmp_path_factory.mktemp("cases"), CASES, NUMBERS)


@pytest.fixture(scope="module")
def attempts(merged):
    return merged.sql(
        "SELECT job_id, cluster, state, runtime_seconds FROM jobs ORDER BY cluster, job_id, attempt"
    )


@pytest.mark.parametrize("name", CASES)
def test_attempts(attempts, name):
    assert [row[1:] for row in attempts.rows() if row[0][:2] == str(NUMBERS[name])[:2]] == CASES[name][1]


def test_the_times_of_a_row_come_from_one_clock(merged):
    sql = "SELECT submitted_at, eligible_at, queue_seconds, time_basis, account FROM job_metrics WHERE job_id = ?"
    assert merged.sql(sql, [str(NUMBERS["local time and UTC"])]).row() == (
        (datetime(2026, 3, 2, 8), None, 3600, "UTC", "vision")
    )


@pytest.mark.slow
def test_any_order_of_ingests_gives_the_same_row(tmp_path):
    texts = {"a": pending(), "b": running(), "c": sacct(job(Submit=None, Cluster="east"))}
    folder = write(tmp_path / "files", **texts)
    rows = []
    # Each file comes first once, and last once.
    for order in ("abc", "bca", "cab"):
        warehouse = Warehouse(tmp_path / order)
        for name in order:
            warehouse.ingest(folder / f"{name}.txt")
        rows += warehouse.sql("FROM job_metrics").to_dicts()
    assert rows == [rows[0]] * 3
    assert [rows[0][name] for name in ("cluster", "state", "queue_seconds", "gpu_hours")] == (
        ["east", "COMPLETED", 3600, 16]
    )


@pytest.mark.slow
def test_removing_a_file_takes_its_snapshot_back(cli, warehouse, tmp_path):
    folder = write(tmp_path / "files", early=running(), late=scontrol())
    warehouse.ingest(folder)
    assert cli("remove", folder / "late.txt").exit_code == 0
    assert warehouse.sql("SELECT state, ended_at FROM jobs").rows() == [("RUNNING", None)]
