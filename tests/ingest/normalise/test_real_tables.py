"""Synthetic tables in the forms of real ones, and real sweeps and pages, against answers worked out apart."""

from collections import Counter

import pytest
from pytest import approx

from ingest.errors import SourceError
from ingest.vocabulary.facts import facts
from tests.ingest.normalise.reading import read, read_text
from tests.support import FIXTURES, shared

CASES = FIXTURES / "cases" / "tables"
PER_GPU = "tokens_per_second_per_gpu"


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        (
            "count_and_gpu_in_cell.md",
            "method, gpu_model, num_gpus, peak_memory_gib, problem",
            [("lora", "RTX-4090", 1, 16.2, None), ("lora", "A100", 8, 27.6, None)],
        ),
        (
            "bold_caption.md",
            f"model, num_gpus, global_batch_size, {PER_GPU}",
            [("llama3.1-8b", 8, 16, 5762), ("llama3.1-8b", 8, 16, 6667), ("llama3.1-70b", 256, 512, 829)],
        ),
        (
            "facts_in_header.md",
            f"gpu_model, num_gpus, {PER_GPU}, reported_mfu_pct",
            [
                ("A100-SXM-80GB", 128, 4550, None),
                ("H100-SXM", 96, 9600, None),
                ("A100-SXM-80GB", 128, 410, None),
                ("H100-SXM", 96, 890, None),
                ("A100-SXM-80GB", None, None, 68),
                ("H100-SXM", None, None, 46),
            ],
        ),
        (
            "seconds_per_it.md",
            "model, step_seconds, peak_memory_gib, failure_reason",
            [
                ("qwen3-30b-a3b", 9.6, 60, None),
                ("qwen3-30b-a3b", None, None, "out of memory"),
                ("qwen3-30b-a3b", 91.2, 80, None),
            ],
        ),
        (
            "runtime_only.md",
            "num_gpus, runtime_seconds, peak_memory_gib, is_valid",
            [
                (gpus, approx(60 * minutes), approx(16.69e9 / 2**30), True)
                for gpus, minutes in ((1, 24.84), (4, 24.94))
            ],
        ),
    ],
)
def test_a_page_loads_without_options(name, columns, expected):
    found = read(CASES / name)
    assert (found.rows(columns), found.rows("reason", "rejects")) == (expected, [])


@pytest.mark.parametrize(
    "headers", [["tokens/sec"], ["Async TP tokens/sec"], ["Vanilla TP tokens/sec", "Async TP tokens/sec"]]
)
def test_two_rate_columns_load_once_the_user_says_whose_they_are(headers):
    with pytest.raises(SourceError, match="per job or per GPU"):
        read(CASES / "two_rate_columns.md")
    found = read(CASES / "two_rate_columns.md", map=dict.fromkeys(headers, PER_GPU))
    assert found.rows(f"gpu_model, num_gpus, {PER_GPU}") == [
        ("H100-SXM", 256, rate) for rate in (597.3, 652.4, 809.8, 942.4)
    ]
    assert len(set(found.rows("settings"))) == 4


def test_a_size_with_a_suffix_is_another_model():
    found = read(CASES / "size_with_suffix.md", set={"model": "llama3.1"})
    assert found.rows("model", "recipes") == ["llama3.1-405b-proxy", "llama3.1-405b"]


def test_only_a_recipe_may_leave_out_its_last_switch(tmp_path):
    assert read(CASES / "recipe_short_line.csv").rows("recompute_modules", "recipes") == ["core_attn", None]
    assert read_text(tmp_path, "model,tgs,cuda_graphs\nm,5\n").rows("source_line", "rejects") == [2]


def test_a_rows_own_dtype_outweighs_its_heading_and_inference_is_passed_over(tmp_path):
    table = "\n\n| Recipe | TPS/GPU |\n|---|---|\n| None (bfloat16) | 5 |\n| rowwise | 6 |\n\n"
    found = read_text(tmp_path, f"# FP8{table}# Inference{table}", "a.md")
    assert found.rows("dtype") == ["bf16", "fp8"]
    assert "about inference" in found.said


def test_a_caption_below_its_table_is_not_the_next_ones(tmp_path):
    table = "| Model | TPS/GPU |\n|---|---|\n| m | 5 |\n\n"
    page = f"{table}*Table 1: On 8x H200.*\n\n{table}*Table 2: On 4x L40S.*\n"
    assert read_text(tmp_path, page, "a.md").rows("gpu_model, num_gpus") == [(None, None), ("L40S", 4)]


def test_a_denial_ends_with_its_clause_and_a_token_rate_has_thousands(tmp_path):
    page = "## No FP8 - 8 H200s, per op recomputation\n\n| Model | TPS/GPU |\n|---|---|\n| m | 13,058 |\n"
    assert read_text(tmp_path, page, "a.md").rows(f"dtype, gpu_model, num_gpus, {PER_GPU}") == [
        (None, "H200", 8, 13058)
    ]


def test_the_names_of_drivers_and_the_hub_have_facts():
    peaks = {
        row["name"]: row["bf16_dense_tflops"] or row["fp16_dense_tflops"] for row in facts("accelerators")
    }
    assert [card for card in read(CASES / "gpu_spellings.csv").rows("gpu_model") if not peaks.get(card)] == []
    shapes = {row["name"]: row["active_matmul_parameters"] for row in facts("models")}
    assert [
        model for model in read(CASES / "model_spellings.csv").rows("model") if not shapes.get(model)
    ] == []


def test_fms_acceleration():
    path = shared("public/sweeps/fms_acceleration_a100_80gb.csv")
    found = read(path)
    assert Counter(found.rows("is_valid")) == {True: 85, False: 39}
    assert set(found.rows("method, problem")) == {("full", None), ("lora", None)}
    second = found.rows(
        "samples_per_second, tokens_per_second, trainer_tokens_per_second_per_gpu, peak_memory_gib"
    )[1]
    assert second == (12.825, None, 13132.913, approx(5716304896 / 2**30))
    mapped = read(
        path,
        map={"mem_nvidia_mem_reserved": "peak_memory_gib", "train_tokens_per_second": "tokens_per_second"},
    )
    (memory, sound), (_, doubted) = mapped.rows("peak_memory_gib, problem")[:2]
    assert (memory, sound, "per device" in doubted) == (15116 / 1024, None, True)


def test_nanotron():
    found = read(shared("public/sweeps/nanotron_h100.csv"))
    assert Counter(found.rows("is_valid, failure_reason")) == {
        (True, None): 1765,
        (False, "out of memory"): 1917,
        (False, "Other"): 422,
    }
    assert all(gpus == 8 * nodes for gpus, nodes in found.rows("num_gpus, num_nodes"))
    assert max(found.rows("global_batch_size")) <= 4096
    assert found.rows("peak_memory_gib, tflops_per_gpu")[0] == (50.18, 388)
    assert sorted(found.rows("parameters, name, hidden_size, num_layers", "models")) == [
        (1.34e9, "1.34g", 2048, 16),
        (3.57e9, "3.57g", 3072, 28),
        (8.86e9, "8.86g", 4096, 32),
        (80e9, "80g", 8192, 80),
        (469e9, "469g", 16384, 126),
    ]


@pytest.mark.parametrize(("name", "ran"), [("63", 52), ("memory_277", 170)])
def test_llmfinetuningbench(name, ran):
    found = read(shared(f"public/sweeps/llmfinetuningbench_{name}_rows.csv"))
    assert sum(found.rows("is_valid")) == ran
    assert set(found.rows("model")) <= {row["name"] for row in facts("models") if row["hidden_size"]}


def test_the_captions_of_torchtitan_and_the_cells_of_caikit():
    titan = read(shared("public/pages/torchtitan_llama3_h100.md"))
    assert Counter(titan.rows("model, num_gpus")) == {
        ("llama3.1-8b", 8): 7,
        ("llama3.1-8b", 128): 3,
        ("llama3.1-70b", 256): 2,
        ("llama3.1-405b", 512): 6,
    }
    assert (65536, 2, 2540) in titan.rows(f"seq_len, cp_size, {PER_GPU}")
    caikit = read(shared("public/pages/caikit.md"))
    assert (
        caikit.rows("gpu_model, num_gpus, seq_len, tokens_per_second")
        == [("A100-SXM-80GB", 1, None, None)] * 5
    )
