"""Past each limit the refusal is clear, and comes before memory runs out."""

import gzip
import resource
import subprocess
import sys

import pytest

from tests.support import ROOT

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


@pytest.mark.slow
@pytest.mark.parametrize("message", CASES)
def test_refusal_under_a_memory_cap(tmp_path, message):
    (tmp_path / "input").write_bytes(CASES[message]())
    result = subprocess.run(
        [sys.executable, "-m", "warehouse", "ingest", tmp_path / "input", "--warehouse", tmp_path / "w"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
        capture_output=True,
        text=True,
        cwd=ROOT,
        timeout=300,
        check=False,
    )
    assert (result.returncode, message in result.stderr) == (1, True), result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("mib", "status", "said"), [(1024, 0, "Added 1 run"), (256, 1, "needs more memory")])
def test_under_a_limit_of_address_space(tmp_path, mib, status, said):
    (tmp_path / "a.csv").write_bytes(HEADER + b"m,1,5\n")
    result = subprocess.run(
        [sys.executable, "-m", "warehouse", "ingest", tmp_path / "a.csv", "--warehouse", tmp_path / "w"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (mib * MIB, mib * MIB)),
        capture_output=True,
        text=True,
        cwd=ROOT,
        timeout=300,
        check=False,
    )
    assert (result.returncode, said in result.stdout + result.stderr) == (status, True), result.stderr
