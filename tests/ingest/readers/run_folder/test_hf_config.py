import json

import pytest

from ingest.vocabulary.facts import facts
from ingest.vocabulary.facts.count_models import MODELS, counted
from ingest.vocabulary.names import canonical
from tests.ingest.readers.run_folder.folders import write
from tests.ingest.readers.training.writers import some
from tests.support import run, write_rows
from warehouse import Warehouse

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


MOE = TINY | {"model_type": "mixtral", "num_local_experts": 4, "num_experts_per_tok": 2}
# By path: the name that the file states, and the model's.
NAMED = {
    "x/config.json": ("meta-llama/Llama-2-7b-hf", "llama2-7b"),
    "mine/config.json": ("/data/models/base", "mine"),
    "hub/models--Qwen--Qwen3-8B/snapshots/abc/config.json": (None, "qwen3-8b"),
    "configs/small_config.json": (None, "small"),
}
UNKNOWN = {
    "hybrid": {"model_type": "nemotron_h"},
    "multiquery": {"model_type": "mpt", "attn_config": {"attn_type": "multiquery_attention"}},
}
FAULTY = [
    {"hidden_size": "wide"},
    {"hidden_size": -8},
    {"num_hidden_layers": None},
    # Gemma's heads are not its width over their number.
    {"head_dim": None, "model_type": "gemma3_text"},
]
CONFIGS = {
    "tiny/checkpoint-500/config.json": TINY | {"hidden_size": 8.0, "vocab_size": "10"},
    "seeing/config.json": {"model_type": "vision", "text_config": MOE},
    **{path: TINY | {"_name_or_path": stated} for path, (stated, _) in NAMED.items()},
    **{f"{name}/config.json": TINY | change for name, change in UNKNOWN.items()},
    **{f"faulty{number}/config.json": TINY | change for number, change in enumerate(FAULTY)},
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("configs"), {path: json.dumps(CONFIGS[path]) for path in CONFIGS})
    write(folder, {"seeing/tunehouse.toml": '[set]\nmodel = "moe"\n'})
    runs = [
        run(model="tiny", seq_len=10),
        *(run(model=name, seq_len=8192) for name in ("mistral-7b", "mistral-7b-v0.1")),
    ]
    warehouse = Warehouse(tmp_path_factory.mktemp("warehouse"))
    result = warehouse.ingest(write_rows(folder / "runs.csv", runs), *(folder / path for path in CONFIGS))
    flops = dict(warehouse.sql("SELECT model, flops_per_token FROM run_metrics").rows())
    return result, {model["name"]: model for model in warehouse.sql(OWN).to_dicts()}, flops


@pytest.mark.slow
def test_a_config_gives_its_runs_flops(loaded):
    _, models, flops = loaded
    assert some(models["tiny"], "parameters", "active_matmul_parameters") == (1352, 1232)
    assert flops["tiny"] == 6 * 1232 + 6 * 2 * 2 * 4 * 10


def test_only_the_chosen_experts_are_active(loaded):
    moe = loaded[1]["moe"]
    assert moe["parameters"] - moe["active_parameters"] == 2 * 2 * 384
    assert moe["active_matmul_parameters"] == 1232 + 2 * 384


@pytest.mark.parametrize("path", NAMED)
def test_the_name_comes_from_the_hub_the_file_or_the_folder(loaded, path):
    result, models, _ = loaded
    name, (file,) = NAMED[path][1], (file for file in result.files if file.path.endswith(f"/{path}"))
    assert models[name]["source"] == file.path
    assert any("differs from that of the shipped" in note for note in file.notes) == (
        name in ("llama2-7b", "qwen3-8b")
    )


def test_mistrals_first_release_attends_within_its_window(loaded):
    # A token sees 4,096 keys on average, or 3,072 within a window of 4,096. Each costs 12 × layers × width.
    assert loaded[2]["mistral-7b"] - loaded[2]["mistral-7b-v0.1"] == pytest.approx(
        12 * 32 * 4096 * (4096 - 3072)
    )


@pytest.mark.parametrize("name", UNKNOWN)
def test_an_unknown_architecture_gets_no_guessed_size(loaded, name):
    assert some(loaded[1][name], "num_layers", "parameters", "active_matmul_parameters") == (2, None, None)


def test_a_faulty_config_is_refused_by_its_key(loaded):
    reasons = [why for _, why in sorted(loaded[0].failed.items())]
    assert [next(iter(change)) in why for change, why in zip(FAULTY, reasons, strict=True)] == [True] * 4
