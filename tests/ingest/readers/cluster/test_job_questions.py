from datetime import date

import pytest

from tests.ingest.readers.cluster.records import job, launch, sacct, write
from tests.support import run, write_rows
from warehouse import Warehouse


def ran(job_id, account, state, gpus, hours, wait=0, **changes):
    return job(
        **{"JobID": job_id, "Account": account, "State": state, "Elapsed": f"{hours}:00:00", "End": None}
        | {
            "Start": f"2026-03-02T09:{wait:02}:00",
            "AllocTRES": f"gres/gpu={gpus},node=1" if gpus else "node=1",
        }
        | {"Cluster": "east", "JobIDRaw": str(job_id).replace("_", "")}
        | changes
    )


JOBS = [
    ran(1, "vision", "COMPLETED", 8, 3, wait=10),
    ran("1.0", "vision", "COMPLETED", 8, 3),
    ran(2, "vision", "OUT_OF_MEMORY", 8, 1, wait=20),
    ran(3, "speech", "REQUEUED", 2, 1, Submit="2026-02-01T00:00:00", Start="2026-02-01T00:01:00"),
    ran(3, "speech", "TIMEOUT", 2, 4, wait=3),
    ran("4_1", "speech", "CANCELLED by 5", 6, 1, wait=50),
    ran(5, "speech", "PENDING", 8, 0),
    ran(6, "cpu", "FAILED", None, 9),
    ran(2, "vision", "COMPLETED", 1, 2, Cluster="west"),
]
RECIPE = {"model": "a", "method": "full", "gpu_model": "B200", "num_gpus": 8, "seq_len": 1024}
RECIPE |= {"micro_batch_size": 8, "global_batch_size": 128, "tp_size": 1}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    files = write(
        folder / "files",
        jobs=sacct(*JOBS),
        same=launch(SLURM_JOB_ID=1),
        differs=launch(SLURM_JOB_ID=20, MODEL="a", PER_DEVICE_TRAIN_BATCH_SIZE=4, GLOBAL_TRAIN_BATCH_SIZE=64),
        unsaid=launch(SLURM_JOB_ID=21, MODEL="a"),
        no_recipe=launch(SLURM_JOB_ID=22, MODEL="z"),
        no_model=launch(SLURM_JOB_ID=23),
    )
    models = [(1, "a", 1), (1, "a", 2), (3, "a", 3), (3, "b", 4), (41, "b", 5), (2, "c", 6)]
    runs = [
        run(job_id=job_id, model=model, gpu_model="B200", tokens_per_second=rate)
        for job_id, model, rate in models
    ]
    write_rows(files / "runs.csv", [*runs, run(job_id=2, cluster="west", model="d")])
    write_rows(files / "recipes.csv", [RECIPE, RECIPE | {"num_gpus": 64, "global_batch_size": 1024}])
    warehouse = Warehouse(folder / "warehouse")
    assert not warehouse.ingest(files).needs_attention
    return warehouse


@pytest.mark.slow
def test_hours_by_account(cluster):
    rows = cluster.query("gpu_hours")
    assert rows.select("name", "n_jobs", "gpu_hours", "failed_gpu_hours", "n_without_hours").rows() == [
        ("vision", 3, 24 + 8 + 2, 8, 0),
        ("speech", 4, 2 + 8 + 6, 8, 0),
        ("cpu", 1, None, None, 1),
    ]
    assert rows["failed_pct"].to_list() == [pytest.approx(100 * 8 / 34), 50, None]
    assert rows.select("timeout_gpu_hours", "cancelled_gpu_hours", "interrupted_gpu_hours").row(1) == (
        8,
        6,
        2,
    )
    assert cluster.notes("gpu_hours")[0].startswith("Based on 7 of 8 jobs.")


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        # Job 1 has two runs, job 3 two models, 4_1 is known by its raw id, and job 2 is on two clusters.
        ("model", {"a": 24, "(several)": 10, "b": 6, "d": 2, None: 8}),
        ("outcome", {"completed": 26, "failed": 16, "cancelled": 6, "interrupted": 2, "unfinished": 0}),
        ("cluster", {"east": 48, "west": 2}),
        ("month", {"2026-02": 2, "2026-03": 48, None: 0}),
        ("all", {"all": 50}),
    ],
)
def test_no_job_counts_twice(cluster, by, expected):
    assert dict(cluster.query("gpu_hours", by=by).select("name", "gpu_hours").rows()) == expected


@pytest.mark.parametrize(
    ("filters", "hours"),
    [
        ({"state": "timeout"}, 8),
        ({"state": "failed"}, 16),
        ({"model": "a"}, 24),
        ({"until": date(2026, 2, 1)}, 2),
    ],
)
def test_filters(cluster, filters, hours):
    assert cluster.query("gpu_hours", by="all", **filters)["gpu_hours"].to_list() == [hours]


def test_waits_by_size(cluster):
    columns = ("job_size", "n_jobs", "median_queue_seconds", "max_queue_seconds", "n_pending")
    rows = cluster.query("queue_wait")
    assert rows.select(columns).rows() == [
        ("1", 1, 0, 0, 0),
        ("2-4", 2, 120, 180, 0),
        ("5-8", 3, 1200, 3000, 1),
        (None, 1, 0, 0, 0),
    ]
    assert rows["p90_queue_seconds"][2] == pytest.approx(1200 + 0.8 * 1800)


def test_launches_against_recipes(cluster):
    differences = "micro_batch_size 4 (recipe 8); global_batch_size 64 (recipe 128)"
    assert cluster.query("launch_vs_recipe").select(
        "job_id", "verdict", "differences", "not_compared"
    ).rows() == [
        ("1", "same", None, None),
        ("20", "differs", differences, "method, gpu_model, seq_len"),
        ("21", "same where known", None, "method, gpu_model, seq_len"),
        ("22", "no recipe", None, None),
        ("23", "model unknown", None, None),
    ]


@pytest.mark.slow
def test_a_parameter_stands_in_for_what_a_launch_does_not_say(cluster):
    rows = cluster.query("launch_vs_recipe", job_id="23", model="a", method="full", gpu_model="b200")
    assert rows.select("recipe_num_gpus", "not_compared").rows() == [(8, "seq_len")]
    assert (
        cluster.query("launch_vs_recipe", job_id="23", model="a", method="lora")["verdict"][0] == "no recipe"
    )


@pytest.mark.slow
def test_a_launch_takes_facts_from_its_own_job_only(load, warehouse):
    load(sacct(job(JobID="5_0", JobIDRaw=6)))
    load(launch(SLURM_ARRAY_JOB_ID=5, SLURM_ARRAY_TASK_ID=0, SLURM_JOB_ID=6, MODEL="a"))
    load(launch(SLURM_JOB_ID=9, SLURM_CLUSTER_NAME="east"))
    load([run(job_id=9, cluster="west", model="a")])
    load([RECIPE])
    # The task ran on H100s, and the only recipe is for B200s.
    assert warehouse.query("launch_vs_recipe").select("job_id", "verdict").rows() == [
        ("5_0", "no recipe"),
        ("9", "model unknown"),
    ]
