"""The identifiers and experiment ids of IBM's harness, in the forms that its documentation shows."""

import json

import pytest

from ingest.normalise.cells.maps import kernel_list
from ingest.normalise.layout.conventions.harness import experiment_facts, pairs


@pytest.mark.parametrize(
    "facts",
    [
        {"model_name": "mixtral-8x7b-instruct-v0.1", "number_gpus": "2.0"},
        {"dataset_id": "news-tokens-16384plus-entries-4096", "model_name": "granite-3.1-3b-a800m-instruct"},
        {"gpu_model": "NVIDIA-A100-SXM4-80GB", "model_name": "llava-v1.6-mistral-7b", "r": "4"},
        {"model_name": "hf-tiny-model-private/tiny-random-BloomForCausalLM", "stop_after_seconds": "-1.0"},
        {"model_name": "granite-vision-3.2-2b", "bf16": "True", "optim": "adamw_torch"},
    ],
    ids=lambda facts: facts["model_name"],
)
def test_pairs_come_apart_in_any_order(facts):
    for items in (list(facts.items()), list(facts.items())[::-1]):
        assert pairs("-".join(f"{key}.{value}" for key, value in items)) == ("", facts)


@pytest.mark.parametrize(
    ("experiment_id", "facts"),
    [
        (
            "SFTTrainer.finetune_full_benchmark-v1.0.0-fms_hf_tuning_version.2.8.2-flash_attn.0",
            {
                "method": "full",
                "fms_hf_tuning_version": "2.8.2",
                "flash_attn": "0",
                "experiment": "finetune_benchmark-v1.0.0",
            },
        ),
        ("finetune_pt_benchmark-v1.0.0", {"method": "pt", "experiment": "finetune_benchmark-v1.0.0"}),
        ("SFTTrainer.finetune-full-fsdp-v1.3.0", {"method": "full", "experiment": "finetune-v1.3.0"}),
        (
            "SFTTrainer.finetune-gptq-lora-ddp-r-4-a-16-tm-default-v1.1.0",
            {
                "method": "gptq-lora",
                "distributed_backend": "DDP",
                "r": "4",
                "lora_alpha": "16",
                "target_modules": "default",
                "experiment": "finetune-v1.1.0",
            },
        ),
        ("something else", {"experiment": "something else"}),
    ],
)
def test_an_experiment_id_gives_its_facts(experiment_id, facts):
    assert experiment_facts(experiment_id, is_one_gpu=False) == facts


def test_one_gpu_has_no_backend():
    assert experiment_facts("finetune-lora-dp-v1.2.0", True) == experiment_facts(
        "finetune-lora-fsdp-v1.2.0", False
    )


@pytest.mark.parametrize(
    "text", ["['True', 'True', 'False']", '["true","true","false"]', "[True True False]"]
)
def test_kernels_have_one_spelling(text):
    assert kernel_list(text) == "['True', 'True', 'False']"


def test_an_identifier_gives_settings_and_missing_columns(parse):
    identifiers = [
        "model_name.m-batch_size.8-number_gpus.2.0-max_steps.-1-distributed_backend.FSDP",
        "number_gpus.2-batch_size.8.0-model_name.m",
        "model_name.m-number_gpus.2-eval_batch_size.8-gradient_accumulation_steps.1-fast_moe.0-r.2.0",
        "model_name.m-number_gpus.16-gradient_accumulation_steps.auto-fast_kernels.[True, True]",
    ]
    found = parse(
        [
            {"identifier": each, "model_name": "m", "batch_size": 8, "dataset_tokens_per_second": rate}
            for rate, each in enumerate(identifiers, 1)
        ]
    )
    columns = "num_gpus, grad_accum, fast_moe, fast_kernels, settings_json"
    rows = found.sql(f"SELECT {columns} FROM runs ORDER BY source_line").rows()
    assert [(*row[:-1], json.loads(row[-1])) for row in rows] == [
        (2, 4, None, None, {}),
        (2, 4, None, None, {}),
        (2, 1, 0, None, {"eval_batch_size": "8", "r": "2"}),
        (16, 4, None, "['True', 'True']", {"gradient_accumulation_steps": "auto"}),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["{}", "{}.0"])
def test_a_column_repeated_in_the_identifier_is_no_setting(load, warehouse, form):
    """Only runs on several nodes name RoCE there, and a setting would take them off their scaling curve."""
    rows = [
        {
            "number_gpus": gpus,
            "number_nodes": gpus // 8,
            "enable_roce": roce,
            "dataset_tokens_per_second": rate,
        }
        for gpus, roce, rate in [(8, 0, 1000), (16, 0, 1500), (16, 1, 1900)]
    ]
    for row in rows:
        named = row if row["number_nodes"] > 1 else {"number_gpus": 8}
        facts = [f"{key}.{form.format(value)}" for key, value in named.items() if "tokens" not in key]
        row |= {"identifier": "-".join(["model_name.m", *facts]), "model_name": "m", "batch_size": 16}
    load(rows)
    assert warehouse.sql("SELECT DISTINCT cardinality(settings) FROM runs").rows() == [(0,)]
    curves = "SELECT enable_roce, speedup FROM scaling WHERE mode = 'strong' AND num_gpus = 16 ORDER BY ALL"
    assert warehouse.sql(curves).rows() == [(False, 1.5), (True, 1.9)]
