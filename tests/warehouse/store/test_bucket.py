"""A warehouse in a bucket."""

import json
import socket
import sys
from itertools import count

import pytest
from click.testing import CliRunner
from werkzeug.wrappers import Response

from ingest.errors import TunehouseError
from tests.support import one, run, write_rows
from warehouse import Warehouse
from warehouse.cli import cli
from warehouse.store.remote import publishing
from warehouse.store.side_file import editing

pytestmark = pytest.mark.slow


@pytest.fixture
def add(tmp_path):
    """Ingest one run, which is known by its batch."""
    return lambda warehouse, batch: warehouse.ingest(
        write_rows(tmp_path / f"{batch}.csv", [run(batch_size=batch)])
    )


def batches(warehouse):
    return warehouse.sql("SELECT batch_size FROM runs ORDER BY 1")["batch_size"].to_list()


def keys(s3, bucket):
    return [found["Key"] for found in s3.list_objects_v2(Bucket=bucket).get("Contents", [])]


def error(status, code):
    return Response(f"<Error><Code>{code}</Code><AWSAccessKeyId>dummy-id</AWSAccessKeyId></Error>", status)


def is_switch(request):
    return request.method == "PUT" and request.path.endswith("/team/manifest.json")


def test_machines_share_writes_history_and_rollback(machine, add):
    first, second = machine("first"), machine("second")
    assert batches(first) == []
    add(first, 1)
    add(second, 2)
    first.exclude(one(first, "SELECT run_id FROM runs WHERE batch_size = 2"), reason="a hot room")
    assert one(second, "SELECT reason FROM exclusions") == "a hot room"
    assert [snapshot.number for snapshot in second.history()] == [1, 2, 3]
    earlier = machine("third")
    earlier.as_of = 1
    assert batches(earlier) == [1]
    assert second.rollback(1) == 1
    assert batches(first) == [1]
    assert first.rollback() == 3
    assert batches(second) == [1, 2]
    assert second.check().is_sound
    assert second.status()["path"] == second.address


def test_a_local_warehouse_is_copied_there_and_back(examples, machine, s3, bucket, tmp_path, add):
    for path in [examples.path / "manifest.json", *examples.path.glob("snapshots/*/*")]:
        s3.upload_file(str(path), bucket, f"team/{path.relative_to(examples.path)}")
    s3.put_object(Bucket=bucket, Key="team/queries/mine.sql", Body=b"SELECT count(*) AS n FROM recipes")
    there = machine("a")
    for name in ("fastest", "scaling", "gpu_hours"):
        assert there.query(name).equals(examples.query(name))
    assert there.query("mine").rows() == [(41,)]
    add(there, 3)
    for key in keys(s3, bucket):
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        s3.download_file(bucket, key, str(tmp_path / key))
    back = Warehouse(tmp_path / "team")
    assert (batches(back), back.check().is_sound, len(back.history())) == ([3], True, 2)


def test_the_commands_take_an_address(bucket, monkeypatch, tmp_path):
    monkeypatch.setenv("TUNEHOUSE_DIR", f"s3://{bucket}/team/")
    monkeypatch.chdir(tmp_path)
    text = write_rows(tmp_path / "a.csv", [run()]).read_text()
    assert CliRunner().invoke(cli, ["ingest", "-"], input=text).exit_code == 0
    assert (
        CliRunner().invoke(cli, ["sql", "SELECT count(*) AS n FROM runs", "--format", "csv"]).stdout
        == "n\n1\n"
    )
    entry = CliRunner().invoke(cli, ["schedule", "--source", f"s3://{bucket}/outputs"]).stdout
    assert f"s3://{bucket}/team" in entry
    assert not list(tmp_path.glob("s3*"))


def test_a_warm_question_makes_one_request_and_only_reads(server, machine, add):
    add(machine("writer"), 1)
    server.meddle = lambda request, answer: (
        answer() if request.method == "GET" else error(403, "AccessDenied")
    )
    reader = machine("reader")
    assert (batches(reader), reader.check().is_sound, len(reader.history())) == ([1], True, 1)
    server.requests.clear()
    assert batches(reader) == [1]
    assert len(server.requests) == 1
    with pytest.raises(TunehouseError, match=r"denies you the right to write.*Nothing was changed"):
        add(reader, 2)


def test_a_writer_that_was_overtaken_does_its_work_again(machine, add, monkeypatch, tmp_path):
    slow, quick, switch = machine("slow"), machine("quick"), publishing._switch

    def overtaken(*arguments):
        monkeypatch.setattr(publishing, "_switch", switch)
        add(quick, 2)
        return switch(*arguments)

    monkeypatch.setattr(publishing, "_switch", overtaken)
    monkeypatch.setattr(publishing.time, "sleep", lambda seconds: None)
    with write_rows(tmp_path / "piped.csv", [run(batch_size=1)]).open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert slow.ingest("-").snapshot == 2
    assert batches(quick) == [1, 2]


@pytest.mark.parametrize("others_write", [False, True])
def test_a_put_whose_answer_was_lost_counts_once(server, machine, add, others_write):
    ours, honest = machine("ours"), server.meddle
    add(ours, 1)

    def lose_the_answer(request, answer):
        if not is_switch(request):
            return answer()
        answer()
        server.meddle = honest
        if others_write:
            add(machine("theirs"), 2)
        return error(500, "InternalError")

    server.meddle = lose_the_answer
    ours.exclude(one(ours, "SELECT run_id FROM runs"), reason="once")
    assert [snapshot.action.split()[0] for snapshot in ours.history()] == [
        "ingest",
        "exclude",
        *["ingest"] * others_write,
    ]


@pytest.mark.parametrize("arrives", [False, True])
def test_a_connection_lost_at_any_request_leaves_the_old_state_or_the_new(server, machine, add, arrives):
    warehouse, honest = machine("writer"), server.meddle
    add(warehouse, 1)
    stored = [1]
    for last in count():
        numbers = count()

        def cut(request, answer, last=last, numbers=numbers):
            number = next(numbers)
            response = answer() if number < last + arrives else None
            return response if number < last else error(503, "SlowDown")

        server.meddle = cut
        try:
            acknowledged = add(warehouse, last + 2)
        except TunehouseError as failure:
            acknowledged, said = None, str(failure)
        server.meddle = honest
        before, stored = stored, batches(machine("reader"))
        if acknowledged:
            assert stored == [*before, last + 2]
        else:
            assert stored == before or (stored == [*before, last + 2] and "may have been stored" in said)
        if next(numbers) <= last:
            break
    assert (last > 8, warehouse.check().is_sound) == (True, True)


def test_a_store_that_ignores_conditions_is_refused_for_writing(server, machine, add, s3, bucket):
    def ignore_conditions(request, answer):
        request.environ.pop("HTTP_IF_MATCH", None)
        return answer()

    server.meddle = ignore_conditions
    with pytest.raises(TunehouseError, match="ignores conditional writes"):
        add(machine("a"), 1)
    assert keys(s3, bucket) == ["team/.tunehouse"]


def test_a_damaged_copy_is_fetched_again(machine, add):
    warehouse = machine("a")
    add(warehouse, 1)
    batches(warehouse)
    for path in [*warehouse.path.glob("snapshots/*/*"), *warehouse.path.glob("*manifest.json")]:
        path.write_bytes(bytes(path.stat().st_size))
    assert batches(warehouse) == [1]


def test_damage_in_the_bucket_is_found_and_repaired(machine, add, s3, bucket):
    add(machine("a"), 1)
    s3.put_object(Bucket=bucket, Key=next(key for key in keys(s3, bucket) if ".runs" in key), Body=b"spoilt")
    with pytest.raises(TunehouseError, match="missing or damaged"):
        batches(machine("b"))
    assert not machine("a").check().is_sound
    machine("a").check(repair=True)
    machine("a").ingest()
    assert batches(machine("b")) == [1]


def test_a_lost_manifest_is_not_an_empty_warehouse(machine, add, s3, bucket):
    add(machine("a"), 1)
    add(machine("a"), 2)
    s3.delete_object(Bucket=bucket, Key="team/manifest.json")
    with pytest.raises(TunehouseError, match=r"manifest\.json is missing"):
        add(machine("a"), 3)


def test_a_manifest_cannot_put_a_file_outside_the_cache(machine, add, s3, bucket):
    add(machine("a"), 1)
    manifest = json.load(s3.get_object(Bucket=bucket, Key="team/manifest.json")["Body"])
    manifest["state_file"] = "snapshots/000001/../../../../escaped"
    s3.put_object(Bucket=bucket, Key="team/manifest.json", Body=json.dumps(manifest))
    with pytest.raises(TunehouseError, match="names a file outside"):
        batches(machine("b"))


def test_cleaning_deletes_what_no_snapshot_needs_but_no_file_of_a_writer_at_work(
    machine, add, s3, bucket, monkeypatch
):
    monkeypatch.setenv("TUNEHOUSE_GRACE_SECONDS", "0")
    for name in ("warehouse.store.cleanup", "warehouse.store.remote.publishing"):
        monkeypatch.setattr(f"{name}.KEPT_SNAPSHOTS", 2)
    monkeypatch.setattr(publishing, "_CLEAN_EVERY", 1)
    warehouse = machine("a")
    left, coming = "team/snapshots/000001/killed.runs-1.parquet", "team/snapshots/000007/next.runs-1.parquet"
    for key in (left, coming):
        s3.put_object(Bucket=bucket, Key=key, Body=b"")
    for batch in range(1, 7):
        add(warehouse, batch)
    assert (left in keys(s3, bucket), coming in keys(s3, bucket)) == (False, True)
    assert [snapshot.number for snapshot in warehouse.history()] == [4, 5, 6]
    fresh = machine("b")
    fresh.as_of = 4
    assert batches(fresh) == [1, 2, 3, 4]


def test_a_side_file_is_shared_and_no_change_to_it_is_undone(machine):
    first, second = machine("first"), machine("second")
    with editing(first.path, first.mirror, "alerts/a.json", print) as (content, save):
        assert content is None
        save(b"1")
        with editing(second.path, second.mirror, "alerts/a.json", print) as (content, save_second):
            assert content == b"1"
            save_second(b"2")
        with pytest.raises(OSError, match="changed it meanwhile"):
            save(b"3")


def test_a_fault_is_told_with_its_cure_and_without_a_key(server, machine, monkeypatch):
    def said(warehouse):
        with pytest.raises(TunehouseError) as raised:
            batches(warehouse())
        assert "dummy" not in str(raised.value)
        return str(raised.value)

    assert "no such bucket" in said(lambda: Warehouse("s3://no-such-bucket/team"))
    assert "Credentials come from the environment" in said(
        lambda: Warehouse("s3://dummy-id:dummy@bucket/team")
    )
    server.meddle = lambda request, answer: error(403, "InvalidAccessKeyId")
    assert "does not accept your credentials" in said(lambda: machine("a"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "cannot be reached" in said(lambda: machine("a"))
    monkeypatch.setitem(sys.modules, "obstore.store", None)
    assert "pip install '.[cloud]'" in said(lambda: machine("a"))


def test_credentials_come_from_a_profile(server, machine, add, monkeypatch, tmp_path):
    (tmp_path / "config").write_text(
        f"[profile team]\nregion = us-east-1\nendpoint_url = {server.url}\n"
        "aws_access_key_id = from-profile\naws_secret_access_key = dummy-secret\n"
    )
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "AWS_REGION"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_PROFILE", "missing")
    with pytest.raises(TunehouseError, match="no credentials were found"):
        batches(machine("a"))
    monkeypatch.setenv("AWS_PROFILE", "team")
    signed = set()
    server.meddle = lambda request, answer: (
        signed.add("from-profile/" in request.headers["Authorization"]) or answer()
    )
    add(machine("a"), 1)
    assert signed == {True}
