import pytest

from tests.queries.prediction import cluster

pytestmark = pytest.mark.slow

SIZE = ["model", "gpu_model", "num_gpus", "seq_len", "batch_size"]


def test_the_first_run_is_on_the_gpu_that_has_a_price_and_no_run(warehouse, load):
    load(cluster.sweep(gpus=["A100-SXM-80GB"]))
    load(cluster.prices())
    rows = warehouse.query("next_runs", budget_gpu_hours=3)
    assert rows["gpu_model"][0] == "L40S"
    assert rows["reason"][0].startswith("nothing is known of")
    assert 0 < rows["gpu_hours"].sum() <= 3
    assert rows.join(warehouse.sql("FROM runs"), SIZE).is_empty()
    assert (rows["batch_size"] == rows["micro_batch_size"] * rows["num_gpus"]).all()


def test_an_empty_warehouse_gets_a_first_sweep(warehouse):
    rows = warehouse.query("next_runs", budget_gpu_hours=5, model="llama-7b", method="lora", gpu_model="H100")
    assert rows.height > 1
    assert set(rows["gpu_model"]) == {"H100-SXM"}
    assert rows["gpu_hours"].sum() <= 5
