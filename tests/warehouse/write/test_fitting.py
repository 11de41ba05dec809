import polars as pl

from tests.queries.prediction import cluster
from warehouse import predict as fitting

ROWS = cluster.sweep(["llama-7b"], ["A100-SXM-80GB"])


def coefficients(warehouse):
    return warehouse.sql("SELECT * FROM stored.fit_coefficients ORDER BY ALL")


def test_runs_that_are_excluded_removed_or_not_credible_teach_nothing(warehouse, load, tmp_path):
    load(ROWS)
    before = coefficients(warehouse)
    load([ROWS[0] | {"seq_len": 512, "tokens_per_second": 1e7, "peak_memory_gib": None}], "impossible.csv")
    assert (
        coefficients(warehouse)
        .filter(quantity="speed", fold=0)
        .equals(before.filter(quantity="speed", fold=0))
    )
    warehouse.remove(tmp_path / "impossible.csv")
    load([ROWS[0] | {"seq_len": 256, "tokens_per_second": 100}])
    assert not coefficients(warehouse).equals(before)
    warehouse.exclude(
        *warehouse.sql("SELECT run_id FROM runs WHERE seq_len = 256")["run_id"], reason="a bad node"
    )
    assert coefficients(warehouse).equals(before)


def test_only_new_runs_or_new_code_cause_a_fit(warehouse, load, monkeypatch):
    load(ROWS)
    made = warehouse.snapshot().parts("fit_coefficients")
    load(cluster.prices())
    assert warehouse.snapshot().parts("fit_coefficients") == made
    assert not warehouse.refit()
    monkeypatch.setattr(fitting, "deriving_code", lambda: "other code")
    assert warehouse.refit()


def test_a_large_warehouse_says_that_its_fit_is_older_until_it_is_refitted(warehouse, load, cli, monkeypatch):
    load(ROWS)
    before = coefficients(warehouse)
    monkeypatch.setattr(fitting, "LARGE", 10)
    load(cluster.sweep(["llama-13b"], ["A100-SXM-80GB"]))
    assert coefficients(warehouse).equals(before)
    assert cluster.predict(warehouse)["basis"].endswith("by an older fit")
    assert cli("refit").output == "Fitted the predictions.\n"
    assert warehouse.sql("SELECT is_stale FROM stored.fit_status").item() is False
    assert coefficients(warehouse).filter(pl.col("key") == "model:llama-13b").height


def test_removing_the_last_run_removes_the_fit(warehouse, load, tmp_path):
    load(ROWS, "runs.csv")
    warehouse.remove(tmp_path / "runs.csv")
    assert not [name for name in warehouse.snapshot().tables if name.startswith("fit_")]
