import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.vocabulary.facts import facts
from ingest.vocabulary.names import NAMED_COLUMNS, canonical, name_key
from tests.support import one, run
from warehouse.engine.catalog import SCHEMAS, argument_macros

# Each list is one thing, under its canonical name first. No two lists may meet.
SAME = {
    "model": [
        ["llama3.1-405b", "LLAMA3.1_405B", "llama31-405b", "meta-llama/Meta-Llama-3.1-405B", "llama-3-1-405b"],
        ["llama3-8b", "Llama 3 8B", "LLAMA3_8B", "meta-llama/Meta-Llama-3-8B"],
        ["llama3.1-8b"],
        ["llama3.1-8b-instruct", "Llama-3.1-8B-Instruct"],
        ["llama3.2-1b", "Llama-3.2-1B"],
        ["llama3-1b", "llama-3-1b"],
        ["llama-7b"],
        ["llama2-7b", "meta-llama/Llama-2-7b-hf"],
        ["qwen3-30b-a3b", "Qwen3_30B_a3B", "Qwen/Qwen3-30B-A3B"],
        ["qwen2.5-7b", "qwen25-7b", "Qwen2.5-7B"],
        ["qwen2-5b", "qwen-2-5b"],
        ["deepseek-v3", "DeepSeekV3", "deepseek-ai/DeepSeek-V3"],
        ["deepseek-v3.1"],
        ["nemotron3-22b", "Nemotron-22B"],
        ["nemotron-8b"],
        ["nemotron3-8b"],
        ["nemotronh-8b", "Nemotron-H-8B"],
        ["granite-3-8b"],
        ["granite-3.8b"],
        ["somebody/llama3-8b"],
        ["mymodel", "MyModel"],
        ["mymodel"],
    ],
    "gpu_model": [
        ["A100-SXM-80GB", "NVIDIA-A100-SXM4-80GB", "a100_80gb"],
        ["A100-PCIe-80GB", "NVIDIA A100 80GB PCIe"],
        ["A100-SXM-40GB"],
        ["A100"],
        ["H100-SXM", "h100", "DGX-H100", "NVIDIA H100 80GB HBM3"],
        ["H100-PCIe", "NVIDIA-H100-PCIe"],
        ["B200", "DGX-B200"],
        ["GB200", "gb200"],
        ["TPU-v5e", "TPU v5 lite"],
        ["TPU-v5p", "v5p"],
    ],
    "method": [["full", "SFT"], ["pretrain", "pre_train", "Pre-Training"], ["lora", "LoRA"], ["qlora"], ["gptq-lora"]],
    "dtype": [["bf16", "bfloat16", "amp_bf16"], ["fp16"], ["fp8", "FP8"], ["fp8-cs", "FP8-CS"], ["mxfp8", "FP8-MX"]],
}  # fmt: skip
WORDS = ["llama", "Qwen", "gpt", "deepseek", "nemotron", "meta", "nvidia", "h100", "fp8", "sft", "hf", "v3"]
WORDS += ["3", "1", "25", "22b", "8B", "h", "vl", "-", "_", " ", ".", "/"]


@pytest.fixture(scope="module")
def in_the_shell():
    connection = duckdb.connect()
    connection.execute(";".join([SCHEMAS, *argument_macros()]))
    return lambda column, text: connection.execute(
        f"SELECT internal.canonical_{column}(?)", [text]
    ).fetchone()[0]


@pytest.mark.parametrize("column", NAMED_COLUMNS)
def test_spellings_meet_and_different_things_do_not(column, in_the_shell):
    for names in SAME[column]:
        assert {canonical(column, name) for name in names} == {names[0]}
        assert {in_the_shell(column, name) for name in names} == {names[0]}


@pytest.mark.slow
@given(st.sampled_from(NAMED_COLUMNS), st.lists(st.sampled_from(WORDS), max_size=7).map("".join))
def test_python_and_the_shell_agree(in_the_shell, column, text):
    assert in_the_shell(column, text) == canonical(column, text)


def test_no_spelling_names_two_accelerators():
    owners = {}
    for row in facts("accelerators"):
        for spelling in [row["name"], *filter(None, row["spellings"].split(";"))]:
            assert owners.setdefault(name_key(spelling), row["name"]) == row["name"]


def test_a_slice_in_any_table_gives_the_chips_unless_they_are_stated(load, warehouse):
    load([run(gpu_model="v5p-128", num_gpus=""), run(gpu_model="v5e-256", num_gpus=512)])
    columns = "list(gpu_model ORDER BY num_gpus), list(num_gpus ORDER BY num_gpus), min(source_gpu_model)"
    assert one(warehouse, f"SELECT {columns} FROM runs") == (["TPU-v5p", "TPU-v5e"], [64, 512], "v5e-256")
