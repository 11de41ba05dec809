"""Loading from a bucket."""

import pytest

from ingest.files.bucket import Bucket
from ingest.files.bucket_copy import _wanted
from tests.support import FIXTURES, one, run, write_rows
from warehouse import Warehouse
from warehouse.write.load.ingest import IngestError

FACTS = "SELECT * EXCLUDE (run_id, source_id, config_id, lone_run_id) FROM run_metrics ORDER BY run_name"


def upload(s3, bucket, key, tmp_path, **changes):
    s3.upload_file(str(write_rows(tmp_path / "rows.csv", [run(**changes)])), bucket, key)


@pytest.mark.slow
def test_a_prefix_loads_like_a_folder_and_nothing_is_downloaded_needlessly(
    server, s3, bucket, warehouse, tmp_path
):
    folder = FIXTURES / "sweeps" / "trl"
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        s3.upload_file(str(path), bucket, f"outputs/trl/{path.relative_to(folder)}")
    s3.put_object(Bucket=bucket, Key="outputs/trl/model.safetensors", Body=b"weights")
    local = Warehouse(tmp_path / "local")
    local.ingest(folder)
    server.requests.clear()
    warehouse.ingest(f"s3://{bucket}/outputs/")
    assert warehouse.sql(FACTS).rows() == local.sql(FACTS).rows()
    assert not [path for _, path, _ in server.requests if "safetensors" in path]
    server.requests.clear()
    assert warehouse.ingest().snapshot == 1
    assert {path for _, path, _ in server.requests} == {f"/{bucket}"}, "only listings"


@pytest.mark.slow
def test_a_remembered_prefix_brings_what_is_new_with_its_options(s3, bucket, warehouse, tmp_path):
    upload(s3, bucket, "outputs/a b+c.csv", tmp_path, batch_size=1)
    s3.put_object(Bucket=bucket, Key="outputs/tunehouse.toml", Body=b'[set]\ndtype = "fp8"\n')
    s3.put_object(Bucket=bucket, Key="outputs/later/", Body=b"")
    warehouse.ingest(f"s3://{bucket}/outputs")
    upload(s3, bucket, "outputs/later/b.csv", tmp_path, batch_size=2)
    for copy in (tmp_path / "cache").rglob("a b+c.csv"):
        copy.write_text("damaged")
    warehouse.ingest()
    assert warehouse.sql(
        "SELECT path, batch_size, dtype FROM runs JOIN sources USING (source_id) ORDER BY 2"
    ).rows() == [
        (f"s3://{bucket}/outputs/a b+c.csv", 1, "fp8"),
        (f"s3://{bucket}/outputs/later/b.csv", 2, "fp8"),
    ]
    warehouse.remove(f"s3://{bucket}/outputs/later")
    assert one(warehouse, "SELECT batch_size FROM runs") == 1


@pytest.mark.slow
def test_a_copy_in_a_bucket_keeps_its_own_options_until_it_is_deleted(s3, bucket, warehouse, tmp_path):
    for batch, key in enumerate(["kept.csv", "deleted.csv"], 1):
        upload(s3, bucket, f"copies/{key}", tmp_path, batch_size=batch)
    own = write_rows(tmp_path / "own.csv", [run(batch_size=1), run(batch_size=2)])
    warehouse.ingest(own, f"s3://{bucket}/copies")
    s3.delete_object(Bucket=bucket, Key="copies/deleted.csv")
    warehouse.ingest()
    warehouse.ingest(own, set={"dtype": "fp8"})
    assert warehouse.sql("SELECT batch_size, dtype FROM runs ORDER BY ALL").rows() == [
        (1, "fp8"),
        (1, None),
        (2, "fp8"),
    ]


@pytest.mark.parametrize(("name", "batches"), [("x/a.csv", [1]), ("*/b.csv", [2, 3])])
def test_one_object_or_a_pattern(s3, bucket, warehouse, tmp_path, name, batches):
    for batch, key in enumerate(["x/a.csv", "x/b.csv", "y/b.csv"], 1):
        upload(s3, bucket, key, tmp_path, batch_size=batch)
    warehouse.ingest(f"s3://{bucket}/{name}")
    assert sorted(warehouse.sql("FROM runs")["batch_size"]) == batches


def test_an_empty_prefix_and_a_missing_bucket_are_told(bucket, warehouse):
    with pytest.raises(IngestError, match="no files there"):
        warehouse.ingest(f"s3://{bucket}/nothing")
    with pytest.raises(IngestError, match="no such bucket"):
        warehouse.ingest("s3://no-such-bucket/outputs")


def test_a_listing_of_several_pages_is_whole(server, s3, bucket):
    for number in range(5):
        s3.put_object(Bucket=bucket, Key=f"many/{number}", Body=b"")

    def short_pages(request, answer):
        request.environ["QUERY_STRING"] += "&max-keys=2"
        return answer()

    server.meddle = short_pages
    server.requests.clear()
    assert sorted(Bucket(f"s3://{bucket}/many").below()) == list("01234")
    assert len(server.requests) == 3


def test_no_name_leads_out_of_the_cache():
    names = [
        "../x.csv",
        "a/../../x.csv",
        "/etc/x.csv",
        "a//x.csv",
        ".git/config",
        "x" * 300,
        "w/.tunehouse",
        "w/a",
        "a/b",
    ]
    assert list(_wanted(dict.fromkeys(names), "")) == ["a/b"]
