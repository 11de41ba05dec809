import json

import pytest

from tests.support import one
from warehouse.write.load.ingest import IngestError

A = {"model": "a", "tokens_per_second": 5}
B = {"model": "b", "tokens_per_second": 7}


def runs(source, columns="model, tokens_per_second"):
    return source.sql(f"SELECT {columns} FROM runs ORDER BY ALL").rows()


@pytest.mark.parametrize(
    "text",
    [
        f'{{"runs": [\n{json.dumps(A)},\n{json.dumps(B)}\n]}}',
        f'{{"runs": [{json.dumps(A)},\n{json.dumps(B)}]}}',
        json.dumps({"columns": list(A), "index": [0, 1], "data": [["a", 5], ["b", 7]]}),
        json.dumps({"columns": list(A), "data": [A, B]}),
        json.dumps({"model": {"0": "a", "1": "b"}, "tokens_per_second": {"1": 7, "0": 5}}),
        json.dumps({"0": A, "1": B}),
        json.dumps({"schema": {"fields": [{"name": "model"}], "pandas_version": "1.4.0"}, "data": [A, B]}),
    ],
)
def test_each_layout_gives_the_same_runs(parse, text):
    found = parse(text, "a.json")
    assert found.rejects() == []
    assert runs(found, "model, tokens_per_second, settings") == [("a", 5, {}), ("b", 7, {})]


def test_a_row_that_does_not_fit_its_columns_is_rejected(parse):
    found = parse(json.dumps({"columns": list(A), "data": [["a", 5], ["b", 8, 7], ["c"], 1]}), "a.json")
    assert (runs(found), len(found.rejects())) == ([("a", 5)], 3)


@pytest.mark.parametrize("overall", [{"tokens_per_second": 6}, {"summary": {"tokens_per_second": 6}}])
def test_rows_take_the_settings_beside_their_list_but_not_its_figures(parse, overall):
    top = {"dtype": "fp8", "config": {"num_gpus": 8}, "runs": [A | {"num_gpus": 4}, {"model": "failed"}]}
    found = parse(json.dumps(top | overall), "a.json")
    assert runs(found, "model, dtype, num_gpus, tokens_per_second") == [
        ("a", "fp8", 4, 5),
        ("failed", "fp8", 8, None),
    ]


def test_a_rows_own_config_outweighs_the_files(parse):
    found = parse(
        json.dumps({"config": {"num_gpus": 8}, "runs": [A | {"config": {"num_gpus": 4}}, B]}), "a.json"
    )
    assert runs(found, "model, num_gpus") == [("a", 4), ("b", 8)]


def test_a_run_that_lists_its_gpus_is_one_run(parse):
    found = parse(json.dumps(A | {"devices": [{"id": 0}, {"id": 1}]}), "a.json")
    assert one(found, "SELECT count(*), max(tokens_per_second) FROM runs") == (1, 5)


@pytest.mark.slow
def test_the_keys_of_rows_are_kept_and_can_be_mapped(load, warehouse):
    load(json.dumps({"fused": A, "plain": A}), "a.json")
    assert runs(warehouse, "settings['key'], model") == [("fused", "a"), ("plain", "a")]
    by_gpus = {"net": {"8": "x", "16": "x"}, "tps": {"8": 1, "16": None}}
    load(json.dumps(by_gpus), "b.json", map={"key": "num_gpus", "net": "model", "tps": "tokens_per_second"})
    assert runs(warehouse, "model, num_gpus, tokens_per_second")[2:] == [("x", 8, 1), ("x", 16, None)]


def test_the_statistics_of_one_run_are_no_rows(load):
    with pytest.raises(IngestError, match=r"tokens_per_second\.mean"):
        load(json.dumps({"tokens_per_second": {"mean": 100, "std": 2}}), "a.json", set={"model": "m"})


def test_the_sections_of_one_run_are_no_rows(parse):
    found = parse(json.dumps({"config": {"model": "a", "num_gpus": 8}, "metrics": A}), "a.json")
    assert runs(found, "model, num_gpus, tokens_per_second") == [("a", 8, 5)]


def test_a_wrapped_run_can_be_mapped_by_its_members_whole_names(parse):
    names = {"bench.model": "model", "bench.tps": "tokens_per_second"}
    found = parse(json.dumps({"bench": {"model": "a", "tps": 5}}), "a.json", map=names)
    assert runs(found, "model, tokens_per_second, settings") == [("a", 5, {})]
