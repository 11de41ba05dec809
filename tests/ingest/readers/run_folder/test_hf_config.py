import json

import pytest

from ingest.vocabulary.facts import facts
from ingest.vocabulary.facts.count_models import MODELS, counted
from ingest.vocabulary.names import canonical
from tests.support import one, run
from warehouse.write.load.ingest import IngestError

# Attention 2 × 8 × 4 × (2 + 1) = 192 and MLP 3 × 8 × 16 = 384 a layer; the output layer 80.
TINY = {
    "model_type": "llama",
    "hidden_size": 8,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "vocab_size": 10,
}
OWN = "FROM models WHERE source_id IS NOT NULL"


def test_the_shipped_models_are_counted_from_their_configs():
    assert MODELS.read_text() == counted(), "run: make models"
    names = [row["name"] for row in facts("models")]
    assert [canonical("model", name) for name in dict.fromkeys(names)] == names


@pytest.mark.parametrize(
    ("name", "parameters"),
    # The first three are the published checkpoints' counts; MPT's are in LLM Foundry's tables, with biases.
    [
        ("llama2-7b", 6_738_415_616),
        ("llama3-8b", 8_030_261_248),
        ("mixtral-8x7b", 46_702_792_704),
        ("mpt-125m", 125_311_488),
        ("mpt-70b", 64_862_437_376),
        ("deepseek-v3", 671e9),
        ("gpt-oss-120b", 116.8e9),
    ],
)
def test_counts_agree_with_the_publishers(name, parameters):
    (row,) = (row for row in facts("models") if row["name"] == name)
    assert int(row["parameters"]) == pytest.approx(parameters, rel=1e-3)


def test_a_config_gives_its_runs_flops(load, warehouse):
    load([run(model="tiny", seq_len=10)])
    load(
        json.dumps(TINY | {"hidden_size": 8.0, "vocab_size": "10"}, indent=2),
        "tiny/checkpoint-500/config.json",
    )
    assert one(warehouse, f"SELECT name, parameters, active_matmul_parameters {OWN}") == ("tiny", 1352, 1232)
    assert one(warehouse, "SELECT flops_per_token FROM run_metrics") == 6 * 1232 + 6 * 2 * 2 * 4 * 10


def test_only_the_chosen_experts_are_active(load, warehouse):
    config = TINY | {"model_type": "mixtral", "num_local_experts": 4, "num_experts_per_tok": 2}
    load(json.dumps({"model_type": "vision", "text_config": config}), "config.json", set={"model": "moe"})
    columns = "name, parameters - active_parameters, active_matmul_parameters"
    assert one(warehouse, f"SELECT {columns} {OWN}") == ("moe", 2 * 2 * 384, 1232 + 2 * 384)


@pytest.mark.parametrize(
    ("path", "stated", "name"),
    [
        ("x/config.json", "meta-llama/Llama-2-7b-hf", "llama2-7b"),
        ("mine/config.json", "/data/models/base", "mine"),
        ("hub/models--Qwen--Qwen3-8B/snapshots/abc/config.json", None, "qwen3-8b"),
        ("configs/small_config.json", None, "small"),
    ],
)
def test_the_name_comes_from_the_hub_the_file_or_the_folder(load, warehouse, path, stated, name):
    result = load(json.dumps(TINY | {"_name_or_path": stated}), path)
    assert one(warehouse, f"SELECT name {OWN}") == name
    assert any("differs from that of the shipped" in note for note in result.files[0].notes) == (
        name in ("llama2-7b", "qwen3-8b")
    )


def test_mistrals_first_release_attends_within_its_window(load, warehouse):
    load([run(model=name, seq_len=8192) for name in ("mistral-7b", "mistral-7b-v0.1")])
    whole, windowed = warehouse.sql("SELECT flops_per_token FROM run_metrics ORDER BY model").to_series()
    # A token sees 4,096 keys on average, or 3,072 within a window of 4,096. Each costs 12 × layers × width.
    assert whole - windowed == pytest.approx(12 * 32 * 4096 * (4096 - 3072))


@pytest.mark.parametrize(
    "change",
    [
        {"model_type": "nemotron_h"},
        {"model_type": "mpt", "attn_config": {"attn_type": "multiquery_attention"}},
    ],
)
def test_an_unknown_architecture_gets_no_guessed_size(load, warehouse, change):
    load(json.dumps(TINY | change), "hybrid/config.json")
    assert one(warehouse, f"SELECT num_layers, parameters, active_matmul_parameters {OWN}") == (2, None, None)


@pytest.mark.parametrize(
    "change",
    [
        {"hidden_size": "wide"},
        {"hidden_size": -8},
        {"num_hidden_layers": None},
        # Gemma's heads are not its width over their number.
        {"head_dim": None, "model_type": "gemma3_text"},
    ],
)
def test_a_faulty_config_is_refused_by_its_key(load, change):
    with pytest.raises(IngestError, match=next(iter(change))):
        load(json.dumps(TINY | change), "m/config.json")
