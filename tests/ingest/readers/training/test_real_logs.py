"""Real logs, against answers that were worked out elsewhere."""

import json

import pytest
from pytest import approx

from tests.ingest.readers.training.writers import Folder, some
from tests.support import FIXTURES, SHARED, read_rows, shared

HF_TINY = FIXTURES / "hf_tiny"


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("public"), shared("public/logs"), shared("samples/elastic"))


@pytest.mark.slow
def test_every_file_loads_or_is_skipped(public):
    assert not public.result.needs_attention
    assert all("mlperf_v4.0" in path and "result_" not in path for path in public.result.skipped)


@pytest.mark.parametrize(
    ("name", "tokens", "seconds", "rate", "gpus"),
    [
        ("console_8_devices", 6_553_600, 408.6051, 16_038.96, None),
        ("console_24", 19_660_800, 299.1983, 65_711.6, 24),
    ],
)
def test_the_rate_of_hugging_face_is_the_jobs(public, name, tokens, seconds, rate, gpus):
    run = public.run(name)
    assert some(run, "num_tokens", "runtime_seconds", "num_gpus") == (tokens, seconds, gpus)
    assert run["tokens_per_second"] == approx(rate, abs=0.01)


def test_no_tokens_seen_is_unknown(public):
    assert some(public.run("a/trainer_state"), "num_tokens", "tokens_per_second", "is_valid") == (
        None,
        None,
        True,
    )
    assert [step["step"] for step in public.steps("a/trainer_state")] == [10, 20, 30, 40]


def test_quoted_numbers_are_read(public):
    assert some(public.run("hf_trainer_quoted"), "num_tokens", "runtime_seconds") == (178_100, 759.8)
    assert len(public.steps("hf_trainer_quoted")) == len(public.steps("hf_trainer_numeric")) == 15


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("maxtext_v5p8", "tokens_per_second_per_gpu", 8672),
        ("maxtext_v5p8", "tokens_per_second", 4 * 8672),
        ("maxtext_v6e8", "tokens_per_second_per_gpu", 9430),
        ("llama3_8b_8xh100_bf16", "tokens_per_second_per_gpu", 6310),
        ("llama3_8b_8xh100_fp8", "tokens_per_second_per_gpu", 7640),
        ("moe_8xa100_steady", "step_seconds", 0.4275),
        ("moe_8xa100_warmup", "step_seconds", 1.6464),
        ("llama3_8b_8xb200", "step_seconds", 6.071),
        ("gpt3_175b_128xh100", "step_seconds", 5.9),
        ("gpt3_175b_512xh100", "step_seconds", 10.64),
    ],
)
def test_the_steady_state(public, name, column, value):
    assert public.run(name)[column] == approx(value, rel=0.001)


def test_what_else_the_logs_say(public):
    assert some(public.run("maxtext_v5p8"), "gpu_model", "num_gpus", "n_steps") == ("TPU-v5p", 4, 8)
    assert some(public.run("maxtext_v6e8"), "gpu_model", "num_gpus") == ("TPU-v6e", 8)
    assert public.run("maxtext_v6e8")["problem"] == "the loss is NaN or infinite from step 9"
    assert public.run("llama3_8b_8xb200")["global_batch_size"] == 128
    assert public.run("llama3_8b_8xh100_bf16")["tokens_per_second"] is None
    assert public.steps("maxtext_metrics_file")[0]["step_seconds"] == 4.986376
    assert public.steps("gpt3_175b_512xh100")[-1]["step"] == 288


def test_each_mlperf_run(public):
    (answers,) = SHARED.rglob("mlperf_runs.csv")
    assert len(public.runs("mlperf_v4.0")) == 40
    for row in read_rows(answers):
        run = public.run(f"{row['system']}/llama2_70b_lora/{row['file']}")
        assert run["runtime_seconds"] / 60 == approx(float(row["minutes"]), abs=1e-6)
        assert run["samples_per_second"] == approx(float(row["median_samples_per_s"]), abs=1e-4)
        assert some(run, "model", "method", "global_batch_size") == (
            "llama2-70b",
            "lora",
            int(row["global_batch_size"]),
        )


def test_time_to_train(public):
    answer = public.warehouse.query("time_to_train", benchmark="llama2_70b_lora")
    assert [
        (gpu, n, round(minutes, 3)) for gpu, n, minutes in answer["gpu_model", "num_gpus", "minutes"].rows()
    ] == [
        ("H100-SXM", 1024, 1.464),
        ("H100-SXM", 64, 5.235),
        ("H200", 8, 24.689),
        ("H100-SXM", 8, 28.068),
    ]
    assert answer["problem"].null_count() == 4


@pytest.mark.parametrize(
    ("name", "events", "steps"),
    [
        (
            "elastic_slice_down",
            "snapshot slice_loss retry slice_wait slices_ready restore rewind scale_down",
            [(31, 4, True), (31, 3, False)],
        ),
        (
            "elastic_pause_resume",
            "snapshot slice_loss retry slice_wait slices_ready restore rewind",
            [(31, 4, True), (31, 4, False)],
        ),
        (
            "elastic_scale_up",
            "snapshot scale_up_request retry slice_wait slices_ready restore scale_up",
            [(31, 3, False), (32, 4, False)],
        ),
        ("elastic_checkpoint_rewind", "slice_loss retry restore", [(101, None, False)]),
    ],
)
def test_the_wording_of_elastic_training(public, name, events, steps):
    assert public.events(name) == events.split()
    assert [some(step, "step", "num_slices", "is_lost") for step in public.steps(name)] == steps


def test_nvidia_smi_with_and_without_units(public):
    sql = """
        SELECT count(*), count(DISTINCT gpu_id), count(sampled_at), max(draw_watts), max(used_memory_gib) * 1024
        FROM gpu_samples JOIN sources USING (source_id) GROUP BY path ORDER BY path
    """
    assert public.warehouse.sql(sql).rows() == [
        (16, 8, 16, 422.73, None),
        (1, 0, 0, 12.98, None),
        (15, 0, 15, 315.24, 18141),
    ]


def test_the_goodput_samples(public):
    found = {
        row["run_name"]: {
            name: value for name, value in row.items() if name.endswith(("_seconds", "_pct")) and value
        }
        for row in public.warehouse.query("goodput").to_dicts()
        if row["run_name"] in ("clean", "rewind")
    }
    start = {"device_start_seconds": 10, "preparation_seconds": 10}
    assert found == {
        "clean": start
        | {"wall_seconds": 100, "productive_seconds": 60, "goodput_pct": 60, "first_step_extra_seconds": 20},
        "rewind": start
        | {"wall_seconds": 200, "productive_seconds": 100, "goodput_pct": 50}
        | {"lost_progress_seconds": 25, "slice_wait_seconds": 30, "restart_seconds": 25},
    }


@pytest.mark.slow
def test_the_examples_hold_an_elastic_run(examples):
    assert examples.query("goodput")["goodput_pct", "n_restarts"].rows() == [(50, 1)]


@pytest.mark.slow
def test_a_real_trainer_run_is_one_run_with_its_own_totals(tmp_path):
    recorded = json.loads((HF_TINY / "train_results.json").read_text())
    history = json.loads((HF_TINY / "trainer_state.json").read_text())["log_history"]
    folder = Folder(tmp_path, HF_TINY)
    run = folder.run("hf_tiny")
    assert len(folder.result.files) == 5
    assert run["num_tokens"] == recorded["num_input_tokens_seen"] == 40 * 8 * 128
    assert run["runtime_seconds"] == recorded["train_runtime"]
    assert some(run, "micro_batch_size", "grad_accum", "global_batch_size", "n_steps") == (4, 2, 8, 35)
    assert run["tokens_per_second"] == approx(
        35 * 1024 / (history[7]["train_runtime"] - history[0]["train_runtime"])
    )
    assert folder.events("hf_tiny") == ["start", "checkpoint", "checkpoint", "finish"]


@pytest.mark.slow
def test_its_console_alone_gives_the_steps_by_the_progress_bar(tmp_path):
    console = Folder(tmp_path, HF_TINY / "console.log")
    assert [step["step"] for step in console.steps("console")] == list(range(5, 41, 5))
    assert console.run("console")["num_tokens"] == 40_960
