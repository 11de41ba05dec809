"""Elastic runs, from MaxText's log and from goodput records. The expected seconds are counted from the inputs."""

import json
from datetime import datetime

import pytest
from pytest import approx

from tests.ingest.readers.training.writers import Cases, absl, goodput, maxtext_step, some

TOKENS = 128 * 1024


def elastic_log(name, printed_chips):
    """Four slices of 32 chips take 2 s a step. One is lost in step 6, and three take 4 s from step 4 on."""

    def step(number, seconds, slices):
        chips = 128 if slices == 4 else printed_chips
        return maxtext_step(number, seconds, TOKENS / seconds / chips, TOKENS, slices)

    lines = [
        (0, f"Config param run_name: {name}"),
        (0, "System Information: Jax Version: 0.9.1"),
        (1, "Num_devices: 128, shape (4, 32)"),
        (20, step(0, 12, 4)),
        *((20 + 2 * n, step(n, 2, 4)) for n in range(1, 6)),
        (31, "Elastic event detected"),
        (31, "Elastic attempt 2"),
        (61, "Sufficient slices active: 3 >= 2. Active indices: frozenset({0, 1, 3})"),
        (62, "Restoring the in-memory snapshot at step 3..."),
        (80, step(4, 9, 3)),
        *((80 + 4 * n, step(4 + n, 4, 3)) for n in range(1, 6)),
    ]
    return "".join(absl(*line) for line in lines)


def steady(first, last, start):
    return [(step, start + 10 * (step - first)) for step in range(first, last + 1)]


def slices(seconds, active):
    return "elastic_slice_counts_timestamp", seconds, {"active_slices": active, "total_slices": 2}


def wait(edge, seconds, kind):
    return f"elastic_wait_{edge}_time", seconds, {"elastic_wait_event_type": kind}


def on_eight_devices(header, seconds):
    """Steps of 8,000 tokens."""
    steps = (maxtext_step(n, seconds, 1000 / seconds, 8000) for n in range(5))
    return "".join(f"{line}\n" for line in ["System Information: Jax Version: 0.9.1", *header, *steps])


BEGIN = ("job_start_time", 0)
SHORT = [BEGIN, *steady(0, 2, 10), ("job_end_time", 40)]
EVAL = {"custom_badput_event_type": "eval"}
SAVE = {
    "event_type": "save",
    "step": 1,
    "directory": "gs://bucket",
    "checkpoint_manager_blocking_start_time": 1_780_000_022.0,
}
FILES = {
    "live.log": elastic_log("live", 96),
    "stale.log": elastic_log("stale", 128),
    "said_7x.log": on_eight_devices(["TFRT TPU7x", "Num_devices: 8, shape (8)"], 1),
    "said_v3.log": on_eight_devices(["TFRT TPU v3", "Num_devices: 8, shape (8)"], 2),
    "said_v4.log": on_eight_devices(["TFRT TPU v4", "Num_devices: 8, shape (8)"], 4),
    "given_7x/train.log": on_eight_devices([], 5),
    "given_7x/tunehouse.toml": '[set]\ngpu_model = "tpu7x-8"\n',
    "all_slices/train.log": "".join(f"{maxtext_step(n, 1, 10, 640, 2)}\n" for n in range(5)),
    "all_slices/tunehouse.toml": '[set]\ngpu_model = "v6e-32 x 2"\n',
    "new_year.log": "".join(
        absl(10 * n, maxtext_step(n, 10, 5, 50), datetime(2025, 12, 31, 23, 59, 40)) for n in range(5)
    ),
    "scale_up/records.jsonl": goodput(
        "scale_up",
        *(BEGIN, slices(0, 1), *steady(0, 3, 0)),
        *(wait("start", 42, "scale_up"), wait("end", 50, "scale_up"), slices(50, 2)),
        *(("elastic_reinit_start_time", 50), ("tpu_init_start_time", 51), ("tpu_init_end_time", 55)),
        *(("elastic_reinit_end_time", 60), *steady(4, 7, 60), ("job_end_time", 100)),
    ),
    "scale_up/tunehouse.toml": '[set]\ngpu_model = "v6e-32"\nseq_len = 1000\nglobal_batch_size = 64\n',
    "died.jsonl": goodput(
        "died", BEGIN, *steady(0, 4, 0), ("job_start_time", 100), *steady(3, 5, 110), ("job_end_time", 140)
    ),
    "inside.jsonl": goodput(
        "inside",
        *(BEGIN, ("data_loading_start_time", 4), ("data_loading_end_time", 10), (0, 10), (1, 20)),
        *(("data_loading_start_time", 20), ("data_loading_end_time", 21), (2, 33)),
        *(("custom_badput_event_start_time", 35, EVAL), ("custom_badput_event_end_time", 42, EVAL), (3, 50)),
        ("job_end_time", 60),
    )
    + json.dumps(SAVE | {"checkpoint_manager_blocking_duration_secs": 3.0})
    + "\n",
    "running.jsonl": goodput("running", BEGIN, *steady(0, 3, 10)) + '{"job_name": "running", "step_co',
    "nightly.jsonl": goodput("nightly", *SHORT, *((key, seconds + 1000) for key, seconds in SHORT)),
    "exported.json": json.dumps(
        [{"jsonPayload": json.loads(line)} for line in reversed(goodput("exported", *SHORT).splitlines())],
        indent=2,
    ),
    "fenced.txt": f"```\n# pasted\n{goodput('fenced', *SHORT)}```",
    "both/train.log": elastic_log("both", 96),
    "both/records.jsonl": goodput("both", *SHORT),
    "damaged.jsonl": goodput("damaged", *SHORT)
    + 'KEY=secret\n{"job_name": "damaged", "step_start_time": 5}\n',
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Cases(tmp_path_factory.mktemp("elastic"), FILES)


def seconds(row):
    return {
        name.removesuffix("_seconds"): value
        for name, value in row.items()
        if name.endswith("_seconds") and value
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", ["live", "stale"])
def test_a_rate_per_chip_counts_the_chips_alive(cases, name):
    first, last = cases.steps(name)[3], cases.steps(name)[-1]
    assert some(first, "num_gpus", "tokens_per_second_per_gpu") == (128, TOKENS / 2 / 128)
    assert some(last, "num_gpus", "tokens_per_second_per_gpu") == (96, approx(TOKENS / 4 / 96, rel=1e-5))
    assert some(cases.run(name), "num_gpus", "tokens_per_second", "n_steps") == (128, TOKENS / 2, 4)


@pytest.mark.parametrize(
    ("name", "tpu", "chips", "rate", "tflops"),
    [
        ("said_7x", "TPU-7x", 4, 8000, 200),
        ("said_v3", "TPU-v3", 4, 4000, 200),
        ("said_v4", "TPU-v4", 8, 2000, 100),
        ("given_7x", "TPU-7x", 4, 1600, 200),
        ("all_slices", "TPU-v6e", 64, 640, 100),
    ],
)
def test_chips_are_counted_and_not_devices(cases, name, tpu, chips, rate, tflops):
    names = ("num_gpus", "tokens_per_second", "tokens_per_second_per_gpu", "tflops_per_gpu")
    assert cases.run(name)["gpu_model"] == tpu
    assert (
        some(cases.run(name), *names)
        == some(cases.steps(name)[-1], *names)
        == (chips, rate, rate / chips, tflops)
    )


def test_goodput_from_a_log(cases):
    assert [step["step"] for step in cases.steps("live") if step["is_lost"]] == [4, 5]
    assert seconds(cases.goodput("live")) == {
        "wall": 100,
        "productive": 4 * 2 + 6 * 4,
        "first_step_extra": 10 + 5,
        "lost_progress": 2 * 2 + 1,
        "slice_wait": 30,
        "restart": 10,
        "other": 8,
    }


def test_a_clock_without_a_year_runs_through_new_year(cases):
    assert seconds(cases.goodput("new_year")) == {"wall": 50, "productive": 50}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("scale_up", {"wall": 100, "productive": 80, "lost_progress": 2, "slice_wait": 8, "restart": 10}),
        ("died", {"wall": 140, "productive": 60, "lost_progress": 10, "downtime": 60, "other": 10}),
        (
            "inside",
            {"wall": 60, "productive": 40, "data_loading": 6, "checkpoint": 3, "custom": 7, "other": 4},
        ),
        ("running", {"wall": 40, "productive": 30, "other": 10}),
        ("exported", {"wall": 40, "productive": 30, "other": 10}),
        ("fenced", {"wall": 40, "productive": 30, "other": 10}),
        ("both", {"wall": 40, "productive": 30, "other": 10}),
    ],
)
def test_goodput_from_records(cases, name, expected):
    assert seconds(cases.goodput(name)) == expected
    assert cases.goodput(name)["is_finished"] == (name != "running")


def test_a_slice_name_gives_the_chips_of_each_step(cases):
    assert [step["num_gpus"] for step in cases.steps("scale_up")] == [32] * 4 + [64] * 4
    assert some(cases.run("scale_up"), "gpu_model", "num_gpus", "tokens_per_second_per_gpu") == (
        "TPU-v6e",
        64,
        100,
    )
    assert cases.events("scale_up") == [
        "start",
        "scale_up_request",
        "slices_ready",
        "scale_up",
        "retry",
        "finish",
    ]


def test_a_name_that_is_used_again_is_another_run(cases):
    assert cases.warehouse.query("goodput", run_name="nightly")["wall_seconds"].to_list() == [40, 40]


def test_a_damaged_record_is_rejected_without_its_text(cases):
    assert cases.warehouse.sql("SELECT source_line, reason, raw_text FROM rejects ORDER BY 1").rows() == [
        (6, "the line is not a whole JSON object.", None),
        (7, 'the step has no "step_count".', None),
    ]
    assert cases.goodput("damaged")["goodput_pct"] == 75
