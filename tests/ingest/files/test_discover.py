from ingest.files.discover import discover
from tests.support import run


def test_no_file_of_a_warehouse_is_found_in_the_folder_above_it(load, warehouse, tmp_path):
    load([run()], "runs.csv")
    warehouse.sql("FROM run_metrics")
    assert list(warehouse.path.glob("cache/*/*.parquet"))
    assert [found.path for found in discover(str(tmp_path))] == [str(tmp_path / "runs.csv")]
