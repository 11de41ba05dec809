import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import run
from warehouse.report import write_report
from warehouse.report.page import folder
from warehouse.store import disk

pytestmark = pytest.mark.slow


def section(name):
    return f'[[section]]\nname = "{name}"\nsql = "SELECT 1 AS n"\n'


def contents(out):
    return {path.name: path.read_bytes() for path in out.iterdir()}


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_report_replaces_the_whole_previous_one(report, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(folder, "_exchange", lambda one, other: False)
    report(section("first")).out.chmod(0o750)
    out = report(section("second")).out
    assert sorted(contents(out)) == [".tunehouse", "index.html", "report.md", "second.csv"]
    assert out.stat().st_mode & 0o777 == 0o750
    assert sorted(os.listdir(out.with_name(".out.tunehouse"))) == [".gitignore", ".tunehouse"]


def test_a_full_disk_leaves_the_previous_report(report, monkeypatch):
    before, real = contents(report(section("first")).out), disk.write

    def write(path, data):
        if path.name == "report.md":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, data)

    monkeypatch.setattr(disk, "write", write)
    result = report(section("second"))
    assert (result.exit_code, contents(result.out)) == (1, before)
    assert "No space left on device" in result.stderr


@pytest.mark.parametrize("has_report", [True, False])
def test_a_folder_with_other_files_is_not_replaced(report, tmp_path, has_report):
    if has_report:
        report(section("first"))
    (tmp_path / "out").mkdir(exist_ok=True)
    (tmp_path / "out" / "mine.csv").write_text("a,b")
    before = contents(tmp_path / "out")
    result = report(section("second"))
    assert (result.exit_code, contents(result.out)) == (2, before)
    assert "mine.csv" in result.stderr


def test_neither_the_warehouse_nor_the_current_folder_is_replaced(cli, warehouse, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert [cli("report", "--out", out).exit_code for out in (".", warehouse.path)] == [2, 2]


def test_ingest_skips_a_report(load, report, warehouse, tmp_path):
    load([run()])
    report('[[section]]\nquery = "fastest"')
    warehouse.ingest(tmp_path)
    assert [path for path in warehouse.sql("SELECT path FROM sources")["path"] if "/out/" in path] == []


def test_overlapping_reports_take_turns_and_send_once(load, warehouse, tmp_path, server):
    load([run(), run(num_gpus="eight")])
    spec = tmp_path / "spec.toml"
    spec.write_text('[[alert]]\nuse = "rejected_rows"')
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda out: write_report(warehouse, spec, tmp_path / out), "aaab"))
    assert sorted(each.sent for each in reports) == [0, 0, 0, 1]
    assert len(server.posts) == 1
    assert sorted(contents(tmp_path / "a")) == [
        ".tunehouse",
        "alert-rejected_rows.csv",
        "index.html",
        "report.md",
    ]
