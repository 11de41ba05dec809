"""Past each limit the refusal is clear, and comes before memory runs out."""

import gzip
import re
import resource

import pytest

from tests.support import ROOT, tunehouse

HEADER = b"model,num_gpus,tokens_per_second\n"
MIB = 1 << 20
CASES = {
    "a line is longer": lambda: HEADER + b"m,1," + b"9" * (17 * MIB) + b"\nm,1,5\n",
    "columns; the limit": lambda: HEADER[:-1] + b"".join(b",c%d" % n for n in range(2001)) + b"\nm,1,5\n",
    "nested deeper": lambda: b'{"model": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    "unpacks to more": lambda: gzip.compress(HEADER) + gzip.compress(b"m,1,5\n" * (16 * MIB // 6)) * 60,
    "the limit for this format": lambda: (
        gzip.compress(b'[{"a": 1}' + b" " * 2 * MIB, 0) + gzip.compress(b"\n " * 8 * MIB, 1) * 17
    ),
}


def ingest_under(limit, size, *paths):
    where = paths[0].with_name("warehouse")
    return tunehouse(
        "ingest",
        *paths,
        "--warehouse",
        where,
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        cwd=ROOT,
    )


@pytest.mark.slow
def test_refusals_under_a_memory_cap(tmp_path):
    paths = {message: tmp_path / f"input{number}" for number, message in enumerate(CASES)}
    for message, path in paths.items():
        path.write_bytes(CASES[message]())
    result = ingest_under(resource.RLIMIT_DATA, 2 << 30, *paths.values())
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    for message, path in paths.items():
        assert re.search(f"{path.name}: .*{message}", result.stderr), result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("mib", "status", "said"), [(1024, 0, "Added 1 run"), (256, 1, "needs more memory")])
def test_under_a_limit_of_address_space(tmp_path, mib, status, said):
    (tmp_path / "a.csv").write_bytes(HEADER + b"m,1,5\n")
    result = ingest_under(resource.RLIMIT_AS, mib * MIB, tmp_path / "a.csv")
    assert (result.returncode, said in result.stdout + result.stderr) == (status, True), result.stderr
