from datetime import datetime

import pytest

from ingest.files import document
from tests.ingest.readers.cluster.reading import read
from tests.ingest.readers.cluster.records import job, launch, sacct, scontrol

FACTS = ("job_id", "job_name", "account", "state", "num_gpus", "gpu_model", "runtime_seconds")
EXPECTED = [("7", "train", "vision", "COMPLETED", 8, "h100", 7200)]


def each_line(form, text):
    return "".join(form.format(line) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        " ".join(scontrol().split()),
        "Epilog of the job" + scontrol() + "NodeName=n01 State=IDLE\n   Gres=gpu:a100:2\n",
        scontrol().replace("\n", "\r\n"),
        scontrol().replace("\n", "\nstep 5 Account=other loss=1\n"),
        each_line(" 0: {}", scontrol()),
        each_line("| {} | |", scontrol()),
        each_line("\x1b[32m{}\x1b[0m", scontrol()),
        scontrol(command="run.sh JobState=FAILED\n   Comment=JobId=9 JobName=x Account=y"),
    ],
)
def test_forms(tmp_path, text):
    assert read(tmp_path, text).jobs(*FACTS) == EXPECTED


def test_a_name_may_look_like_fields(tmp_path):
    name = "lr=1 Account=x JobState=FAILED"
    assert read(tmp_path, scontrol(name=name)).jobs("job_name", "account", "state") == [
        (name, "vision", "COMPLETED")
    ]


@pytest.mark.parametrize(
    ("tres", "asked", "expected"),
    [
        ("TRES=cpu=1,gres/gpu:a100=2,gres/gpu:v100=1", "", (3, "a100+v100")),
        ("TRES=gres/gpumem=80G,gres/gpuutil=90,gres/shard=4", "", (None, None)),
        ("TRES=gres/gpu:1g.10gb=2,gres/gpu=2", "", (None, "1g.10gb")),
        ("ReqTRES=gres/gpu=2\n AllocTRES=gres/gpu=16", "", (16, None)),
        ("TRES=cpu=1\n JOB_GRES=gpu:a100:6", "", (6, "a100")),
        ("TRES=cpu=1", "TresPerNode=gres:gpu:a100:4", (8, "a100")),
        ("TRES=cpu=1", "Gres=gpu Reservation=(null)", (2, None)),
        ("TRES=cpu=1", "TresPerTask=cpu=4,gres/gpu=1", (4, None)),
        ("TRES=cpu=1", "TresPerJob=gres/gpu:5", (5, None)),
    ],
)
def test_gpus(tmp_path, tres, asked, expected):
    assert read(tmp_path, scontrol(tres=tres, request=asked)).jobs("num_gpus", "gpu_model") == [expected]


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (" ArrayJobId=5 ArrayTaskId=0", ("5_0", "7")),
        (" ArrayJobId=7 ArrayTaskId=3-9%2 ArrayTaskThrottle=2", ("7_[3-9]", None)),
        (" HetJobId=6 HetJobOffset=1", ("6+1", "7")),
    ],
)
def test_ids_are_those_of_sacct(tmp_path, more, expected):
    assert read(tmp_path, scontrol(array=more)).jobs("job_id", "raw_job_id") == [expected]


@pytest.mark.parametrize(
    ("changes", "start"),
    [
        ({"state": "PENDING"}, None),
        ({"state": "REQUEUE_HOLD"}, None),
        ({"state": "COMPLETING", "submit": "12:00:00", "runtime": "00:00:00"}, None),
        ({"state": "RUNNING"}, datetime(2026, 3, 2, 10)),
        ({"state": "SUSPENDED"}, datetime(2026, 3, 2, 10)),
    ],
)
def test_estimates_and_limits_are_no_times(tmp_path, changes, start):
    assert read(tmp_path, scontrol(**changes)).jobs("started_at", "ended_at", "is_finished") == [
        (start, None, False)
    ]


def test_a_value_that_the_file_ends_in_is_not_read(tmp_path):
    text = scontrol(tres="AllocTRES=gres/gpu=64")
    assert read(tmp_path, text[: text.index("=64") + 2]).jobs("state", "num_gpus") == [("COMPLETED", None)]
    assert read(tmp_path, text[: text.index("=64") + 4]).jobs("num_gpus") == [(64,)]


def test_a_record_without_its_state_is_rejected(tmp_path):
    reading = read(tmp_path, "JobId=6 JobName=cut\n" + scontrol())
    assert [(row["source_line"], row["raw_text"]) for row in reading.rejects] == [(1, "JobID=6")]
    assert len(reading.job_snapshots) == 1


@pytest.mark.slow
@pytest.mark.parametrize("size", [30_011, 30_047, 41_000])
def test_records_are_found_far_into_a_log_and_across_blocks(tmp_path, monkeypatch, size):
    monkeypatch.setattr(document, "BLOCK_BYTES", size)
    dumps = "".join(scontrol(id=number) for number in range(300))
    table = sacct(*(job(JobID=number, JobName="a\nb") for number in range(300, 900)))
    reading = read(tmp_path, launch() + "a line of the trainer\n" * 15_000 + dumps + table)
    assert reading.formats == ["scontrol", "sacct", "launch"]
    assert reading.jobs("job_id", "num_gpus") == [(str(number), 8) for number in range(900)]
    assert len(reading.launch_blocks) == 2
