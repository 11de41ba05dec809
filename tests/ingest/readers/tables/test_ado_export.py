"""Synthetic exports in the layouts of `ado show measurements`."""

import json

import pytest

from tests.support import FIXTURES, one

FULL = "finetune_full_benchmark-v1.0.0-fms_hf_tuning_version.2.10.0"
LORA = "finetune_lora_benchmark-v1.0.0-r.16"


def entity(gpus=2, **more):
    return {
        "": 0,
        "identifier": f"model_name.llama3-8b-number_gpus.{gpus}-model_max_length.512-batch_size.8",
        "generatorid": "explicit_grid_sample_generator",
        "model_name": "llama3-8b",
        "number_gpus": gpus,
        "model_max_length": 512,
        "batch_size": 8,
    } | more


def observed(experiment, rate, valid):
    return {f"{experiment}-dataset_tokens_per_second": rate, f"{experiment}-is_valid": valid}


def runs(source, columns="tokens_per_second, is_valid"):
    return source.sql(f"SELECT {columns} FROM runs ORDER BY ALL").rows()


@pytest.mark.slow
def test_each_experiment_and_each_value_is_a_run(load, warehouse):
    both = observed(FULL, "[9451.2, 9460.0]", "[1, 1]") | observed(LORA, "[np.float64(12000.5)]", "[1]")
    result = load(
        [entity(**both), entity(4, **observed(FULL, "", "[0]"), **observed(LORA, "not_measured", ""))]
    )
    assert (result.files[0].format, result.rows_rejected) == ("ado", 0)
    assert runs(
        warehouse, "method, num_gpus, tokens_per_second, framework_version, settings['r'], dtype"
    ) == [
        ("full", 2, 9451.2, "2.10.0", None, "bf16"),
        ("full", 2, 9460.0, "2.10.0", None, "bf16"),
        ("full", 4, None, "2.10.0", None, "bf16"),
        ("lora", 2, 12000.5, None, "16", "bf16"),
    ]
    assert one(warehouse, "SELECT count(*), max(n_runs) FROM configs") == (3, 2)


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.slow
def test_both_layouts_give_the_same_runs(load, warehouse, form):
    load([entity(**observed(FULL, "[10.5, 11.5]", "[1, 1]"))])
    row = entity(experiment_id=f"SFTTrainer.{FULL}", dataset_tokens_per_second=[10.5, 11.5], is_valid=[1, 1])
    result = load([row] if form == "csv" else json.dumps([row]), f"target.{form}")
    assert (result.rows_loaded, result.rows_duplicate) == (0, 2)


def test_values_go_to_the_repeats_that_ran(parse):
    found = parse(
        [entity(**observed(FULL, "[10.5, 11.5]", "[1, 0, 1]"), **{f"{FULL}-train_runtime": "[1, 2]"})]
    )
    assert runs(found, "tokens_per_second, runtime_seconds, is_valid") == [
        (10.5, 1, True),
        (11.5, 2, True),
        (None, None, False),
    ]


def test_what_cannot_be_matched_is_rejected(parse):
    rows = [observed(FULL, "[1.5]", "[1, 1]"), observed(FULL, "", ""), observed(FULL, "[fast]", "[1]")]
    found = parse([entity(**row) for row in [*rows, observed(FULL, "2.5", "1")]])
    assert runs(found) == [(2.5, True)]
    reasons = found.rejects("reason")
    assert ["differ in length" in reasons[0], "not been measured" in reasons[1], "fast" in reasons[2]] == [
        True
    ] * 3


def test_a_list_of_kernels_is_a_setting_and_no_repeats(parse):
    kernels = "['True', 'True', 'True']"
    row = entity(experiment_id=FULL, fast_kernels=kernels, dataset_tokens_per_second=5.5, is_valid=1)
    found = parse([row])
    assert runs(found, "fast_kernels, tokens_per_second") == [(kernels, 5.5)]


def test_a_mean_stands_for_the_run(parse):
    prefix = f"{FULL}-dataset_tokens_per_second"
    figures = {f"{prefix}-median": 11, f"{prefix}-mean": 10.5, f"{prefix}-std": 0.5}
    found = parse([entity(**figures, **{f"{FULL}-is_valid-mean": 1.0})])
    assert runs(found, "tokens_per_second, extra['dataset_tokens_per_second_std']") == [(10.5, "0.5")]


@pytest.mark.slow
def test_an_operation_and_its_space_give_the_same_runs(warehouse):
    result = warehouse.ingest(FIXTURES / "cases/exports")
    assert runs(warehouse, "num_gpus, tokens_per_second, is_valid") == [
        (2, 9000.5, True),
        (4, None, False),
        (8, 30000.5, True),
    ]
    assert ["got no result" in reason for *_, reason in result.first_rejects] == [True]


@pytest.mark.slow
def test_an_operation_cut_down_to_some_properties_is_described_by_its_identifiers(load, warehouse):
    row = {"request_index": 0, "result_index": 0, "identifier": entity()["identifier"]}
    row |= {"experiment_id": f"SFTTrainer.{LORA}", "dataset_tokens_per_second": 7.5, "valid": True}
    load([row, row | {"request_index": 1, "dataset_tokens_per_second": 8.5}])
    assert one(warehouse, "SELECT model, method, num_gpus, n_runs FROM configs") == (
        "llama3-8b",
        "lora",
        2,
        2,
    )


def test_means_in_the_target_layout_stand_for_the_runs(parse):
    figures = {"dataset_tokens_per_second-mean": 10.5, "is_valid-mean": 0.6666666666666666}
    found = parse([entity(experiment_id=FULL, **figures)])
    assert runs(found) == [(10.5, True)]
