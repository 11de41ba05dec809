from datetime import datetime

import pytest

from ingest.errors import SourceError
from tests.ingest.readers.cluster.reading import read
from tests.ingest.readers.cluster.records import JOB, fixed_width, job, sacct, sacct_json, scontrol
from tests.support import one

FACTS = ("job_id", "job_name", "state", "num_gpus", "num_nodes", "runtime_seconds", "started_at")
EXPECTED = [("7", "train", "COMPLETED", 8, 2, 7200, datetime(2026, 3, 2, 10))]
ROWS = (job(), job(JobID="7.batch", JobName="batch"), job(JobID="7.0"))
NAMES = ",".join(JOB)


def without_header(text, lines=1):
    return text.split("\n", lines)[lines]


@pytest.mark.parametrize(
    "text",
    [
        *(sacct(*ROWS, separator=each) for each in ("|", ";", "\t", ",", "|#", "^^^", " ", " | ")),
        sacct(*ROWS, end="|"),
        sacct(*({f'"{name}"': f'"{cell}"' for name, cell in row.items()} for row in ROWS), separator=","),
        sacct(*({f'"{name}"': f'"{cell}"' for name, cell in row.items()} for row in ROWS)),
        fixed_width(*ROWS),
        fixed_width(*ROWS).lstrip(),
        "".join(
            "".join(cell.ljust(45) for cell in line.split("|")) + "\n" for line in sacct(*ROWS).splitlines()
        ),
        f"$ sacct -P\nsacct: warning: slow\n{sacct(*ROWS)}\n$ exit\n",
        sacct(job(Elapsed=None)),
        sacct(job(Elapsed=None, ElapsedRaw=7200)),
        sacct(job(Start="2026-03-02 10:00:00", End="2 Mar 2026 12:00")),
    ],
)
def test_forms(tmp_path, text):
    assert read(tmp_path, text).jobs(*FACTS) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        without_header(sacct(*ROWS)),
        without_header(sacct(*ROWS, end="|")),
        without_header(fixed_width(*ROWS), 2),
    ],
)
def test_without_a_header(tmp_path, text):
    assert read(tmp_path, text, columns=NAMES.replace("JobID", "jobid%30")).jobs(*FACTS) == EXPECTED
    with pytest.raises(SourceError, match="--columns names 2 fields, but its first line has"):
        read(tmp_path, text, columns="JobID,State")


@pytest.mark.slow
def test_piped_in(cli, warehouse):
    assert cli("ingest", "-", "--set", "cluster=east", input=sacct(*ROWS)).exit_code == 0
    assert one(warehouse, "SELECT cluster, gpu_model, gpu_hours FROM job_metrics") == ("east", "H100-SXM", 16)


def test_tables_with_other_headers_in_one_file(tmp_path):
    text = sacct(job()) + sacct(job(JobID=8)) + fixed_width(job(JobID=9, JobName=None)) + sacct(job(JobID=10))
    assert read(tmp_path, text).jobs("job_id", "num_gpus") == [("7", 8), ("8", 8), ("9", 8), ("10", 8)]


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"JobName": "a|b"}, "a|b"),
        ({"JobName": "a\n\nb"}, "a\n\nb"),
        ({"JobName": "c++"}, "c++"),
        ({"Constraints": "[a100|h100]", "SubmitLine": "sbatch -C 'a100|h100'"}, "train"),
        ({"SubmitLine": "sbatch --wrap 'a |\n b'", "WorkDir": "/work"}, "train"),
        ({"SubmitLine": "sbatch --wrap 'a\n b | c'"}, "train"),
    ],
)
def test_a_text_may_hold_the_separator_and_line_breaks(tmp_path, changes, name):
    text = sacct(job(**changes), job(JobID=8, **changes))
    assert read(tmp_path, text).jobs("job_id", "job_name", "num_gpus") == [("7", name, 8), ("8", name, 8)]


def test_a_cut_line_does_not_swallow_the_next(tmp_path):
    reading = read(tmp_path, sacct(job()) + "8|tra\n" + without_header(sacct(job(JobID=9, JobName="a|b"))))
    assert [row["job_id"] for row in reading.job_snapshots] == ["7", "9"]
    assert [(row["source_line"], row["raw_text"]) for row in reading.rejects] == [(3, "JobID=8")]


def test_a_cut_value_is_never_read_as_whole(tmp_path):
    row = job(
        State="OUT_OF_MEMORY",
        AllocTRES="cpu=1,gres/gpu=128,node=16",
        Elapsed=None,
        ElapsedRaw=123456,
        End=None,
    )
    text = fixed_width(
        row | {"ReqTRES": "gres/gpu=1"}, JobName=4, State=10, AllocTRES=18, ElapsedRaw=5, Start=12
    )
    reading = read(tmp_path, text.replace("Job+", "JobName").replace("Elap+", "ElapsedRaw"))
    columns = ("job_name", "state", "num_gpus", "runtime_seconds", "started_at")
    assert reading.jobs(*columns) == [(None, "OUT_OF_MEMORY", None, None, None)]
    assert any("are truncated (+)" in note for note in reading.notes)


def test_a_list_of_resources_that_the_file_ends_in_is_cut(tmp_path):
    text = sacct(job(), job(JobID=8, AllocTRES="cpu=8,gres/gpu=64,node=8"))
    assert read(tmp_path, text[: text.index("=64") + 2]).jobs("num_gpus") == [(8,), (None,)]


def test_a_cut_id_is_rejected_unless_it_is_a_steps(tmp_path):
    rows = [
        job(JobID=each, Partition=part)
        for each, part in [("12345_67", "a"), ("12345_67.0", ""), ("12345_678", "a")]
    ]
    reading = read(tmp_path, fixed_width(*rows, JobID=8))
    assert [row["job_id"] for row in reading.job_snapshots] == ["12345_67"]
    assert [row["reason"] for row in reading.rejects] == [
        '"12345_6+" is cut. Widen it: --format=JobID%30,...'
    ]


def test_letters_of_several_bytes_keep_the_columns(tmp_path):
    assert read(tmp_path, fixed_width(job(JobName="训练é"))).jobs("job_name", "num_gpus") == [("训练é", 8)]


@pytest.mark.parametrize(
    ("changes", "column", "expected"),
    [
        ({"State": "CANCELLED by 1000"}, "state", "CANCELLED"),
        ({"State": "CANCELLED", "Start": JOB["End"]}, "started_at", None),
        ({"State": "RUNNING", "End": "Unknown"}, "is_finished", False),
        ({"Elapsed": "12-03:04:05"}, "runtime_seconds", 12 * 86400 + 3 * 3600 + 245),
        ({"Elapsed": "04:05"}, "runtime_seconds", 245),
        ({"Elapsed": None, "Suspended": "00:30:00"}, "runtime_seconds", 5400),
        ({"AllocTRES": None, "NNodes": "2K"}, "num_nodes", 2048),
        ({"AllocTRES": None, "NodeList": "a[1-3],b"}, "num_nodes", 4),
        ({"AllocTRES": None, "NodeList": "None assigned"}, "num_nodes", None),
        ({"AllocTRES": "", "ReqTRES": "gres/gpu=4", "State": "PENDING"}, "num_gpus", 4),
        ({"ConsumedEnergy": "1.50M"}, "energy_joules", 1.5e6),
        ({"ConsumedEnergyRaw": 2**64 - 2}, "energy_joules", None),
        ({"ConsumedEnergyRaw": 0}, "energy_joules", None),
    ],
)
def test_values(tmp_path, changes, column, expected):
    assert read(tmp_path, sacct(job(**changes))).jobs(column) == [(expected,)]


@pytest.mark.parametrize(
    ("column", "cell", "reason"),
    [
        ("State", "DONE", '"DONE" is not a state'),
        ("Elapsed", "7200", '"7200" is not a duration'),
        ("Start", "10:00:00", "SLURM_TIME_FORMAT"),
        ("Start", "2 Mar 2026", "SLURM_TIME_FORMAT"),
        ("End", "2026-02-30T10:00:00", "is not a date and time"),
        ("End", "٣/1/2026 10:00", "is not a date and time"),
        ("JobID", "seven", "the value is not a job id"),
    ],
)
def test_a_bad_cell_rejects_its_row_alone(tmp_path, column, cell, reason):
    reading = read(tmp_path, sacct(job(JobID=6), job(**{column: cell})))
    (row,) = reading.rejects
    assert (row["source_line"], row["column_name"], len(reading.job_snapshots)) == (3, column, 1)
    assert reason in row["reason"]


def test_no_zone_is_assumed(tmp_path):
    reading = read(tmp_path, sacct(job()))
    assert reading.jobs("started_at", "time_basis") == [(datetime(2026, 3, 2, 10), "local")]
    assert "--timezone" in reading.notes[0]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (sacct(job()), {"timezone": "Europe/Berlin"}),
        (sacct(job(Submit=None, End=None, Start="2026-03-02T10:00:00+01:00")), {}),
        (sacct(job(Submit=None, End=None, Start=1772442000)), {"timezone": "Asia/Tokyo"}),
        (sacct_json(), {"timezone": "Asia/Tokyo"}),
    ],
)
def test_a_known_zone_gives_utc(tmp_path, text, options):
    assert read(tmp_path, text, **options).jobs("started_at", "time_basis") == [
        (datetime(2026, 3, 2, 9), "UTC")
    ]


def test_a_change_of_the_clocks_adds_no_hour(tmp_path):
    row = job(Submit=None, Start="2026-03-29T01:00:00", End="2026-03-29T04:00:00", Elapsed=None)
    assert read(tmp_path, sacct(row), timezone="Europe/Berlin").jobs("runtime_seconds") == [(7200,)]


@pytest.mark.parametrize(
    ("changes", "job_id"),
    [
        ({"array": {"job_id": 5, "task_id": {"set": True, "number": 0}}}, "5_0"),
        ({"array": {"job_id": 7, "task_id": {"set": False, "number": 0}, "task": "2-9"}}, "7_[2-9]"),
        ({"job_id": 7.0}, "7"),
        ({"het": {"job_id": 6, "job_offset": 1}}, "6+1"),
    ],
)
def test_ids_in_json(tmp_path, changes, job_id):
    assert read(tmp_path, sacct_json(**changes)).jobs("job_id", "num_gpus") == [(job_id, 8)]


def test_the_json_of_squeue_is_refused(tmp_path):
    with pytest.raises(SourceError, match="sacct --json"):
        read(tmp_path, '{"jobs": [{"job_id": 1, "job_state": ["RUNNING"]}]}')


def test_a_table_of_runs_with_job_ids_is_not_slurms(tmp_path):
    assert read(tmp_path, "JobID|State|model|tokens_per_second\n7|COMPLETED|m|5\n").formats == ["delimited"]


@pytest.mark.parametrize(("message", "record"), [("JobID 7", sacct(job())), ("JobId=7", scontrol())])
def test_a_record_below_many_messages_that_name_the_job(tmp_path, message, record):
    reading = read(tmp_path, f"{message} is waiting\n" * 300 + record)
    assert reading.jobs("job_id", "runtime_seconds") == [("7", 7200)]
