"""A row that contradicts itself gets a problem, and ingest says so."""

import pytest

from tests.ingest.normalise.reading import read, read_text
from tests.support import run, write_rows

BATCH = {"batch_size": "", "num_gpus": 8, "mbs": 2, "grad_accum": 4}


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ({"num_gpus": 64, "tp": 4, "pp": 16}, {"num_gpus": 1}, "does not divide by tp × pp × cp = 64"),
        ({"num_gpus": 16, "tp": 4, "dp": 4}, {"dp": 8}, "dp × tp × pp × cp = 32"),
        ({"num_gpus": 8, "nodes": 1}, {"nodes": 16}, "on 16 nodes"),
        (BATCH | {"gbs": 64}, {"gbs": 32}, "replicas = 64"),
        ({"peak_memory_gib": 79}, {"peak_memory_gib": 77256}, "more than the card's 79.6 GiB"),
        ({"peak_memory_gib": 300, "gpu_model": "new"}, {"peak_memory_gib": 77256}, "any card's"),
        ({"num_gpus": 8, "samples_per_second": 1000 / 1024}, {"tokens_per_second": 125}, "per device"),
        ({"num_gpus": 8, "gbs": 125, "step_time": 128}, {"tokens_per_second": 125}, "per device"),
        ({"num_gpus": 8, "tgs": 125}, {"tgs": 1000}, "is not 8 GPUs × 1000"),
        # 40% of the peak of 64 GPUs, or of one.
        (
            {"model": "llama3-8b", "num_gpus": 64, "tokens_per_second": 560_000},
            {"tokens_per_second": 8750},
            "per device",
        ),
    ],
)
def test_a_contradiction_is_a_problem(tmp_path, right, wrong, words):
    found = read(write_rows(tmp_path / "t.csv", [run(**right), run(**right | wrong)]))
    sound, doubted = found.rows("problem")
    assert sound is None
    assert words in doubted
    assert f"Line 3: {doubted}" in found.said


def test_a_failed_run_that_does_not_divide_is_only_impossible(tmp_path):
    assert read_text(tmp_path, "model,num_gpus,tp,tgs\nm,2,4,\n").rows("problem") == [None]


def test_the_count_follows_from_the_degrees_where_they_are_all_known(tmp_path):
    text = "model,dp,tp,pp,ep,fsdp,tgs\nm,2,4,8,1,1,5\nm,2,4,8,8,1,5\nm,2,4,8,1,4,5\nm,,4,8,1,1,5\n"
    assert read_text(tmp_path, text).rows("num_gpus") == [64, None, None, None]
    assert read_text(tmp_path, "model,nodes,gpus_per_node,tgs\nm,4,8,5\n").rows("num_gpus") == [32]


def test_columns_give_an_unknown_model_its_shape_and_leave_a_shipped_one_alone(tmp_path):
    text = """model,layers,hidden_size,heads,intermediate_size,vocab_size,hidden_act,tie_word_embeddings,tgs
tiny,2,8,2,16,10,silu,false,5
llama3-8b,4,4096,32,14336,128256,silu,false,5
swept,2,8,2,16,10,silu,false,5
swept,4,8,2,16,10,silu,false,5
"""
    found = read_text(tmp_path, text)
    # A layer has 4 × 8 × 8 + 3 × 8 × 16 = 640 weights, and the output layer 80.
    assert found.rows("name, active_matmul_parameters, hidden_size", "models") == [("tiny", 1360, 8)]
    assert [problem is not None for problem in found.rows("problem")] == [False, True, False, False]


def test_a_slow_rate_is_in_doubt_from_16_gpus_on_whatever_the_other_rows(tmp_path):
    # 6 × 7.5e9 weights × 3,500 tokens/s is 16% of one H100's 989 TFLOP/s.
    rows = "".join(f"llama3-8b,H100-SXM,{count},3500\n" for count in (12, 16))
    found = read_text(tmp_path, "model,gpu_model,num_gpus,tokens_per_second\n" + rows)
    assert [problem is not None for problem in found.rows("problem")] == [False, True]


def test_a_pages_bare_rate_is_in_doubt_unless_one_gpu_cannot_reach_it(tmp_path):
    page = (
        "## Llama 3 8B on 8x H200\n\n| Precision | Tokens/s |\n|---|---|\n| bf16 | 9000 |\n| fp8 | 90000 |\n"
    )
    doubted, sound = read_text(tmp_path, page, "a.md").rows("problem")
    assert ("one GPU's" in doubted, sound) == (True, None)
    assert (
        read_text(tmp_path, page, "a.md", map={"Tokens/s": "tokens_per_second"}).rows("problem") == [None] * 2
    )


def test_a_pages_bare_rate_that_does_not_rise_with_the_gpus_is_unknown(parse):
    rows = "| 1xL4 | 1750 |\n| 2xL4 | 1650 |\n| 4xL4 | 1640 |\n| 1xH200 | 3000 |\n| 2xH200 | 5800 |\n"
    page = f"| GPUs | Tokens/s |\n|---|---|\n{rows}"
    found = parse(page, "a.md")
    assert found.rows("tokens_per_second") == [1750, None, None, 3000, 5800]
    assert found.rows("is_valid") == [True] * 5
    assert found.rows("problem")[1].startswith("1650 tokens/s is left out")
    assert parse(page, "a.md", map={"Tokens/s": "tokens_per_second"}).rows("tokens_per_second")[1] == 1650
