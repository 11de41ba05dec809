"""State flags, parts of GPUs, reused ids and heterogeneous jobs."""

import pytest

from tests.ingest.readers.cluster.reading import read
from tests.ingest.readers.cluster.records import job, sacct, sacct_json, scontrol, write
from tests.support import FIXTURES
from warehouse import Warehouse

CASES = FIXTURES / "cases/slurm"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sacct_requeued.txt", "sacct_requeued.json"])
def test_requeued_and_resized_hours_are_interrupted(warehouse, name):
    warehouse.ingest(CASES / name, timezone="UTC")
    (hours,), (wait,) = (warehouse.query(each).to_dicts() for each in ("gpu_hours", "queue_wait"))
    assert (hours["interrupted_gpu_hours"], wait["n_pending"], wait["median_queue_seconds"]) == (88, 0, 600)


@pytest.mark.parametrize(
    ("listed", "state"),
    [
        (["RUNNING", "POWER_UP_NODE", "CONFIGURING"], "CONFIGURING"),
        (["PENDING", "REVOKED"], "REVOKED"),
        (["FAILED", "LAUNCH_FAILED"], "FAILED"),
        (["PENDING", "REQUEUE_HOLD", "SPECIAL_EXIT"], "REQUEUE_HOLD"),
        ("TIMEOUT", "TIMEOUT"),
    ],
)
def test_json_gives_the_state_that_the_text_would(tmp_path, listed, state):
    assert read(tmp_path, sacct_json(state={"current": listed})).jobs("state") == [(state,)]


def test_an_expedited_job_is_waiting(tmp_path):
    reading = read(tmp_path, (CASES / "scontrol_expediting.txt").read_text())
    assert reading.jobs("state", "started_at", "is_finished", "num_gpus") == [("EXPEDITING", None, False, 8)]


def test_slices_and_shards_are_no_whole_gpus(tmp_path):
    card = "nvidia_rtx_pro_6000_blackwell_server_edition"
    more = [
        job(AllocTRES="gres/gpu:1g.10gb=2,gres/gpu:h100=1,gres/gpu=3,node=1", ReqTRES=""),
        job(AllocTRES="gres/gpu=1,node=1", ReqTRES="gres/gpu:nvidia_h100_80gb_hbm3_2g.20gb=1"),
        job(AllocTRES="gres/gpu:gtx1080ti_11g=2,gres/shard:gtx=3,gres/shard=3,node=1", ReqTRES=""),
    ]
    reading = read(tmp_path, (CASES / "sacct_gres.txt").read_text() + sacct(*more))
    assert reading.jobs("num_gpus", "mig_slices", "gpu_shards", "gpu_model") == [
        (4, None, None, card),
        (4, None, None, card),
        (None, 2, None, "a100_3g.20gb"),
        (None, None, 16, None),
        (2, None, None, "3090"),
        (2, None, None, "h100"),
        (1, 2, None, "h100"),
        (None, 1, None, "nvidia_h100_80gb_hbm3_2g.20gb"),
        (2, None, 3, "gtx1080ti_11g"),
    ]


@pytest.mark.slow
def test_a_cards_type_gets_its_name_and_a_slices_does_not(warehouse):
    warehouse.ingest(CASES / "sacct_gres.txt")
    sql = "SELECT job_id FROM jobs JOIN accelerators ON gpu_model = name WHERE name LIKE ? ORDER BY 1"
    assert warehouse.sql(sql, ["RTX-PRO-6000%"]).rows() == [("600",), ("601",)]
    assert warehouse.sql(sql, ["A100%"]).rows() == []


def test_what_follows_a_name_on_one_line_is_no_part_of_it(tmp_path):
    text = scontrol(name="my job SLUID=s5K1KKYAYG5D00 HetJobIdSet=7-8", array=" HetJobId=7 HetJobOffset=0")
    assert read(tmp_path, " ".join(text.split()) + "\n").jobs("job_id", "job_name") == [("7+0", "my job")]


def on(day, hour=9, **changes):
    times = {"Submit": hour, "Start": hour + 1, "End": hour + 3}
    return job(**{name: f"2026-{day}T{at:02}:00:00" for name, at in times.items()} | changes)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    rows = [
        *(on("03-02", JobID=1), on("03-03", JobID=1, State="REQUEUED"), on("03-03", 12, JobID=1)),
        *(on("03-02", JobID=2, State="REQUEUED"), on("03-09", JobID=2)),
        *(on("03-02", JobID=3, State="PREEMPTED"), on("09-02", JobID=3)),
        *(on("03-02", JobID=4, State="RESIZING"), on("03-02", 12, JobID=4, Start="2026-03-02T12:00:00")),
        *(on("03-02", JobID="5+0", AllocTRES="cpu=4,node=1"), on("03-02", JobID="5+1")),
        *(on("03-02", JobID="8+0"), on("03-02", JobID="8+1")),
        on("03-02", JobID=7, AllocTRES="gres/gpu=2,node=1"),
    ]
    sliced = scontrol(state="RUNNING", tres="AllocTRES=node=2,gres/gpu=2,gres/gpu:a100_1g.5gb=2")
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write(folder / "files", sacct=sacct(*rows), scontrol=sliced))
    return warehouse


@pytest.mark.slow
def test_a_reused_id_is_another_job_and_a_requeue_is_not(jobs):
    sql = "SELECT job_id, job_number, attempt, is_last_attempt FROM jobs WHERE job_id < '4' ORDER BY ALL"
    assert jobs.sql(sql).rows() == [
        *(("1", 1, 1, True), ("1", 2, 1, False), ("1", 2, 2, True)),
        *(("2", 1, 1, False), ("2", 1, 2, True)),
        *(("3", 1, 1, True), ("3", 2, 1, True)),
    ]


def test_jobs_that_share_an_id_have_their_own_hours(jobs):
    hours = dict(jobs.query("gpu_hours", by="job_id")["name", "gpu_hours"].rows())
    assert (hours["1"], hours["1 (2)"]) == (16, 32)


def test_a_resized_job_does_not_wait_again(jobs):
    sql = "SELECT queue_seconds FROM job_metrics WHERE job_id = '4' ORDER BY attempt"
    assert jobs.sql(sql).rows() == [(3600,), (None,)]


def test_a_file_that_names_the_slices_outweighs_one_that_counts_them_as_gpus(jobs):
    assert jobs.sql("SELECT num_gpus, mig_slices FROM jobs WHERE job_id = '7'").rows() == [(None, 2)]
    assert "MIG slices and shards are not counted" in " ".join(jobs.notes("gpu_hours"))


def test_a_heterogeneous_job_has_a_gpu_count_if_one_component_has_all_its_gpus(jobs):
    sql = "SELECT num_gpus, num_nodes, all_gpus FROM stored.job_spans WHERE known_as IN ('5', '8') ORDER BY known_as"
    assert jobs.sql(sql).rows() == [(8, 2, 8), (None, None, 16)]


@pytest.mark.slow
def test_a_run_belongs_to_the_job_of_its_dates(warehouse):
    given = {"seq_len": 8192, "model": "m"}
    warehouse.ingest(FIXTURES / "cases/folders/job_id_reused", timezone="UTC", set=given)
    sql = "SELECT num_gpus, gpu_model, round(tokens_per_second_per_gpu) FROM run_metrics"
    assert warehouse.sql(sql).row() == (8, "H200", 26_214)
    assert warehouse.sql("SELECT job_number, attempt FROM jobs ORDER BY 1").rows() == [(1, 1), (2, 1)]
    assert warehouse.query("gpu_hours", by="model")["name", "gpu_hours"].rows() == [("m", 8), (None, 1)]


@pytest.mark.slow
def test_a_run_does_not_take_one_components_gpus_for_its_own(warehouse):
    warehouse.ingest(FIXTURES / "cases/folders/heterogeneous_job", set={"model": "m"})
    gpus, problem = warehouse.sql("SELECT num_gpus, problem FROM runs").row()
    assert gpus is None
    assert "16 GPUs" in problem
    assert warehouse.query("gpu_hours", by="model")["name", "gpu_hours"].rows() == [("m", 16)]
