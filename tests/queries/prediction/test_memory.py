"""The arithmetic of memory, with no runs. Sizes are worked out here from Llama 3.1 8B's config."""

import pytest

from tests.queries.prediction.cluster import judge
from warehouse import Warehouse

GIB = 2**30
ALL, EMBEDDING = 8_030_261_248 / GIB, 128_256 * 4096 / GIB
LOGITS = 4096 * 128_256 / GIB
SHARDED = {"num_gpus": 8}
# Each case: changes to one job, and the GiB of some of its parts.
CASES = {
    "32-bit state": ({}, {"weights_gib": 2 * ALL, "gradients_gib": 2 * ALL, "state_gib": 12 * ALL}),
    "16-bit state": ({"stated": "optimizer_precision=bf16"}, {"state_gib": 4 * ALL}),
    "torchtune": ({"stated": "framework=torchtune"}, {"state_gib": 4 * ALL}),
    "8-bit state": ({"stated": "optimizer=adamw_bnb_8bit"}, {"state_gib": 2 * ALL}),
    "paged state": ({"stated": "optimizer=paged_adamw_32bit"}, {"state_gib": 0}),
    "step in the backward pass": ({"stated": "optimizer_in_bwd=true"}, {"gradients_gib": 0}),
    "ZeRO-1": (SHARDED | {"stated": "zero_stage=1"}, {"gradients_gib": 2 * ALL, "state_gib": 12 * ALL / 8}),
    "ZeRO-2": (SHARDED | {"stated": "zero_stage=2"}, {"weights_gib": 2 * ALL, "gradients_gib": 2 * ALL / 8}),
    "ZeRO-3": (SHARDED | {"stated": "zero_stage=3"}, {"weights_gib": 2 * ALL / 8}),
    "hybrid sharding": ({"num_gpus": 32, "stated": "fsdp=hybrid_shard"}, {"weights_gib": 2 * ALL / 8}),
    "optimizer offloaded": (
        SHARDED | {"stated": "zero_stage=3 offload_optimizer=cpu"},
        {"weights_gib": 2 * ALL / 8, "gradients_gib": 0, "state_gib": 0},
    ),
    "weights offloaded": (SHARDED | {"stated": "zero_stage=3 offload_param=cpu"}, {"weights_gib": 0}),
    "QLoRA": ({"method": "qlora"}, {"weights_gib": 0.53 * (ALL - 2 * EMBEDDING) + 4 * EMBEDDING}),
    "8-bit weights": (
        {"method": "lora", "stated": "quantization_bits=8"},
        {"weights_gib": 1.02 * (ALL - 2 * EMBEDDING) + 4 * EMBEDDING},
    ),
    "plain loss": ({"method": "lora", "stated": "use_liger_kernel=false"}, {"logits_gib": 14 * LOGITS}),
    "chunked loss": ({"method": "lora", "stated": "framework=torchtune"}, {"logits_gib": 3.5 * LOGITS}),
    "Liger": ({"method": "lora", "stated": "use_liger_kernel=true"}, {"logits_gib": 0.5 * LOGITS}),
    "Unsloth": ({"method": "lora", "stated": "framework=unsloth"}, {"logits_gib": 0.5 * LOGITS}),
    # Mixtral has 45.1 of its 46.7 billion parameters in experts.
    "experts apart": (
        SHARDED | {"model": "mixtral-8x7b", "ep_size": 8, "stated": "zero_stage=1"},
        {"weights_gib": 2 * (1.606e9 + 45.097e9 / 8) / GIB},
    ),
}
OTHERS = {
    **{
        kind: {"method": "lora", "stated": f"gradient_checkpointing={kind}"}
        for kind in ("true", "selective", "false")
    },
    "too large": {"model": "llama3.1-70b"},
    "unknown setting": {"model": "llama3.1-70b", "stated": "galore_rank=128"},
    "14B": {"model": "qwen2.5-14b", "gpu_model": "B200"},
    "14B in 32 bits": {"model": "qwen2.5-14b", "gpu_model": "B200", "stated": "optimizer_precision=fp32"},
    "14B in 16 bits": {"model": "qwen2.5-14b", "gpu_model": "B200", "stated": "optimizer_precision=bf16"},
    "AMD": {"gpu_model": "MI300X"},
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    return judge(
        Warehouse(tmp_path_factory.mktemp("none")), {name: job for name, (job, _) in CASES.items()} | OTHERS
    )


@pytest.mark.parametrize("name", CASES)
def test_the_parts_of_memory(judged, name):
    expected = CASES[name][1]
    assert {part: judged[name][part] for part in expected} == pytest.approx(expected, rel=0.01)


def test_selective_checkpointing_lies_between_none_and_full(judged):
    for figure in ("peak_gib", "tokens_per_second"):
        assert judged["true"][figure] < judged["selective"][figure] < judged["false"][figure]


def test_an_unknown_setting_is_never_told_that_it_does_not_fit(judged):
    assert judged["too large"]["fit_verdict"] == "does not fit"
    assert judged["unknown setting"]["fit_verdict"] == "unsure"
    assert "galore_rank=128 is not known" in judged["unknown setting"]["reason"]


def test_the_precision_of_the_optimizer_is_a_stated_assumption(judged):
    verdicts = [judged[name]["fit_verdict"] for name in ("14B", "14B in 32 bits", "14B in 16 bits")]
    assert verdicts == ["unsure", "does not fit", "fits"]
    assert "optimizer_precision=fp32" in judged["14B"]["setup"]


def test_an_mi300x_has_192_gib(judged):
    assert judged["AMD"]["card_gib"] == pytest.approx(192, abs=0.1)
