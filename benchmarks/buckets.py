"""The part of the benchmark that keeps the warehouse in a bucket, on a server on loopback."""

import os
from unittest.mock import patch

from benchmarks import synthetic
from benchmarks.bench import LARGE, SMALL, TUNEHOUSE, Bench
from benchmarks.timing import Command, in_turns, once, show, show_ratio


def bucket(bench: Bench) -> None:
    import boto3

    from benchmarks.s3_server import Server

    server, address = Server(), "s3://bench/team"
    with patch.dict(os.environ, server.environment):
        boto3.client("s3").create_bucket(Bucket="bench")
        once(Command([*TUNEHOUSE, "ingest", bench.csv(SMALL), "--warehouse", address]))
        there, here = (
            Command([*TUNEHOUSE, "query", "fastest", "--warehouse", place])
            for place in (address, bench.loaded(bench.csv(SMALL)))
        )
        in_turns(1, there, here)
        server.requests.clear()
        remote, local = in_turns(bench.rounds, there, here)
        show_ratio("`fastest` on 31,000 runs in a bucket / in a folder", remote, local, 1.3)
        show("Its requests", "", len(server.requests) / bench.rounds, 2, "requests")
        one = synthetic.write_csv(bench.folder / "one.csv", 1, first=LARGE)
        once(Command([*TUNEHOUSE, "ingest", one, "--warehouse", address]))
        show("Uploaded to add one run", "", sum(size for _, _, size in server.requests) / 1e6, 1, "MB")
    server.stop()
