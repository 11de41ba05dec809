import random

import pytest

from ingest.errors import UnrecognisedError
from ingest.vocabulary.job_names import job_id_of
from tests.ingest.readers.cluster.cases import ingested_cases
from tests.ingest.readers.cluster.reading import read
from tests.ingest.readers.cluster.records import block, launch, write

SOUND = (8, 8, 128, None)


def interleaved(*blocks, label=""):
    """The nodes' lines mixed at random, each node's in its own order."""
    queues = [
        [label.format(rank) + line for line in each.splitlines(True)] for rank, each in enumerate(blocks)
    ]
    turns = [queue for queue in queues for _ in queue]
    random.Random(1).shuffle(turns)
    return "".join(queue.pop(0) for queue in turns)


def node(job_id, rank, **changes):
    return block(SLURM_JOB_ID=job_id, NODE_RANK=rank, **changes)


# Each is the files of job N, and its launches as GPUs, micro batch, global batch and problem.
CASES = {
    "interleaved": (lambda n: [interleaved(node(n, 0), node(n, 1))], [SOUND]),
    "labelled by srun": (lambda n: [interleaved(node(n, 0), node(n, 1), label="{}: ")], [SOUND]),
    "printed by every process": (lambda n: [interleaved(*[node(n, 0), node(n, 1)] * 4)], [SOUND]),
    "a file for each node": (lambda n: [node(n, 0), node(n, 1)], [SOUND]),
    "a copy": (lambda n: [launch(SLURM_JOB_ID=n)] * 2, [SOUND]),
    "without spaces or ranks": (lambda n: [node(n, None).replace(" = ", "=")], [SOUND]),
    "world size counts nodes": (lambda n: [launch(SLURM_JOB_ID=n, WORLD_SIZE=2)], [SOUND]),
    "world size, and no other count of nodes": (
        lambda n: [launch(SLURM_JOB_ID=n, WORLD_SIZE=2, NNODES=None)],
        [(None, 8, 128, None)],
    ),
    "below a long installation": (
        lambda n: ["Collecting torch\n" * 20_000 + launch(SLURM_JOB_ID=n)],
        [SOUND],
    ),
    "pasted from a web page": (lambda n: [launch(SLURM_JOB_ID=n).replace(" ", "\xa0")], [SOUND]),
    "tensor parallel": (
        lambda n: [launch(SLURM_JOB_ID=n, TP_SIZE=2, GLOBAL_TRAIN_BATCH_SIZE=64)],
        [(8, 8, 64, None)],
    ),
    "a missing rank": (lambda n: [node(n, 1)], [(8, 8, 128, "1 of 2 nodes missing: rank 0")]),
    "one rank twice": (lambda n: [node(n, 0) * 2], [(8, 8, 128, "1 of 2 nodes missing: rank 1")]),
    "a rank too many": (
        lambda n: [launch(SLURM_JOB_ID=n) + node(n, 2)],
        [(8, 8, 128, "rank 2 is beyond the 2 nodes")],
    ),
    "too many hosts": (
        lambda n: [launch(SLURM_JOB_ID=n, NODES="n[1-3]")],
        [(8, 8, 128, "3 hosts are listed for 2 nodes")],
    ),
    "disagreement": (
        lambda n: [interleaved(node(n, 0), node(n, 1, PER_DEVICE_TRAIN_BATCH_SIZE=4))],
        [(8, None, 128, "nodes disagree on micro_batch_size (4 or 8)")],
    ),
    "disagreement on the name": (
        lambda n: [node(n, 0) + node(n, 1, RUN_NAME="other")],
        [(8, 8, 128, "nodes disagree on run_name (demo or other)")],
    ),
    "a wrong batch": (
        lambda n: [launch(SLURM_JOB_ID=n, GLOBAL_TRAIN_BATCH_SIZE=130)],
        [(8, 8, 130, "global batch 130 is not 8 GPUs × 8 per device × 2 accumulation = 128")],
    ),
    "a sweep in one job": (
        lambda n: [
            launch(SLURM_JOB_ID=n)
            + launch(SLURM_JOB_ID=n, GLOBAL_TRAIN_BATCH_SIZE=256, PER_DEVICE_TRAIN_BATCH_SIZE=16)
        ],
        [SOUND, (8, 16, 256, None)],
    ),
    "a file for each stage": (
        lambda n: [launch(SLURM_JOB_ID=n, RUN_NAME=name) for name in ("align", "tune")],
        [SOUND, SOUND],
    ),
    "after a job that printed less": (
        lambda n: [launch(SLURM_JOB_ID=n + 1000, GLOBAL_TRAIN_BATCH_SIZE=None) + launch(SLURM_JOB_ID=n)],
        [SOUND],
    ),
    "two clusters": (
        lambda n: [launch(SLURM_JOB_ID=n, SLURM_CLUSTER_NAME=name) for name in "ab"],
        [SOUND, SOUND],
    ),
}
NUMBERS = {name: 100 + index for index, name in enumerate(CASES)}


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    sql = "SELECT job_id, num_gpus, micro_batch_size, global_batch_size, problem FROM launches ORDER BY ALL"
    return ingested_cases(tmp_path_factory.mktemp("cases"), CASES, NUMBERS).sql(sql).rows()


@pytest.mark.parametrize("name", CASES)
def test_launches(launches, name):
    assert [row[1:] for row in launches if row[0] == str(NUMBERS[name])] == CASES[name][1]


@pytest.mark.slow
@pytest.mark.parametrize("job_id", [7, ""])
def test_a_log_that_grows_is_one_launch(load, warehouse, job_id):
    text = launch(SLURM_JOB_ID=job_id)
    for end in (text.index("128") + 2, text.rindex("demo") + 2, len(text)):
        load(text[:end], "train.log")
    assert warehouse.sql("SELECT run_name, global_batch_size, problem FROM launches").rows() == [
        ("demo", 128, None)
    ]


def test_launches_without_a_job_stay_apart_by_their_values(warehouse, tmp_path):
    texts = {
        name: launch(SLURM_JOB_ID="", LEARNING_RATE=rate) for name, rate in [("a", 1), ("b", 2), ("copy", 2)]
    }
    warehouse.ingest(write(tmp_path / "files", **texts))
    assert warehouse.sql("SELECT learning_rate, problem FROM launches ORDER BY ALL").rows() == [
        (1, None),
        (2, None),
    ]


@pytest.mark.parametrize(
    ("changes", "job_id"),
    [({}, "7"), ({"SLURM_JOB_ID": ""}, "55"), ({"SLURM_ARRAY_JOB_ID": 5, "SLURM_ARRAY_TASK_ID": 0}, "5_0")],
)
def test_the_job_id_comes_from_the_log_or_else_from_its_name(tmp_path, changes, job_id):
    assert [row["job_id"] for row in read(tmp_path, block(**changes), "slurm-55.out").launch_blocks] == [
        job_id
    ]


@pytest.mark.parametrize(("end", "expected"), [("1", None), ("1\n", 1)])
def test_a_value_is_cut_only_if_its_line_does_not_end(tmp_path, end, expected):
    text = block(MBS=16, PER_DEVICE_TRAIN_BATCH_SIZE=None) * 2
    assert read(tmp_path, text[:-3] + end).launch_blocks[1]["micro_batch_size"] == expected


def test_a_bad_number_is_rejected_and_the_rest_is_kept(tmp_path):
    reading = read(tmp_path, block(NNODES="2.5"))
    assert [(row["source_line"], row["reason"]) for row in reading.rejects] == [(3, '"2.5" is not a count.')]
    assert [(row["num_nodes"], row["global_batch_size"]) for row in reading.launch_blocks] == [(None, 128)]


@pytest.mark.parametrize(("name", "start"), [("train.sh", ""), ("train", "#!/bin/bash\n")])
def test_a_script_is_no_launch(tmp_path, name, start):
    with pytest.raises(UnrecognisedError):
        read(tmp_path, start + block().replace(" = ", "="), name)


@pytest.mark.parametrize(
    ("name", "job_id"),
    [
        ("logs/slurm-7.out", "7"),
        ("slurm-123_4.out.gz", "123_4"),
        ("slurm-123-node01.out", "123"),
        ("llama-8b-4567.err", "4567"),
        ("train_128_403641.out", "403641"),
        ("4567_0_log.out", "4567"),
        ("4567_3_0_log.err", "4567_3"),
        ("llama-7.out", None),
        ("run-4567.log", None),
        ("run_20260302_120000.out", None),
        ("run-2026-03-02_1200.out", None),
        ("slurm-123.out/train.log", None),
    ],
)
def test_the_job_id_in_a_name(name, job_id):
    assert job_id_of(name) == job_id
