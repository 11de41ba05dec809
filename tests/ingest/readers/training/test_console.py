"""What a console log may look like, and what else may be in its file."""

import json

import polars as pl
import pytest
from pytest import approx

from tests.ingest.readers.training.writers import (
    OOM,
    Cases,
    at,
    hf_header,
    hf_steps,
    hf_summary,
    megatron,
    megatron_header,
    megatron_step,
    mlperf,
    some,
    titan_step,
)

KEY = "hf_" + "aB3" * 12
LAUNCH = "".join(
    f"SLURM_JOB_ID = 4711\nRUN_NAME = tuned\nNNODES = 2\nNODE_RANK = {rank}\nGPUS_PER_NODE = 8\n"
    "GLOBAL_TRAIN_BATCH_SIZE = 256\nGRADIENT_ACCUMULATION_STEPS = 4\nPER_DEVICE_TRAIN_BATCH_SIZE = 4\n"
    for rank in (0, 1)
)


def dump(job_id, state="COMPLETED"):
    return (
        f"JobId={job_id} JobName=train\n   JobState={state} Reason=None\n   RunTime=00:10:00 TimeLimit=01:00:00\n"
        "   SubmitTime=2026-03-02T09:00:00\n   StartTime=2026-03-02T10:00:00 EndTime=2026-03-02T10:10:00\n"
        "   NumNodes=2 NumCPUs=8\n   TRES=cpu=8,node=2,gres/gpu=16,gres/gpu:h100=16\n"
    )


def labelled(text, rank):
    return "".join(f"{rank}: {line}" for line in text.splitlines(keepends=True))


def titan_mesh(clock, tp):
    return (
        f"[titan] {at(clock):%Y-%m-%d %H:%M:%S},000 - root - INFO - Building device mesh with parallelism: "
        f"pp=1, dp_replicate=1, dp_shard=2, cp=1, tp={tp}, ep=1\n"
    )


def nemo_bar(step, seconds):
    return (
        f"\rEpoch 0: :  {step}%|#| {step}/100 [00:10<01:00, reduced_train_loss=6.130, global_step={step}.0, "
        f"consumed_samples=64.0, train_step_timing in s={seconds}]"
    )


def hf_with_bar(step, seconds):
    clock = f"{seconds // 60:02}:{seconds % 60:02}"
    return (
        f"{{'loss': 2.5, 'epoch': {step / 100}}}\n\r {step}%|#| {step}/100 [{clock}<10:00,  3.00s/it]\r   \r"
    )


def state(history, **more):
    return json.dumps({"log_history": history, **more})


def samples(watts):
    """Four GPUs, of which two work. They idle before the steps and after."""
    rows = [
        f"{at(second):%Y/%m/%d %H:%M:%S}.000, {gpu}, NVIDIA H200, "
        + (
            f"{watts + 100 * gpu} W, 61440 MiB, 95 %"
            if gpu < 2 and 100 <= second <= 130
            else "70 W, 99999 MiB, 0 %"
        )
        for second in range(80, 150, 2)
        for gpu in range(4)
    ]
    return (
        "timestamp, index, name, power.draw [W], memory.used [MiB], utilization.gpu [%]\n"
        + "\n".join(rows)
        + "\n"
    )


TITAN_HEADER = (
    "[titan] 2026-03-02 10:00:00,000 - root - INFO - Starting job: test\n"
    "INFO - Building 2-D device mesh with ['dp_shard', 'tp'], [4, 2]\n"
    "INFO - Building llama3 8B with TransformerModelArgs(dim=4096)\n"
    "INFO - CUDA capacity: NVIDIA H100 80GB HBM3 with 79.11GiB memory\n"
    "INFO - Trainer is initialized with local batch size 2, global batch size 8, gradient accumulation steps 1, "
    "sequence length 8192, total steps 30 (warmup 2)\n"
)
HISTORY = [{"loss": 4.0, "step": 10, "epoch": 0.5}, {"loss": 2.0, "step": 20, "epoch": 1.0}]
FILES = {
    "plain.log": megatron_header() + megatron(2),
    "titan.log": TITAN_HEADER + titan_step(1, 40, 90) + titan_step(10, 49, 8000) + titan_step(20, 59, 8200),
    "bars.log": "".join(nemo_bar(step, 1.5 if step else 40) * 2 for step in range(5)) + "\n",
    "hf_bars.log": "".join(hf_with_bar(step, 60 + 3 * step) for step in range(10, 100, 10)) + "\n",
    "echo.log": "".join(megatron_step(step, 2.1 + rank / 1000) for step in range(1, 6) for rank in range(4)),
    "lagging.log": "".join(megatron_step(step, 2.2) for step in (1, 1, 2, 3, 4, 5, 2, 3, 6, 4, 5, 6)),
    "held_back.log": "".join(labelled(megatron_header() + megatron(2.3 + rank), rank) for rank in range(3)),
    "hf_nodes.log": hf_header() * 2
    + "".join(line * 2 for line in hf_steps(3.1).splitlines(keepends=True))
    + hf_summary(50.1)
    + hf_summary(50.3),
    "same_epoch.log": "".join(f"{{'loss': {loss}, 'epoch': 0.0}}\n" for loss in (3.3, 3.2, 3.1)),
    "cut.log": megatron(2.4) + megatron_step(7, 9999)[:88],
    "unended.log": megatron(2.5).rstrip(),
    "pasted.log": (megatron_header() + megatron(2.55)).replace(" ", "\xa0"),
    "after_json.log": '{"zero_stage": 3}\n' + megatron(2.65),
    "late.log": "NCCL INFO Channel 00 via P2P\n" * 20_000 + megatron(2.6),
    "ramp.log": megatron(1, 9, batch=16) + "".join(megatron_step(step, 2.7) for step in (10, 11)),
    "nan.log": megatron(2.8, 3) + megatron_step(4, 2.8, None),
    "warmup.log": megatron_step(1, 31),
    "starting.log": megatron_header(gpus=128),
    "oom.log": megatron_header()
    + megatron(2.9)
    + labelled(OOM, 3)
    + OOM
    + "Traceback (most recent call last):\n",
    "survived.log": megatron(3.0, 3) + OOM + megatron_step(4, 3.0),
    "warned.log": megatron(3.05) + "[W CUDACachingAllocator.cpp:1] CUDA out of memory, freeing the cache\n",
    "crashed.log": hf_header(each=3, total=3, accumulation=1)
    + "Traceback (most recent call last):\nKeyError: 1\n",
    "harmless.log": megatron_header(gpus=4)
    + "Traceback (most recent call last):\nOSError: no network\n"
    + megatron(3.07),
    "oom_only/slurm-11.out": OOM,
    "oom_only/slurm-12.out": OOM,
    "sweep.log": hf_header(16, 128)
    + OOM
    + hf_header(8, 64)
    + hf_steps(3.4)
    + hf_summary(40)
    + hf_header(9, 72)
    + OOM,
    "relaunched.log": labelled(
        titan_mesh(0, 1) + "".join(titan_step(step, 10 * step, 777) for step in range(1, 7)), 6
    )
    + labelled(titan_mesh(100, 2) + OOM, 4),
    "twice.log": megatron(3.1) + megatron(3.2),
    "backwards.log": "".join(megatron_header() + megatron(3.25, clock=clock) for clock in (9000, 50)),
    "other_batch.log": megatron_header()
    + megatron(3.3)
    + megatron_header(batch=32)
    + megatron(3.4, first=7, batch=32),
    "requeued.log": megatron_header()
    + megatron(3.5, 8, clock=30)
    + megatron_header()
    + megatron(3.5, 6, 5, clock=200),
    "streams/slurm-21.out": hf_steps(3.6),
    "streams/slurm-21.err": hf_header(2, 16) + OOM,
    "repeat/a/trainer_state.json": state([*HISTORY, {"train_runtime": 80.0, "train_loss": 3.0, "step": 20}]),
    "repeat/a/checkpoint-10/trainer_state.json": state(HISTORY[:1]),
    "repeat/b/trainer_state.json": state([*HISTORY, {"train_runtime": 90.0, "train_loss": 3.0, "step": 20}]),
    "resumed/trainer_state.json": state(
        [*HISTORY, {"train_runtime": 41.0, "train_loss": 1.0, "step": 20}], num_input_tokens_seen=5000
    ),
    # Newer versions give the loss and the steps per second of the last session alone.
    "went_on/trainer_state.json": state(
        [*HISTORY, {"train_runtime": 40.0, "train_loss": 3.5, "train_steps_per_second": 0.25, "step": 20}],
        num_input_tokens_seen=5000,
    ),
    "one_session/trainer_state.json": state(
        [*HISTORY, {"train_runtime": 6000.0, "train_loss": 3.0, "train_steps_per_second": 0.003, "step": 20}],
        num_input_tokens_seen=12_000,
    ),
    "went_back.log": hf_steps(4.2) + "".join(hf_steps(4.2).splitlines(True)[2:]) + hf_summary(42, 5000),
    "alone/train_results.json": '{"train_runtime": 50.0, "train_loss": 0.7, "num_input_tokens_seen": 5000}',
    "unfinished/train.log": hf_header() + hf_steps(3.7),
    "unfinished/out/checkpoint-2/trainer_state.json": state(
        [{"loss": 3.7, "step": 1}, {"loss": 3.575, "step": 2}]
    ),
    "evaluated/eval_results.json": '{"eval_loss": 1.0, "eval_runtime": 3.0}',
    "all_in_one.out": LAUNCH + hf_steps(3.8) + hf_summary(20) + dump(4711),
    "jobs.txt": dump(31) + dump(32, "OUT_OF_MEMORY"),
    "slurm-31.out": hf_steps(3.9) + hf_summary(25),
    "slurm-32.out": hf_steps(4.1),
    "given/train.log": megatron(4.0),
    "given/tunehouse.toml": '[set]\nmodel = "Llama-3.1-8B"\nnum_gpus = 4\nseq_len = 1000\noptimizer = "adam"\n',
    "power/train.log": megatron_header(gpus=2) + megatron(5, 7, clock=100),
    "power/smi.csv": samples(500),
    "paused/train.log": megatron_header(gpus=2)
    + megatron(2, 4, clock=100)
    + megatron_header(gpus=2)
    + megatron(2, 4, 5, clock=150),
    "paused/smi.csv": "timestamp, index, power.draw [W]\n"
    + "".join(
        f"{at(s):%Y/%m/%d %H:%M:%S}.000, 0, {70 if 106 < s < 150 else 400} W\n" for s in range(100, 157)
    ),
    "elsewhere/smi.csv": samples(100),
    "busy/a.log": megatron(5.1, 7, clock=100),
    "busy/b.log": megatron(5.2, 7, clock=100),
    "busy/smi.csv": samples(300),
    "stalled/train.log": megatron(6, 9) + megatron_step(10, 30) + megatron_step(11, 11),
    "stalled/tunehouse.toml": '[set]\nrun_name = "stalled"\n',
    "keys.log": f"export HF_TOKEN={KEY}\n  wandb_exp_name ...... {KEY}\n"
    + megatron(7)
    + megatron_step(7, 7).replace("\n", f" {KEY}\n")
    + f"{{'loss': 1.0, 'token': '{KEY}', 'epoch': None}}\n{OOM[:-1]} {KEY}\n",
    "errors.csv": "model,tokens_per_second,error\nm,,torch.OutOfMemoryError: CUDA out of memory.\n",
    **{f"one_missed/result_{n}.txt": mlperf("a", 10 + n, "success" if n else "aborted") for n in range(10)},
    **{
        f"two_missed/result_{n}.txt": mlperf("b", 10 + n, ["aborted", None, "success"][min(n, 2)])
        for n in range(4)
    },
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Cases(tmp_path_factory.mktemp("console"), FILES)


@pytest.mark.slow
def test_a_header_and_steps_give_a_run_that_questions_can_use(cases):
    run = cases.run("plain")
    assert some(run, "num_gpus", "tp_size", "dtype", "grad_accum", "n_steps") == (8, 2, "bf16", 8, 5)
    assert some(run, "tokens_per_second", "runtime_seconds", "rate_basis") == (
        64 * 4096 / 2,
        40,
        "steady state",
    )


def test_colour_codes_and_a_rate_per_device(cases):
    run = cases.run("titan")
    assert some(run, "model", "gpu_model", "num_gpus", "micro_batch_size") == ("llama3-8b", "H100-SXM", 8, 2)
    assert some(run, "tokens_per_second", "step_seconds", "n_steps", "peak_memory_gib") == (
        8 * 8100,
        1,
        19,
        30.5,
    )
    assert cases.warehouse.query("fastest", model="llama3-8b")["run_id"].to_list() == [run["run_id"]]


def test_progress_bars(cases):
    assert some(cases.run("bars"), "step_seconds", "n_steps") == (1.5, 4)
    assert some(cases.run("hf_bars"), "step_seconds", "n_steps", "tokens_per_second") == (3, 80, None)


@pytest.mark.parametrize(
    ("name", "n", "seconds"),
    [
        ("echo", 5, 2.1),
        ("lagging", 6, 2.2),
        ("held_back", 6, 2.3),
        ("hf_nodes", 4, None),
        ("same_epoch", 3, None),
    ],
)
def test_a_step_counts_once_however_many_ranks_print_it(cases, name, n, seconds):
    assert [step["attempt"] for step in cases.steps(name)] == [1] * n
    assert cases.run(name)["step_seconds"] == seconds


def test_a_later_launch_may_be_printed_by_another_rank(cases):
    assert [some(run, "tp_size", "outcome") for run in cases.runs("relaunched")] == [
        (1, "ran"),
        (2, "failed"),
    ]


def test_a_last_line_counts_only_if_it_is_whole(cases):
    assert len(cases.steps("cut")) == len(cases.steps("unended")) == 6
    assert "may be cut" in cases.notes("cut")
    assert "may be cut" not in cases.notes("unended")


def test_a_paste_with_no_break_spaces(cases):
    assert some(cases.run("pasted"), "step_seconds", "seq_len") == (2.55, 4096)


def test_the_first_step_may_come_late(cases):
    assert cases.run("late")["step_seconds"] == 2.6
    assert cases.run("after_json")["step_seconds"] == 2.65


def test_the_rate_is_that_of_the_full_batch(cases):
    assert some(cases.run("ramp"), "global_batch_size", "step_seconds", "n_steps") == (64, 2.7, 2)


def test_doubts_are_flagged(cases):
    assert cases.run("nan")["problem"] == "the loss is NaN or infinite from step 4"
    assert some(cases.run("warmup"), "step_seconds", "problem") == (None, "only warm-up steps are logged")
    assert cases.runs("starting") == []
    assert "no training step yet" in cases.notes("starting")


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("oom.log", ["out of memory"]),
        ("survived", [None]),
        ("warned", [None]),
        ("harmless", [None]),
        ("crashed", ["it crashed before its first logged step: KeyError"]),
        ("oom_only", ["out of memory"] * 2),
        ("sweep", ["out of memory", None, "out of memory"]),
        ("streams", ["out of memory"]),
        ("slurm-32", ["out of memory on the host"]),
    ],
)
def test_how_a_log_ends(cases, name, outcomes):
    expected = [("failed" if reason else "ran", reason) for reason in outcomes]
    assert [some(run, "outcome", "outcome_reason") for run in cases.runs(name)] == expected


def test_a_traceback_that_steps_follow_does_not_part_them_from_their_header(cases):
    assert some(cases.run("harmless"), "num_gpus", "seq_len", "problem") == (4, 4096, None)


def test_several_runs_in_one_file(cases):
    assert [run["step_seconds"] for run in cases.runs("twice")] == [3.1, 3.2]
    assert [run["measured_at"] for run in cases.runs("backwards")] == [at(9000), at(50)]
    assert [run["global_batch_size"] for run in cases.runs("other_batch")] == [64, 32]
    assert [run["micro_batch_size"] for run in cases.runs("sweep")] == [16, 8, 9]


def test_a_run_that_goes_back_to_a_checkpoint_is_one_run(cases):
    assert [step["step"] for step in cases.steps("requeued") if step["is_lost"]] == [5, 6, 7, 8]
    assert [step["step"] for step in cases.steps("requeued") if step["is_warmup"]] == [1, 5]
    assert some(cases.goodput("requeued"), "n_restarts", "n_lost_steps") == (1, 4)


def test_the_files_of_one_run_are_merged_and_those_of_a_repeat_are_not(cases):
    assert [run["step_seconds"] for run in cases.runs("repeat")] == [4, 4.5]
    assert cases.run("unfinished")["global_batch_size"] == 32
    assert some(cases.run("streams"), "global_batch_size", "job_id") == (16, "21")
    assert any("eval_results" in path for path in cases.result.skipped)


@pytest.mark.parametrize(
    ("name", "rate", "problem"),
    [
        ("resumed", None, "it was resumed, so its totals give no rate"),
        ("went_on", None, "it was resumed, so its totals give no rate"),
        ("went_back", None, "it was resumed, so its totals give no rate"),
        ("alone", 5000 / 50, "if it was resumed, which its files do not show, the rate is too high"),
        ("one_session", 12_000 / 6000, None),
        ("hf_nodes", 100_000 / 50.1, None),
    ],
)
def test_the_totals_of_a_resumed_run_give_no_rate(cases, name, rate, problem):
    run = cases.run(name)
    assert some(run, "tokens_per_second", "problem") == (rate, problem)
    assert rate or run["step_seconds"] is None


def test_a_run_takes_its_size_from_its_launch_and_its_job(cases):
    names = (
        "job_id",
        "run_name",
        "num_gpus",
        "num_nodes",
        "gpu_model",
        "global_batch_size",
        "tokens_per_second_per_gpu",
    )
    assert some(cases.run("all_in_one"), *names) == (
        "4711",
        "tuned",
        16,
        2,
        "H100-SXM",
        256,
        100_000 / 20 / 16,
    )
    assert some(cases.run("slurm-31"), *names) == ("31", None, 16, 2, "H100-SXM", None, 100_000 / 25 / 16)
    sql = "SELECT count(*) FROM runs JOIN launches USING (job_id) JOIN jobs USING (job_id)"
    assert cases.warehouse.sql(sql).item() == 1


def test_set_gives_what_no_file_says(cases):
    assert some(cases.run("given"), "model", "tokens_per_second_per_gpu") == (
        "llama3.1-8b",
        64 * 1000 / 4 / 4,
    )
    assert cases.run("given")["settings_json"] == '{"optimizer":"adam"}'


def test_runs_of_unknown_models_are_no_repeats(cases):
    assert cases.warehouse.sql("SELECT max(n_runs) FROM configs WHERE model IS NULL").item() == 1


def test_power_and_memory_are_those_of_the_working_gpus_during_the_steps(cases):
    names = ("gpu_power_min_watts", "gpu_power_avg_watts", "job_power_watts", "peak_memory_gib", "gpu_model")
    assert some(cases.run("power"), *names) == (500, 550, 1100, 60, "H200")
    assert [run["gpu_power_avg_watts"] for run in cases.runs("busy")] == [None, None]
    assert cases.run("paused")["gpu_power_avg_watts"] == 400


def test_stalls(cases):
    answer = cases.warehouse.query("stalls", run_name="stalled")
    assert answer["step", "ratio", "lost_seconds"].rows() == [(10, 5, 24)]
    assert cases.warehouse.query("stalls", run_name="stalled", factor=1.5)["run_lost_seconds"].to_list() == [
        29,
        29,
    ]


def test_a_run_that_missed_the_target_is_the_slowest(cases):
    assert cases.warehouse.query("time_to_train")["system", "minutes", "n_converged", "problem"].rows() == [
        ("a", approx(sum(range(12, 20)) / 8), 9, None),
        ("b", None, 2, "too many runs missed the target or did not end"),
    ]
    assert some(cases.run("one_missed/result_1"), "step_seconds", "samples_per_second") == (2, 4)


def test_a_table_that_quotes_an_error_is_a_table(cases):
    assert cases.run("errors.csv")["model"] == "m"


def test_keys_reach_no_table_and_no_message(cases):
    result = cases.result
    assert (result.rows_rejected, result.failed) == (1, {})
    assert cases.runs("keys")[0]["failure_reason"] == "out of memory"
    assert KEY not in repr(result)
    for path in cases.warehouse.path.rglob("*"):
        if path.is_file():
            assert KEY not in str(
                pl.read_parquet(path).rows() if path.suffix == ".parquet" else path.read_bytes()
            )
