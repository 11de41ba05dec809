"""The built wheel works outside the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support import ROOT


@pytest.mark.slow
def test_the_wheel_has_the_examples_the_facts_and_the_sql(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")

    def python(*arguments):
        environment = os.environ | {
            "PYTHONPATH": str(tmp_path / "site"),
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
        }
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True, "check": True}
        return subprocess.run([sys.executable, *arguments], **options).stdout

    assert python("-c", "import queries; print(queries.__file__)").startswith(str(tmp_path))
    python("-m", "warehouse", "ingest", "--examples")
    assert "42141.452494" in python("-m", "warehouse", "query", "fastest", "--format", "csv")
    python("-m", "warehouse", "report", "--out", "report")
    assert (tmp_path / "report" / "index.html").exists()
    assert not (tmp_path / "cache").exists(), "the wheel has the shell's template"
