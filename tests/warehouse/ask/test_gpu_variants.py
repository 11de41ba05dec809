import pytest

from tests.support import one, run


@pytest.mark.slow
def test_a_bare_name_is_said_and_its_variants_are_offered(load, cli):
    load(
        [run(gpu_model="NVIDIA H100 PCIe"), run(gpu_model="A100-PCIe-80GB"), run(gpu_model="A100-SXM4-80GB")]
    )
    priced = load("gpu_model,usd_per_gpu_hour\nH100,2.5\n")
    assert '"H100" is read as H100-SXM. For another, write H100-PCIe or H100-NVL.' in priced.files[0].notes
    assert "Did you mean H100-PCIe?" in cli("query", "fastest", "gpu_model=H100").output
    assert "A100-PCIe-80GB or A100-SXM-80GB?" in cli("query", "fastest", "gpu_model=A100").output
    assert "runs on A100-PCIe-80GB too" in cli("query", "fastest", "gpu_model=A100 80GB").output
    assert "does not hold for the runs on H100-PCIe" in cli("query", "plan", "tokens=1B").output


def test_a_quantised_copy_has_its_models_shape(load, warehouse):
    load([run(model="unsloth/Meta-Llama-3.1-8B-bnb-4bit"), run(model="/models/Llama-3.1-8B/")])
    assert one(
        warehouse,
        "SELECT list(model ORDER BY model), count(DISTINCT flops_per_token), count(flops_per_token) FROM run_metrics",
    ) == (["llama3.1-8b", "llama3.1-8b-bnb-4bit"], 1, 2)
