"""The questions that were made for the report."""

import pytest

from tests.support import run, write_rows
from warehouse import Warehouse

FAILED = {"is_valid": False, "tokens_per_second": None}
FILES = {
    "sizes.csv": [
        run(model="sizes", num_gpus=2, batch_size=8, is_valid=True),
        run(model="sizes", num_gpus=2, batch_size=8, **FAILED),
        run(model="sizes", num_gpus=2, batch_size=1, **FAILED),
        run(
            model="sizes",
            num_gpus=2,
            batch_size=8,
            seq_len=2048,
            failure_reason="CUDA out of memory",
            **FAILED,
        ),
    ],
    "runs.csv": [
        run(run_name="ours", tokens_per_second=1),
        run(tokens_per_second=2),
        run(tokens_per_second=3),
    ],
    "a/result.csv": [run(model="a", batch_size=64, seq_len=512)],
    "b/result.csv": [run(model="b")],
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("questions")
    for name in "ab":
        (folder / name).mkdir()
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(*(write_rows(folder / name, rows) for name, rows in FILES.items()))
    return warehouse


@pytest.mark.slow
def test_the_fit_map_tells_four_outcomes_apart(loaded):
    cells = loaded.query("fit_map", model="sizes")
    assert cells.select("seq_len", "batch_size", "outcome", "n_ran", "n_failed", "n_runs").rows() == [
        (1024, 1, "impossible", 0, 0, 1),
        (1024, 8, "ran", 1, 1, 2),
        (2048, 1, "untested", 0, 0, 0),
        (2048, 8, "failed", 0, 1, 1),
    ]


def test_outcomes_are_counted_for_each_workload(loaded):
    counts = loaded.query("outcomes", model="sizes").select("seq_len", "^n_.*$")
    assert sorted(counts.rows()) == [(1024, 3, 1, 1, 1, 0), (2048, 1, 0, 1, 0, 1)]


def test_a_run_goes_by_its_name_else_by_its_file(loaded):
    names = [name for name in loaded.query("run_list")["name"] if not name.startswith("sizes")]
    assert sorted(names) == ["a/result.csv", "b/result.csv", "ours", "runs.csv, line 3", "runs.csv, line 4"]
    assert loaded.query("run_list", model="m", table_rows=1)["name"].to_list() == ["runs.csv, line 4"]


def test_the_examples_are_never_stale(examples, loaded):
    assert [len(warehouse.query("stale_data", days=0)) for warehouse in (examples, loaded)] == [0, 1]
    assert loaded.query("stale_data", days=0, folder="/elsewhere").is_empty()


@pytest.mark.slow
def test_only_rows_that_arrived_later_are_new(load, warehouse):
    load([run()], "results.csv")
    since = warehouse.sql("SELECT ingested_at FROM sources").item()
    load([run(), run(model="later"), run(num_gpus="eight")], "results.csv")
    assert warehouse.query("whats_new", since=since).select("model", "n_runs").rows() == [("later", 1)]
    files = warehouse.query("freshness").drop("path", "format", "last_new_rows_at")
    assert files.to_dicts() == [
        {"n_versions": 2, "rows_loaded": 2, "rows_duplicate": 1, "rows_rejected": 1, "age_days": 0}
    ]
