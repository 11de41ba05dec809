import json

import pytest

from ingest.errors import UsageError
from tests.queries.prediction.cluster import MISTRAL, memory, predict, rate, sweep

pytestmark = pytest.mark.slow

GIB = 2**30
PARTS = ("weights", "gradients", "optimizer", "activations", "logits", "overhead")


def test_an_unmeasured_model_is_predicted_from_the_others(measured):
    said = []
    measured.notify, before = said.append, measured.snapshot()
    row = predict(measured)
    speed, peak = rate(MISTRAL, "A100-SXM-80GB", 4, 4096, 16), memory(MISTRAL, 4, 4096, 16)
    assert row["tokens_per_second"] == pytest.approx(speed, rel=0.1)
    assert row["peak_memory_gib"] == pytest.approx(peak, rel=0.15)
    assert row["low_tokens_per_second"] < row["tokens_per_second"] < row["high_tokens_per_second"]
    assert row["low_peak_memory_gib"] < row["peak_memory_gib"] < row["high_peak_memory_gib"]
    assert sum(row[f"{part}_gib"] for part in PARTS) == pytest.approx(row["peak_memory_gib"])
    assert (row["fit_verdict"], row["basis"], row["n_runs"]) == ("fits", "prediction: from other models", 8)
    assert row["learnt_from"].startswith("llama-7b full on A100-SXM-80GB (")
    assert (said, measured.snapshot()) == ([], before)


def test_a_measurement_comes_first_and_then_an_interpolation(measured):
    row = predict(measured, model="llama-7b")
    assert row["tokens_per_second"] == pytest.approx(rate(6.74, "A100-SXM-80GB", 4, 4096, 16))
    assert row["peak_memory_gib"] == pytest.approx(memory(6.74, 4, 4096, 16))
    assert (row["basis"], row["memory_basis"], row["low_tokens_per_second"]) == ("measured", "measured", None)
    row = predict(measured, model="llama-7b", batch_size=8)
    assert row["basis"].startswith("estimate: interpolated")
    assert row["tokens_per_second"] == pytest.approx(rate(6.74, "A100-SXM-80GB", 4, 4096, 8), rel=0.005)


def test_a_job_that_ran_out_of_memory_has_no_speed(measured):
    row = predict(measured, model="llama-13b", num_gpus=2, batch_size=32)
    assert (row["fit_verdict"], row["tokens_per_second"]) == ("does not fit", None)
    assert row["basis"] == "declined: it was run, and failed: out of memory"


def test_far_from_every_run_the_range_is_wide(measured):
    row = predict(measured, model="mixtral-8x7b", gpu_model="TPU-v5p", num_gpus=64, batch_size=64)
    near = predict(measured)
    assert row["high_tokens_per_second"] / row["tokens_per_second"] > 1.45
    assert near["high_tokens_per_second"] / near["tokens_per_second"] < 1.2


def test_arithmetic_rules_out_a_job_with_no_runs_at_all(warehouse):
    row = predict(warehouse, model="llama-13b", gpu_model="L40S", num_gpus=1, batch_size=1)
    assert row["weights_gib"] == row["gradients_gib"] == pytest.approx(2 * 13_015_864_320 / GIB)
    assert (row["fit_verdict"], row["memory_basis"], row["n_runs"]) == ("does not fit", "arithmetic", 0)
    assert row["tokens_per_second"] is None


def test_a_model_is_given_by_its_config_or_its_size(measured, tmp_path):
    config = {
        "model_type": "llama",
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "vocab_size": 32000,
    }
    (path := tmp_path / "birch" / "config.json").parent.mkdir()
    path.write_text(json.dumps(config))
    by_file, by_size = predict(measured, model=path), predict(measured, model="birch", parameters="7.24B")
    assert (by_file["model"], by_file["parameters"]) == ("birch", 7_241_732_096)
    assert by_size["tokens_per_second"] == pytest.approx(by_file["tokens_per_second"], rel=0.1)
    assert "shape=typical" in by_size["setup"]
    assert "shape" not in by_file["setup"]
    unknown = predict(measured, model="birch-7b")
    assert (unknown["peak_memory_gib"], unknown["fit_verdict"]) == (None, "unsure")
    assert "parameters=" in unknown["basis"]
    path.write_text("[1")
    with pytest.raises(UsageError, match="Cannot read"):
        predict(measured, model=path)


def test_stated_settings_change_the_arithmetic(warehouse):
    row = predict(warehouse, method="qlora", zero_stage=0, setting="gradient_checkpointing=false, r=8")
    assert row["weights_gib"] == pytest.approx(
        (0.53 * (7_241_732_096 - 2 * 32000 * 4096) + 4 * 32000 * 4096) / GIB, rel=1e-4
    )
    # 16,384 tokens through 32 layers, at well over 100 kB each.
    assert row["activations_gib"] > 50
    assert row["setup"] == "dtype=bf16 gradient_checkpointing=false r=8 zero_stage=0"


def test_unstated_sharding_is_learnt_from_the_runs(warehouse, load):
    load(sweep(["granite-3b-code-base", "llama-7b"], ["A100-SXM-80GB"], is_sharded=False))
    row = predict(warehouse, num_gpus=8, seq_len=1024, batch_size=8)
    assert "zero_stage=0" in row["setup"]
    assert row["peak_memory_gib"] == pytest.approx(memory(MISTRAL, 8, 1024, 8, is_sharded=False), rel=0.1)


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"batch_size": 6}, "must divide by the 4 replicas"),
        ({"num_gpus": 3, "tp_size": 3}, "The 32 attention heads of mistral-7b do not divide by tp_size"),
    ],
)
def test_a_layout_that_does_not_divide_is_a_mistake(measured, changes, why):
    with pytest.raises(UsageError, match=why):
        predict(measured, **changes)
