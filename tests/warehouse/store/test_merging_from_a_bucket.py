import pytest

from tests.support import one, run, write_rows


@pytest.mark.slow
def test_a_warehouse_in_a_bucket_is_merged_and_removed(machine, bucket, warehouse, tmp_path):
    machine("runner").ingest(write_rows(tmp_path / "r.csv", [run(), run(num_gpus=2)]))
    assert warehouse.ingest(f"s3://{bucket}/team").added == {"runs": 2}
    assert one(warehouse, "SELECT path FROM sources") == f"s3://{bucket}/team{tmp_path}/r.csv"
    assert warehouse.ingest().unchanged == [f"s3://{bucket}/team"]
    assert warehouse.remove(f"s3://{bucket}/team").removed == {"runs": 2}
