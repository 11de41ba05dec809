"""Ctrl-C, a locale that lacks a file's letters, and a full disk."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support import run, tunehouse, write_rows
from tests.warehouse.write.faults import full_disk

pytestmark = pytest.mark.slow

ENDLESS = "SELECT count(*) FROM range(99999999999) WHERE hash(range) = (SELECT hash(content) FROM read_text($ready))"


@pytest.mark.parametrize("command", ["sql", "query", "report"])
def test_ctrl_c_ends_a_query_without_a_traceback(tmp_path, command):
    sql = ENDLESS.replace("$ready", f"'{tmp_path / 'ready'}'")
    (tmp_path / "ready").write_text("x")
    os.utime(tmp_path / "ready", (0, 0))
    (tmp_path / "endless.sql").write_text(sql)
    (tmp_path / "spec.toml").write_text(f'title = "t"\n[[section]]\ntitle = "n"\nsql = "{sql}"\n')
    arguments = {"sql": [sql], "query": ["endless", "--queries", "."], "report": ["spec.toml"]}[command]
    with subprocess.Popen(
        [sys.executable, "-m", "warehouse", command, *arguments],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background would pass on that the signal is ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # The query has begun once it has read the file. Where reads leave no trace, this is a plain wait.
        for _ in range(300):
            if (tmp_path / "ready").stat().st_atime:
                break
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        try:
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (said.strip(), process.returncode) == ("Interrupted.", 130)
    assert not (tmp_path / "report").exists()


def test_a_name_that_the_locale_cannot_spell(tmp_path):
    path = write_rows(tmp_path / "结果.csv", [run(model="模型")])
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    options = {"cwd": tmp_path, "env": environment | {"PYTHONIOENCODING": "latin-1"}, "errors": "replace"}
    for arguments in (
        ["ingest", path],
        ["ingest", "--set", "dtype=bf16"],
        ["query", "freshness"],
        ["remove", path],
    ):
        result = tunehouse(*arguments, **options)
        assert result.returncode == 0, result.stderr
    assert "Removed 1 file: 1 run." in result.stdout


def test_a_full_disk_leaves_the_earlier_output_whole(cli, tmp_path):
    (path := tmp_path / "out" / "rows.csv").parent.mkdir()
    path.write_text("earlier\n")
    with full_disk(1000):
        result = cli("sql", "FROM range(5000)", "-o", path)
    assert (result.exit_code, f"{path} was not written" in result.stderr) == (1, True)
    assert (os.listdir(path.parent), path.read_text()) == (["rows.csv"], "earlier\n")
