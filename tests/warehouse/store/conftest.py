import os
from datetime import timedelta
from itertools import count

import boto3
import pytest

from benchmarks.s3_server import Server
from ingest.files import bucket as buckets
from warehouse import Warehouse

NAMES = count()
# To try a real server: its address, with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
REAL = os.environ.get("TUNEHOUSE_TEST_S3")


@pytest.fixture(scope="session")
def moto():
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def server(moto, bucket):
    """The server behind `bucket`, to count its requests or meddle with them."""
    if REAL:
        pytest.skip("a real server cannot be meddled with")
    honest = moto.meddle
    yield moto
    moto.meddle = honest


@pytest.fixture
def s3(moto, monkeypatch, tmp_path):
    keys = {name: os.environ[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY") if REAL}
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in (moto.environment | keys | ({"AWS_ENDPOINT_URL": REAL} if REAL else {})).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setitem(
        buckets._RETRIES,
        "backoff",
        {"init_backoff": timedelta(milliseconds=1), "max_backoff": timedelta(milliseconds=2), "base": 2},
    )
    return boto3.client("s3")


@pytest.fixture
def bucket(s3):
    name = f"bucket-{os.getpid()}-{next(NAMES)}"
    s3.create_bucket(Bucket=name)
    return name


@pytest.fixture
def machine(bucket, monkeypatch, tmp_path):
    """The bucket's warehouse, as a machine with a cache of its own sees it."""

    def machine(name):
        with monkeypatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(tmp_path / f"cache-of-{name}"))
            return Warehouse(f"s3://{bucket}/team")

    return machine
