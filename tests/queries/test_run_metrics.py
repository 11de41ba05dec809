"""Each case is one synthetic run, and what `run_metrics` must make of it."""

import pytest

from tests.support import one, run, write_rows
from warehouse import Warehouse

NO_RATE = {"tokens_per_second": ""}
# 1e9 matmul parameters, and attention of 6 × 10 layers × 10 heads × 100 = 60,000 FLOPs per token of length.
SHAPE = {"active_matmul_parameters": 10**9, "num_layers": 10, "num_heads": 10, "head_size": 100}
MFU = {"gpu_model": "A100-SXM-80GB", "dtype": "bf16", "seq_len": 1000, "tokens_per_second": 10_000}
CASES = {
    "rate per GPU": ({"num_gpus": 4}, {"tokens_per_second_per_gpu": 250, "micro_batch_size": 2}),
    "rate from the rate per GPU": (
        {**NO_RATE, "num_gpus": 4, "tokens_per_second_per_gpu": 50},
        {"tokens_per_second": 200},
    ),
    "no job rate without a count": (
        {**NO_RATE, "num_gpus": "", "tokens_per_second_per_gpu": 50},
        {"tokens_per_second": None, "tokens_per_second_per_gpu": 50},
    ),
    "rate from the step": (
        {**NO_RATE, "grad_accum": 4, "step_seconds": 2},
        {"global_batch_size": 32, "tokens_per_second": 16_384},
    ),
    "a pass is no step": ({**NO_RATE, "step_seconds": 2}, {"tokens_per_second": None, "outcome": "ran"}),
    "rate from samples": ({**NO_RATE, "samples_per_second": 2}, {"tokens_per_second": 2048}),
    "the trainer's estimate is no rate": ({**NO_RATE, "trainer_tokens_per_second": 9}, {"tokens_per_second": None}),
    "batch from the replicas": (
        {"batch_size": "", "num_gpus": 16, "tp_size": 2, "pp_size": 2, "micro_batch_size": 2, "global_batch_size": 64},
        {"batch_size": 8, "grad_accum": 8},
    ),
    "absurd batches": (
        {"batch_size": "", "num_gpus": 2**30, "micro_batch_size": 2**30, "grad_accum": 2**30},
        {"global_batch_size": None},
    ),
    "power is per GPU": (
        {"num_gpus": 4, "gpu_power_avg_watts": 125},
        {"job_power_watts": 500, "tokens_per_joule": 2},
    ),
    "cost": (
        {"gpu_model": "L40S"},
        {"gpu_hours_per_billion_tokens": 1e6 / 3600, "usd_per_million_tokens": 1},
    ),
    "memory": ({"gpu_model": "A100-SXM-80GB", "gpu_memory_peak_pct": 50}, {"peak_memory_gib": 40}),
    "memory of an unknown card": ({"gpu_model": "X1000", "gpu_memory_peak_pct": 50}, {"peak_memory_gib": None}),
    "failed": (NO_RATE, {"outcome": "failed", "outcome_reason": None}),
    "uneven batch": ({**NO_RATE, "num_gpus": 3}, {"outcome": "impossible"}),
    "a stated cause": (
        {**NO_RATE, "num_gpus": 3, "error": "out of memory"},
        {"outcome": "failed", "outcome_reason": "out of memory"},
    ),
    "uneven nodes": ({**NO_RATE, "num_gpus": 4, "num_nodes": 3}, {"outcome": "impossible"}),
    "uneven experts": ({**NO_RATE, "num_gpus": 4, "fast_moe": 8}, {"outcome": "impossible"}),
    "experts off": ({**NO_RATE, "fast_moe": 0}, {"outcome": "failed"}),
    "what ran was possible": ({"num_gpus": 3}, {"outcome": "ran"}),
    "MFU": (MFU, {"flops_per_token": 6.06e9, "mfu_pct": 100 * 60.6 / 312, "mfu_basis": "formula"}),
    "MFU of LoRA": ({**MFU, "method": "gptq-lora"}, {"flops_per_token": 4.06e9}),
    # Five layers see 500 keys on average, and five 100 - 100² / 2000 = 95.
    "MFU with a window": ({**MFU, "model": "windowed"}, {"flops_per_token": 6e9 + 12 * 1000 * 5 * (500 + 95)}),
    "MFU within the window": ({**MFU, "model": "windowed", "seq_len": 50}, {"flops_per_token": 6.003e9}),
    "MFU from the source": (
        {"gpu_model": "B200", "dtype": "mxfp8", "tflops_per_gpu": 900},
        {"mfu_pct": 20, "mfu_basis": "source"},
    ),
    "MFU with a user's peak": ({"gpu_model": "B200", "dtype": "nvfp4", "tflops_per_gpu": 900}, {"mfu_pct": 10}),
    "no MFU without a dtype": ({**MFU, "dtype": ""}, {"mfu_pct": None, "mfu_basis": None}),
    "no MFU without a peak": ({**MFU, "dtype": "fp8"}, {"mfu_pct": None}),
    "no MFU without a method": ({**MFU, "method": ""}, {"mfu_pct": None}),
    "no MFU without a shape": ({**MFU, "model": "unknown"}, {"mfu_pct": None}),
}  # fmt: skip


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_rows(folder / "runs.csv", [run(run_name=name, **given) for name, (given, _) in CASES.items()])
    window = {"sliding_window": 100, "num_sliding_layers": 5}
    write_rows(folder / "models.csv", [{"name": "m", **SHAPE}, {"name": "windowed", **SHAPE, **window}])
    write_rows(folder / "prices.csv", [{"gpu_model": "L40S", "usd_per_gpu_hour": 3.6}])
    write_rows(folder / "cards.csv", [{"name": "B200", "fp4_dense_tflops": 9000}])
    warehouse = Warehouse(tmp_path_factory.mktemp("warehouse"))
    assert not warehouse.ingest(folder).needs_attention
    return {row["run_name"]: row for row in warehouse.sql("FROM run_metrics").to_dicts()}


@pytest.mark.parametrize("name", CASES)
def test_a_run_is_completed_as_far_as_arithmetic_allows(metrics, name):
    expected = CASES[name][1]
    assert {column: metrics[name][column] for column in expected} == pytest.approx(expected)


@pytest.mark.slow
def test_versions_sort_by_their_numbers(load, warehouse):
    versions = ["0.0.1.2.0", "2.4.0", "2.10.0rc2", "2.10.0rc10", "2.10.0", "v3", "26.06", "26.06.01"]
    load([run(framework_version=version) for version in reversed(versions)])
    assert one(warehouse, "SELECT list(framework_version ORDER BY version_key) FROM run_metrics") == versions


def test_the_fastest_sample_run_has_its_known_figures(examples):
    columns = "tokens_per_second, tokens_per_second_per_gpu, job_power_watts, tokens_per_joule"
    sql = f"SELECT {columns} FROM run_metrics WHERE identifier IS NOT NULL ORDER BY 1 DESC NULLS LAST LIMIT 1"
    assert one(examples, sql) == pytest.approx((42_141.452494, 2_633.840781, 5_917.87, 7.1210), rel=1e-5)
